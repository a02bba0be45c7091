"""The calculator behind a URL, which it prints: `python calculator_http.py [PORT]`.

If you copy this file, copy calculator.py with it.
"""

import socket
import sys

import uvicorn
from calculator import mcp  # type: ignore[import-not-found]

if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 0  # 0 asks the system for a free port
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(mcp.streamable_http_app(), log_level="warning")).run([listener])
