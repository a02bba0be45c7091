"""The calculator behind a URL, which it prints: `python calculator_http.py [PORT]`.

If you copy this file, copy calculator.py with it.
"""

import os
import socket
import sys

import uvicorn
from calculator import mcp  # type: ignore[import-not-found]

if __name__ == "__main__":
    port = os.environ.get("PORT", "0")  # 0 asks the system for any free port
    if len(sys.argv) > 1:
        port = sys.argv[1]
    listener = socket.create_server(("127.0.0.1", int(port)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    host, chosen_port = listener.getsockname()
    print(f"http://{host}:{chosen_port}/mcp", flush=True)

    app = mcp.streamable_http_app()
    web_server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    web_server.run([listener])
