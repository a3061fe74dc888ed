"""Keeps the driver's frames from counting towards a program's recursion limit."""

import sys

_get, _set = sys.getrecursionlimit, sys.setrecursionlimit
# Before 3.12, the call of exec counts too.
_EXEC = int(sys.version_info < (3, 12))
_LARGEST = 2**31 - 1

# The depth at which the program's code starts, and by how much the real limit is higher for it.
_depth = _added = 0


def start_here() -> None:
    """Count from the caller, which is about to run the program's code."""
    global _depth
    _depth, frame = _EXEC, sys._getframe()
    while frame.f_back:
        _depth, frame = _depth + 1, frame.f_back
    setrecursionlimit(getrecursionlimit())


def forget_start() -> None:
    global _depth
    _depth = 0
    setrecursionlimit(getrecursionlimit())


def getrecursionlimit() -> int:
    return _get() - _added


def setrecursionlimit(limit: int, /) -> None:
    global _added
    # Python gets a wrong value as it is, to refuse it.
    added = _depth if isinstance(limit, int) and 0 < limit <= _LARGEST - _depth else 0
    _set(limit + added if added else limit)
    _added = added


for _function in getrecursionlimit, setrecursionlimit:
    # So pickle finds it in any process.
    _function.__module__ = "sys"
    _function.__doc__ = getattr(sys, _function.__name__).__doc__
    setattr(sys, _function.__name__, _function)
