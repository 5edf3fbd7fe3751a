"""Serves localstripe on loopback. Its own command would listen on every interface."""

import socket

from aiohttp import web
from localstripe.resources import Store
from localstripe.server import app

# It would write to a fixed path, shared by every run.
Store.dump_to_disk = lambda _: None

listener = socket.create_server(("127.0.0.1", 0))
print(f"localstripe is at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
web.run_app(app, sock=listener, print=None)
