"""The files through which the host names a test and learns how it ended.

internal/lang/harness/report.go draws them.
"""

import os
from os import O_CREAT, O_EXCL, O_WRONLY, _exit, write
from os import open as open_descriptor
from typing import NoReturn

from .. import channel, failure, places, result
from .checks import Checks, Ended
from .guard import BUILTINS
from .source import Source

globals()["__builtins__"] = BUILTINS

_LONGEST = 160


def read_request() -> tuple[str, str]:
    """Give the token and the name of the test, and leave neither for the solution."""
    path = os.path.join(places.workspace, ".sandpit-test")
    with open(path, encoding="utf-8") as file:
        token, name = file.read().split("\n")[:2]
    os.unlink(path)
    return token, name


def send(path: str, token: str, outcome: str, tests: list[str], message: str) -> NoReturn:
    """End at once, since an exit hook could read the token from the report and write another."""
    code = 0 if outcome in ("passed", "loaded") else 1
    # A process that the solution forked reports nothing.
    if channel.connected:
        lines = [token, outcome, *("test " + name for name in tests), "", " ".join(message.split())]
        data = "\n".join(lines).encode(errors="backslashreplace")
        descriptor = open_descriptor(path, O_WRONLY | O_CREAT | O_EXCL, 0o600)
        while data:
            data = data[write(descriptor, data) :]
        write(channel.EXIT, bytes((code,)))
    _exit(code)


def describe(
    error: BaseException, source: Source, spans: list[tuple[int, int]], checks: Checks
) -> str:
    """Say in one line what went wrong, and where in the test code."""
    line, entry = 0, error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == source.path:
            line = entry.tb_lineno or line
        entry = entry.tb_next
    if isinstance(error, Ended):
        text = f"test_code exited with {error.code!r}"
    elif isinstance(error, SystemExit):
        text = "the program exited before the test had run to its end"
    else:
        text = _cut(failure.summary(error), 3 * _LONGEST)
    if not line:
        return text
    first, last = next((span for span in spans if span[0] <= line <= span[1]), (line, line))
    parts = [text]
    if isinstance(error, AssertionError):
        parts = [text.removeprefix("AssertionError").removeprefix(": ")]
        if checks.compared and first <= checks.compared[0] <= last:
            parts.insert(0, "left is {}, right is {}".format(*_show(*checks.compared[1:])))
    statement = b" ".join(source.text.splitlines()[first - 1 : last]).decode(errors="replace")
    place = f"line {first} of test_code: {_cut(' '.join(statement.split()), _LONGEST)}"
    return ": ".join(filter(None, (place, *parts)))


def _show(*values: object) -> list[str]:
    """Long values are shown from shortly before they part."""
    try:
        with result.NoDigitLimit():
            texts = [repr(value) for value in values]
    except BaseException:
        texts = [f"a {type(value).__name__}" for value in values]
    shared = len(os.path.commonprefix(texts))
    if shared > _LONGEST // 2 and max(map(len, texts)) > _LONGEST:
        texts = ["..." + text[shared - _LONGEST // 4 :] for text in texts]
    return [_cut(text, _LONGEST) for text in texts]


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size] + "..."
