"""Runs a notebook's shell commands and its cells in other languages."""

import os
import sys

from . import output, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Lines(list[str]):
    """A command's output, with the attributes that IPython gives it."""

    @property
    def s(self) -> str:
        return " ".join(self)

    @property
    def n(self) -> str:
        return "\n".join(self)

    def grep(self, pattern: str) -> "Lines":
        re = stdlib.load("re")
        return Lines(line for line in self if re.search(pattern, line, re.IGNORECASE))


def shell(command: str) -> list[str]:
    return ["/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh", "-c", command]


def run(arguments: list[str], script: "str | None" = None) -> int:
    """Run a command with its output where print's would go, and give its exit code."""
    pipe = stdlib.load("subprocess").PIPE
    stdout, stderr = (None if _is_real(stream) else pipe for stream in (sys.stdout, sys.stderr))
    done = _run(arguments, input=script, stdout=stdout, stderr=stderr)
    for text, stream in (done.stdout, sys.stdout), (done.stderr, sys.stderr):
        if text:
            stream.write(text)
    return int(done.returncode)


def capture(command: str) -> tuple[Lines, int]:
    subprocess = stdlib.load("subprocess")
    done = _run(shell(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return Lines(done.stdout.splitlines()), done.returncode


def _run(arguments: list[str], **options: object) -> "Any":
    output.flush()
    try:
        run = stdlib.load("subprocess").run
        return run(arguments, encoding="utf-8", errors="replace", **options)
    finally:
        # The command may have installed or written a module.
        stdlib.load("importlib").invalidate_caches()


def _is_real(stream: "Any") -> bool:
    try:
        return stream.fileno() in (1, 2)
    except (AttributeError, OSError, ValueError):
        return False
