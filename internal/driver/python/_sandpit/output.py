"""Standard output is unbuffered, except in a flood of writes: see flood."""

import io
import sys

# How many writes go straight to the pipe before flood is asked.
_allowance = 4096


def install() -> None:
    raw = sys.stdout.buffer
    direct = raw.write

    def write(data: bytes) -> int:
        global _allowance
        _allowance -= 1
        if _allowance == 0:
            from . import flood

            flood.Valve(raw)
        size = direct(data)
        # A signal cuts a long write short, and the text layer would drop the rest.
        while size and type(data) is bytes and size < len(data):
            size += direct(data[size:])
        return size

    if isinstance(raw, io.FileIO):
        vars(raw)["write"] = write


def reopen() -> None:
    """Replace the streams that an earlier cell closed, as dropping a wrapper around one does."""
    for descriptor, name, errors in (1, "stdout", "strict"), (2, "stderr", "backslashreplace"):
        stream = getattr(sys, name, None)
        try:
            closed = getattr(stream, "closed", stream is None)
        except ValueError:
            closed = True  # Its buffer was detached.
        if closed:
            raw = io.FileIO(descriptor, "w", closefd=False)
            stream = io.TextIOWrapper(raw, "utf-8", errors, write_through=True)
            vars(sys).update({name: stream, f"__{name}__": stream})
            if descriptor == 1:
                install()


def flush() -> None:
    for stream in sys.stdout, sys.stderr, sys.__stdout__:
        try:
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass  # The program closed or replaced it.
