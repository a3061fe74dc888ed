"""Buffers standard output for moments at a time, while a program prints in a tight loop.

A system call for each write would make such a program ten times slower. A
thread ends each buffered spell, so that output still streams and a program that
then hangs loses none.
"""

import _thread
import io
import os
import sys
import time

# A flood is this many writes within this many seconds. A spell lasts as long.
_WRITES, _SECONDS = 256, 0.05

# Audit events after which another process may write, or this one may be gone.
_FLUSH_BEFORE = frozenset(
    ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.kill", "os.killpg")
)

_valves: "list[Valve]" = []


class Valve:
    """Takes over the raw stream's write, and switches it between two ways."""

    def __init__(self, raw: object) -> None:
        self._methods = vars(raw)
        self._buffer = io.BufferedWriter(io.FileIO(1, "w", closefd=False))
        self._writes, self._since = 0, time.monotonic()
        self._task = ""
        self._wake = _thread.allocate_lock()
        self._spell = _thread.allocate_lock()
        self._methods.update(write=self._write_through, flush=self._buffer.flush)
        _valves.append(self)
        os.register_at_fork(before=self.stop, after_in_child=self._forked)
        sys.addaudithook(self._audit)

    def _write_through(self, data: bytes) -> int:
        size = self._buffer.write(data)
        self._buffer.flush()
        self._writes += 1
        if self._writes >= _WRITES:
            now = time.monotonic()
            if now - self._since < _SECONDS and not sys.is_finalizing():
                self._begin_spell()
            self._writes, self._since = 0, now
        return size

    def _begin_spell(self) -> None:
        if not self._spell.acquire(blocking=False):
            return
        self._wake.acquire(blocking=False)
        self._methods["write"] = self._buffer.write
        try:
            _thread.start_new_thread(self._end_spell, ())
        except RuntimeError:  # The process limit is reached.
            self._methods["write"] = self._write_through
            self._spell.release()

    def _end_spell(self) -> None:
        self._task = f"/proc/self/task/{_thread.get_native_id()}"
        try:
            self._wake.acquire(timeout=_SECONDS)
            self._methods["write"] = self._write_through
            self._since = time.monotonic()
            self._buffer.flush()
        except OSError:
            pass  # The program's next write meets the same error.
        finally:
            self._spell.release()

    def stop(self) -> None:
        """End the spell, if there is one, and wait for its thread."""
        try:
            self._wake.release()
        except RuntimeError:
            pass  # It is awake already.
        if self._spell.acquire(timeout=1):
            self._spell.release()
            # Python warns of a fork while the kernel still counts the thread.
            deadline = time.monotonic() + 1
            while os.path.exists(self._task) and time.monotonic() < deadline:
                time.sleep(0.0001)
            self._task = ""

    def _forked(self) -> None:
        # A child may leave through os._exit, so it never buffers.
        self._spell = _thread.allocate_lock()
        self._methods.pop("write", None)

    def _audit(self, event: str, _: object) -> None:
        if event in _FLUSH_BEFORE:
            self._buffer.flush()


def stop() -> None:
    for valve in _valves:
        valve.stop()
