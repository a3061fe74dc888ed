"""The private server: a `sandpit serve --private` that belongs to this process."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import weakref
from typing import IO

from ._binary import find_binary
from ._policy import Policy, settings
from .errors import ServerStartError

# How long a server may take to clear up before it is killed.
STOP_SECONDS = 15
LOG_TAIL_BYTES = 4000

# A terminal's Ctrl-C and a notebook's interrupt go to a whole process group, so it gets its own.
if sys.platform == "win32":
    CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    CREATION_FLAGS = 0


class PrivateServer:
    """A server that only the holder of `token` can call, and that ends with this process.

    Raises TypeError or ValueError for a bad policy, and ServerStartError for any other failure.
    """

    url: str
    token: str

    def __init__(self, policy: Policy) -> None:
        request = json.dumps(settings(policy)).encode() + b"\n"
        self._child = _Child(find_binary())
        self._stop = weakref.finalize(self, self._child.stop)
        try:
            reply = self._child.ask(request)
            if "bad_policy" in reply:
                raise ValueError(reply["bad_policy"])
            if "url" not in reply:
                self.close()
                raise ServerStartError(f"the private server did not start: {self.why_ended()}")
        except BaseException:
            self.close()
            raise
        self.url, self.token = reply["url"], reply["token"]

    def close(self) -> None:
        """Ends the server and its programs, and waits for that. In a fork it does nothing."""
        self._stop()

    def why_ended(self) -> str | None:
        """The exit status and the end of the log. None while it lives, and always in a fork."""
        return self._child.why_ended()


class _Child:
    """The process, apart from PrivateServer so that a finalizer can hold it."""

    def __init__(self, binary: str) -> None:
        self.owner = os.getpid()
        self.last_words: str | None = None
        # Closing the server breaks the calls of other threads, which then ask why.
        self.log_lock = threading.RLock()
        with contextlib.ExitStack() as undo:
            try:
                # It writes here only as it fails. Unlike a pipe, a file needs no thread to read it.
                self.log: IO[bytes] = undo.enter_context(tempfile.TemporaryFile())
                self.process = subprocess.Popen(
                    [binary, "serve", "--private"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self.log,
                    start_new_session=True,
                    creationflags=CREATION_FLAGS,
                )
            except OSError as error:
                raise ServerStartError(f"the private server did not start: {error}") from error
            undo.pop_all()

    def ask(self, request: bytes) -> dict[str, str]:
        """The server's reply to its settings, which is empty if it gave none."""
        assert self.process.stdin and self.process.stdout
        # A server that stops reading has a reply or a log that says why.
        with contextlib.suppress(OSError):
            self.process.stdin.write(request)
            self.process.stdin.flush()
        with self.process.stdout as stdout:
            line = stdout.readline()
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            return {}

    def stop(self) -> None:
        assert self.process.stdin
        if os.getpid() != self.owner:
            return
        # Closing the pipe would not do while a fork of this process has it too.
        with contextlib.suppress(OSError), self.process.stdin as stdin:
            if self.process.poll() is None:
                stdin.write(b"\n")
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        with self.log_lock:
            self.last_words = self.why_ended()
            self.log.close()

    def why_ended(self) -> str | None:
        if os.getpid() != self.owner:
            return None
        with self.log_lock:
            status = self.process.poll()
            if status is None or self.log.closed:
                return self.last_words
            self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            tail = self.log.read().decode(errors="replace").strip()
        how = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        return f"{how}: {tail}" if tail else how
