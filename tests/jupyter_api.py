"""Running cells on a Jupyter server through the same web API as a browser."""

import json
import uuid
from contextlib import closing

import httpx2
import websocket

SECONDS = 300


def run_cells(url, token, notebook, extra=()):
    """Run the server's copy of `notebook`, then the `extra` code. Returns all that was shown, as text.

    The kernel is left running, as a learner leaves it.
    """
    headers = {"Authorization": f"token {token}"}
    with httpx2.Client(base_url=url, headers=headers, timeout=SECONDS, trust_env=False) as api:
        cells = api.get(f"api/contents/{notebook}").raise_for_status().json()["content"]["cells"]
        session = {"path": notebook, "type": "notebook", "kernel": {"name": "python3"}}
        kernel = api.post("api/sessions", json=session).raise_for_status().json()["kernel"]["id"]
    code = [(c["source"], c["metadata"].get("tags", [])) for c in cells if c["cell_type"] == "code"]
    address = f"{url.replace('http', 'ws', 1)}api/kernels/{kernel}/channels"
    socket = websocket.create_connection(address, SECONDS, header=headers, http_no_proxy=["127.0.0.1"])
    with closing(socket):
        return "".join(_execute(socket, source, tags) for source, tags in [*code, *((x, []) for x in extra)])


def _execute(socket, code, tags):
    header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "session": "test", "version": "5.3"}
    content = {"code": code, "silent": False, "allow_stdin": False, "stop_on_error": False}
    socket.send(
        json.dumps(
            {"header": header, "parent_header": {}, "metadata": {}, "content": content, "channel": "shell"}
        )
    )
    shown, reply, idle = "", None, False
    while not (reply and idle):
        frame = socket.recv()
        if isinstance(frame, bytes):  # a widget's binary data
            continue
        message = json.loads(frame)
        if message["parent_header"].get("msg_id") != header["msg_id"]:
            continue
        kind, content = message["header"]["msg_type"], message["content"]
        shown += content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue", "")
        reply = content if kind == "execute_reply" else reply
        idle = idle or content.get("execution_state") == "idle"
    assert reply["status"] == "ok" or "raises-exception" in tags, f"{code}\n{reply.get('ename')}: {shown}"
    return shown
