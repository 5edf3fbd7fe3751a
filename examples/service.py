"""A stock and payment service for a first saga. It keeps its books in memory."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

replies: dict[str, tuple[int, dict[str, Any]]] = {}


def work(path: str, message: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    if "undoes" in message:
        # An undo can overtake its action, which must then be refused.
        replies.setdefault(message["undoes"], (422, {"outcome": "refused", "reason": "already undone"}))
    if path == "/charge" and message["amount"] > 10000:
        return 402, {"outcome": "refused", "reason": "over the card's limit"}
    return 200, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Idempotency-Key"]
        # The same message can come twice. It gets the same reply, and the work is done once.
        if key not in replies:
            replies[key] = work(self.path, message)
        status, reply = replies[key]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 7801), Handler)
print(f"The service is at http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
