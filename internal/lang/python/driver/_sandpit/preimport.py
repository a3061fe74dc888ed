"""Imports ahead of time the standard modules that most programs use.

Importing json alone takes nearly as long as starting Python.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .channel import Message

_NAMES = "math re json collections heapq bisect random string datetime typing".split()
# Only a driver that waits for a test case has a fixed hash seed.
# Loaded later, these would count as the solution's time.
if not sys.flags.hash_randomization:
    _NAMES += "symtable traceback _sandpit.prelude _sandpit.testing.run".split()

_added: list[str] = []


def load(interrupted: "Callable[[], bool]") -> None:
    known = set(sys.modules)
    for name in _NAMES:
        if not interrupted():
            __import__(name)
    # A C module's second import would not start it afresh.
    _added.extend(name for name in sys.modules if name not in known and name[0] != "_")


def forget_if_shadowed(request: "Message", source: bytes) -> None:
    """Forget them if the program may have modules of its own, which could have their names."""
    if (
        "session" in request
        or b".py" in request.get("sources", b"")
        or b".py" in source
        or b"sys.path" in source
    ):
        while _added:
            sys.modules.pop(_added.pop(), None)
