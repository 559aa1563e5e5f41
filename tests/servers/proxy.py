"""A TCP proxy on loopback, between a test and a server of its own, that fails on cue."""

import selectors
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.servers.process import HOST, free_port


class Proxy:
    """`url` is the server's URL with the proxy's port."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._target = (parts.hostname, parts.port)
        self._listener = socket.create_server((HOST, free_port()))
        self.url = url.replace(f"{parts.hostname}:{parts.port}", f"{HOST}:{self._listener.getsockname()[1]}")
        self.connections = 0
        self._sockets, self._cue, self._fault, self._is_silent = [], None, None, False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.die()

    def on(self, cue, fault):
        """Call `fault` as soon as a client has sent the text `cue` to the server."""
        self._cue, self._fault = cue.encode(), fault

    def hang(self):
        """Keep connections open, and pass nothing on."""
        self._is_silent = True

    def drop(self):
        """End the open connections, and go on taking new ones."""
        for line in list(self._sockets):
            _shut(line)

    def die(self):
        _shut(self._listener)
        self._listener.close()
        self.drop()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(self._target) as server,
            selectors.DefaultSelector() as selector,
        ):
            self._sockets += [client, server]
            for line in (client, server):
                selector.register(line, selectors.EVENT_READ)
            while True:
                for line in (key.fileobj for key, _ in selector.select()):
                    if not (data := line.recv(65536)):
                        return
                    if not self._is_silent:
                        (server if line is client else client).sendall(data)
                    if line is client and self._cue and self._cue in data:
                        self._fault()


def _shut(line):
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
