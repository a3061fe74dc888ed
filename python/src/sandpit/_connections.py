"""Kept-alive connections to one server.

They are http.client's, which takes the least CPU time a call and reads no proxy variables.
"""

import contextlib
import http.client
import socket
import ssl
import time
import weakref
from collections import deque
from urllib.parse import urlsplit

CONNECT_SECONDS = 10
# The server closes a connection after two idle minutes, and many proxies after one.
IDLE_SECONDS = 30
# No read has a time limit, since a program may run for hours. These find a dead peer in a minute.
KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}

Connection = http.client.HTTPConnection


class Connections:
    """A deque needs no lock, so nothing here can be left locked by a fork or a finalizer."""

    def __init__(self, url: str, ssl_context: ssl.SSLContext | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the url must start with http:// or https:// and name a host")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError("the url cannot hold a user, a query or a fragment; pass token=")
        if ssl_context and parts.scheme == "http":
            raise ValueError("ssl_context needs an https:// url")
        self.path_prefix = parts.path.rstrip("/")
        self._host = parts.hostname
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._tls = (
            (ssl_context or ssl.create_default_context()) if parts.scheme == "https" else None
        )
        self._idle: deque[tuple[Connection, float]] = deque()
        weakref.finalize(self, _close_all, self._idle)

    def take_idle(self) -> Connection | None:
        try:
            connection, since = self._idle.pop()
        except IndexError:
            return None
        if time.monotonic() - since < IDLE_SECONDS:
            return connection
        connection.close()
        self.close_idle()  # The others are older.
        return None

    def connect(self, timeout: float | None) -> Connection:
        connection = (
            http.client.HTTPSConnection(self._host, self._port, context=self._tls)
            if self._tls
            else Connection(self._host, self._port)
        )
        connection.timeout = timeout or CONNECT_SECONDS
        try:
            connection.connect()
            connection.sock.settimeout(timeout)
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in KEEPALIVE.items():
                # Each system has some of them.
                with contextlib.suppress(AttributeError, OSError):
                    connection.sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        except BaseException:
            connection.close()
            raise
        return connection

    def put_back(self, connection: Connection) -> None:
        self._idle.append((connection, time.monotonic()))

    def close_idle(self) -> None:
        _close_all(self._idle)


def _close_all(idle: deque[tuple[Connection, float]]) -> None:
    with contextlib.suppress(IndexError):
        while True:
            idle.pop()[0].close()
