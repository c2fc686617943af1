"""Stand-ins for a Neo4j that is not the workspace's."""

import os
import socketserver
import threading
from contextlib import contextmanager

import pytest

_BOLT_5_4 = b"\0\0\4\5"
_SUCCESS = b"\xb1\x70\xa0"
_CODE = b"Neo.ClientError.Security.Unauthorized"
_FAILURE = b"\xb1\x7f\xa2\x84code\xd0" + bytes([len(_CODE)]) + _CODE + b"\x87message\x82no"


@pytest.fixture(autouse=True)
def remote_login(monkeypatch):
    """The tests' Neo4j has one login, whichever part it plays."""
    for name in ("USERNAME", "PASSWORD", "DATABASE"):
        monkeypatch.setenv(f"MEDKG_REMOTE_{name}", os.environ.get(f"NEO4J_{name}", ""))


@contextmanager
def refusing_logins():
    """The URI of a loopback server that speaks enough Bolt to refuse a login, and the logins that it was sent."""
    logins = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.read(20)
            self.wfile.write(_BOLT_5_4)
            logins.append(b"".join(self.rfile.read(int.from_bytes(self.rfile.read(2)) + 2) for _ in ("hello", "logon")))
            self.wfile.write(b"".join(len(reply).to_bytes(2) + reply + b"\0\0" for reply in (_SUCCESS, _FAILURE)))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"bolt://127.0.0.1:{server.server_address[1]}", logins
        finally:
            server.shutdown()
