"""A stock and payment service for a saga. It keeps its books in memory, and answers one call at a time.

A real one stores each reply in the transaction that does the work.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Reply = tuple[int, dict[str, Any]]

# By Idempotency-Key: what was asked, and what was answered.
replies: dict[str, tuple[bytes | None, Reply]] = {}
reservations: set[str] = set()


def work(key: str, path: str, message: dict[str, Any]) -> Reply:
    if "undoes" in message:
        # An undo can overtake its action, which must then be refused.
        replies.setdefault(message["undoes"], (None, (422, {"outcome": "refused", "reason": "already undone"})))
        reservations.discard(message["undoes"])
    if path == "/reserve":
        reservations.add(key)
    if path == "/charge" and message["amount"] > 10000:
        return 402, {"outcome": "refused", "reason": "over the card's limit"}
    return 200, {"reservations": len(reservations)}


def answer(key: str, path: str, body: bytes) -> Reply:
    # The same message can come twice. It gets the same reply, and the work is done once.
    request = path.encode() + body
    if key not in replies:
        replies[key] = request, work(key, path, json.loads(body))
    first, reply = replies[key]
    return reply if first in (request, None) else (422, {"detail": "this key was used with other content"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        key, body = self.headers["Idempotency-Key"], self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = answer(key, self.path, body) if key else (400, {"detail": "no Idempotency-Key"})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 7801), Handler)
print(f"The service is at http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
