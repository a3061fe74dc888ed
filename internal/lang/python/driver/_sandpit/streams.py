"""Gives each cell of a session its input, and output streams that work."""

import io
import os
import sys

from . import channel, output

# Copies of descriptors 1 and 2, below the channel's.
_SPARE = {1: channel.INPUT - 2, 2: channel.INPUT - 1}


class Streams:
    def __init__(self) -> None:
        for descriptor, spare in _SPARE.items():
            os.dup2(descriptor, spare, inheritable=False)
        # A wrapper that is dropped closes what it wraps.
        self._wrappers: list[object] = []

    def renew_output(self) -> None:
        """Replace the streams that an earlier cell closed or wrapped anew."""
        for descriptor, name, errors in (1, "stdout", "strict"), (2, "stderr", "backslashreplace"):
            try:
                os.get_inheritable(descriptor)
            except OSError:
                os.dup2(_SPARE[descriptor], descriptor)
            stream = getattr(sys, name, None)
            if _is_open(stream):
                if stream is getattr(sys, f"__{name}__") or not _wraps(stream, descriptor):
                    continue
            self._wrappers.append(stream)
            if not _is_open(stream := getattr(sys, f"__{name}__")):
                raw = io.FileIO(descriptor, "w", closefd=False)
                stream = io.TextIOWrapper(raw, "utf-8", errors, write_through=True)
                vars(sys).update({name: stream, f"__{name}__": stream})
                if descriptor == 1:
                    output.install()
            setattr(sys, name, stream)

    def open_input(self, path: "bytes | str") -> None:
        descriptor = os.open(path, os.O_RDONLY)
        if descriptor:
            os.dup2(descriptor, 0)
            os.close(descriptor)
        os.set_inheritable(0, True)
        stream = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)
        vars(sys).update(stdin=stream, __stdin__=stream)


def _is_open(stream: object) -> bool:
    try:
        return not getattr(stream, "closed", stream is None)
    except ValueError:
        return False  # Its buffer was detached.


def _wraps(stream: object, descriptor: int) -> bool:
    """Tell a mere change of encoding or buffering from a redirection, which lasts."""
    if not isinstance(stream, (io.TextIOWrapper, sys.modules["codecs"].StreamWriter)):
        return False
    try:
        return bool(stream.fileno() == descriptor)
    except OSError:
        return False
