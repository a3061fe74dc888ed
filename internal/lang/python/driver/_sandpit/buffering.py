"""Buffers standard output for moments at a time, while a program prints in a tight loop.

A system call for each write would make such a program ten times slower. A
thread ends each buffered period, so that output still streams and a program that
then hangs loses none.
"""

import _thread
import io
import os
import sys
import time

# A burst is this many writes within this many seconds. Buffering then lasts as long.
_BURST_WRITES = 256
_BURST_SECONDS = 0.05

# Audit events after which another process may write, or this one may be gone.
_FLUSH_BEFORE = frozenset(
    ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.kill", "os.killpg")
)

_buffers: "list[_BurstBuffer]" = []


class _BurstBuffer:
    """Takes over the raw stream's write, and switches its buffering on and off."""

    def __init__(self, raw: object) -> None:
        self._methods = vars(raw)
        self._buffer = io.BufferedWriter(io.FileIO(1, "w", closefd=False))
        self._writes, self._since = 0, time.monotonic()
        self._thread_path = ""
        # Releasing this ends a buffered period early.
        self._wake = _thread.allocate_lock()
        # Held throughout a buffered period.
        self._buffering = _thread.allocate_lock()
        self._methods.update(write=self._write_through, flush=self._buffer.flush)
        os.register_at_fork(before=self.stop, after_in_child=self._forked)
        sys.addaudithook(self._audit)

    def _write_through(self, data: bytes) -> int:
        size = self._buffer.write(data)
        self._buffer.flush()
        self._writes += 1
        if self._writes >= _BURST_WRITES:
            now = time.monotonic()
            if now - self._since < _BURST_SECONDS and not sys.is_finalizing():
                self._start_buffering()
            self._writes, self._since = 0, now
        return size

    def _start_buffering(self) -> None:
        if not self._buffering.acquire(blocking=False):
            return
        self._wake.acquire(blocking=False)
        self._methods["write"] = self._buffer.write
        try:
            _thread.start_new_thread(self._flush_later, ())
        except RuntimeError:  # The process limit is reached.
            self._methods["write"] = self._write_through
            self._buffering.release()

    def _flush_later(self) -> None:
        self._thread_path = f"/proc/self/task/{_thread.get_native_id()}"
        try:
            self._wake.acquire(timeout=_BURST_SECONDS)
            self._methods["write"] = self._write_through
            self._since = time.monotonic()
            self._buffer.flush()
        except OSError:
            pass  # The program's next write meets the same error.
        finally:
            self._buffering.release()

    def stop(self) -> None:
        """End the buffered period, if there is one, and wait for its thread."""
        try:
            self._wake.release()
        except RuntimeError:
            pass  # It is awake already.
        if self._buffering.acquire(timeout=1):
            self._buffering.release()
            # Python warns of a fork while the kernel still counts the thread.
            deadline = time.monotonic() + 1
            while os.path.exists(self._thread_path) and time.monotonic() < deadline:
                time.sleep(0.0001)
            self._thread_path = ""

    def _forked(self) -> None:
        # A child may leave through os._exit, so it never buffers.
        self._buffering = _thread.allocate_lock()
        self._methods.pop("write", None)

    def _audit(self, event: str, _: object) -> None:
        if event in _FLUSH_BEFORE:
            self._buffer.flush()


def install(raw: object) -> None:
    _buffers.append(_BurstBuffer(raw))


def stop() -> None:
    for buffer in _buffers:
        buffer.stop()
