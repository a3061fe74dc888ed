"""Standard output is unbuffered, except in a burst of writes: see buffering."""

import io
import sys

# How many writes go straight to the pipe before buffering is loaded.
_writes_left = 4096


def install() -> None:
    raw = sys.stdout.buffer
    direct = raw.write

    def write(data: bytes) -> int:
        global _writes_left
        _writes_left -= 1
        if _writes_left == 0:
            from . import buffering

            buffering.install(raw)
        size = direct(data)
        # A signal cuts a long write short, and the text layer would drop the rest.
        while size and type(data) is bytes and size < len(data):
            size += direct(data[size:])
        return size

    if isinstance(raw, io.FileIO):
        vars(raw)["write"] = write


def flush() -> None:
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        try:
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass  # The program closed or replaced it.
