"""Reports the exception that ended a program, with none of the driver's frames."""

import os
import sys

from . import channel, output, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import TracebackType

    Printer = Callable[[type[BaseException], BaseException, TracebackType | None], object]

_DRIVER = os.path.dirname(__file__) + os.sep
_ASYNCIO = os.path.dirname(os.__file__) + "/asyncio/"
# Python up to 3.12 shows no more. Linking or printing all of a deep recursion can take minutes.
_MOST_FRAMES = 1000


class UsageError(Exception):
    """The program does not fit the call. It is shown as one line."""


def report(error: BaseException, started: bool, printer: "Printer | None" = None) -> int:
    """Print what the interpreter would, tell the host, and return the exit code."""
    if not started:
        channel.send("start")
    output.flush()
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 255
        text = _text(error.code)
        print(text, file=sys.stderr)
    elif isinstance(error, UsageError):
        text = str(error)
        print(text, file=sys.stderr)
    else:
        _hide_driver_frames(error)
        sys.last_type, sys.last_value = type(error), error
        sys.last_traceback = error.__traceback__
        if printer is None or sys.excepthook is not sys.__excepthook__:
            printer = sys.excepthook
        try:
            printer(type(error), error, error.__traceback__)
        except SystemExit as leaving:
            return report(leaving, True)
        except Exception:
            sys.__excepthook__(type(error), error, error.__traceback__)
        text = summary(error)
    syntax = b"1" if isinstance(error, SyntaxError) and not started else b""
    channel.send("failure", text=text[:4000].encode(errors="backslashreplace"), syntax=syntax)
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def cache_lines(name: str, source: bytes) -> None:
    """Give tracebacks the lines of a source that is not on disk."""
    lines = [line.decode(errors="replace") + "\n" for line in source.splitlines()]
    stdlib.load("linecache").cache[name] = len(source), None, lines, name


def print_cached(*exception: object) -> None:
    # Before 3.13 the interpreter's own printer finds lines only in real files.
    traceback = stdlib.load("traceback")
    stdlib.unshadowed(lambda: traceback.print_exception(*exception))


def summary(error: BaseException) -> str:
    if isinstance(error, UsageError):
        return str(error)
    return f"{type(error).__name__}: {_text(error)}".removesuffix(": ")


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return "<str() failed>"


def _hide_driver_frames(error: BaseException) -> None:
    seen: set[int] = set()
    pending: list[BaseException | None] = [error]
    while pending:
        each = pending.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        kept: list[TracebackType] = []
        entry = each.__traceback__
        while entry:
            file = entry.tb_frame.f_code.co_filename
            # The event loop's frames come first only when the driver started it.
            is_our_loop = each is error and not kept and file.startswith(_ASYNCIO)
            if not is_our_loop and not file.startswith(_DRIVER):
                kept.append(entry)
            entry = entry.tb_next
        for link in reversed(kept[-_MOST_FRAMES:]):
            link.tb_next = entry
            entry = link
        each.__traceback__ = entry
        pending += each.__cause__, each.__context__
