# %%writefile "{scratch}/clock.py"
import json
import sys

print("Clock server ready", file=sys.stderr)
for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" not in message:
        continue
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if message["method"] == "initialize":
        reply["result"] = {
            "protocolVersion": "2024-11-05",
            "serverInfo": {"name": "clock", "version": "1.0"},
            "capabilities": {"tools": {}},
        }
    elif message["method"] == "tools/list":
        tool = {
            "name": "now",
            "description": "The time.",
            "inputSchema": {"type": "object"},
        }
        reply["result"] = {"tools": [tool]}
    elif message["method"] == "ping":
        reply["result"] = {}
    else:
        reply["error"] = {"code": -32601, "message": "Method not found"}
    print(json.dumps(reply), flush=True)
