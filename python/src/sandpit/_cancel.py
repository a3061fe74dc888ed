"""Lets one thread end the call that another is blocked in."""

import contextlib
import os
import socket
import threading
from contextvars import ContextVar


class CancelledError(Exception):
    """Unwinds a call whose caller has gone. It never reaches a user."""


class Cancellation:
    def __init__(self) -> None:
        self._owner = os.getpid()
        self._cancelled = threading.Event()
        # The garbage collector may close a stream in a thread that holds it.
        self._lock = threading.RLock()
        self._socket: socket.socket | None = None

    def cancel(self) -> None:
        if os.getpid() != self._owner:
            return  # A fork shares the socket with its parent.
        with self._lock:
            self._cancelled.set()
            if self._socket:
                with contextlib.suppress(OSError):
                    # The method of a TLS socket would take its state from under the reader.
                    socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def watch(self, blocked_on: socket.socket | None) -> None:
        with self._lock:
            self._socket = blocked_on

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)


# Set in the threads that make calls for a task or a map.
current_cancellation: ContextVar[Cancellation | None] = ContextVar(
    "sandpit.cancellation", default=None
)
