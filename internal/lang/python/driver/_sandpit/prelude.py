"""Gives a solution what LeetCode and LiveCodeBench do: common names with no import, and depth."""

import builtins
import sys

from . import stdlib
from .program import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Where two have a name, the first wins: Counter is the class, and not typing's alias.
_MODULES = (
    "collections typing math heapq bisect functools itertools operator string random copy re "
    "sys io json datetime statistics"
).split()
# Twice the size of the largest usual input, since a cache adds a frame to each call.
_RECURSION_LIMIT = 210_000


def install(program: Program) -> None:
    """As builtins, the names give way to the program's own and are never taken for its entry."""
    for name in set(_unbound(program)).difference(vars(builtins)):
        if name in _MODULES:
            setattr(builtins, name, stdlib.load(name))
            continue
        for module in map(stdlib.load, _MODULES):
            if not name.startswith("_") and name in getattr(module, "__all__", vars(module)):
                setattr(builtins, name, getattr(module, name))
                break
    sys.setrecursionlimit(_RECURSION_LIMIT)


def _unbound(program: Program) -> "Iterator[str]":
    """Yield the globals that the program reads and does not define, so that little is imported."""
    # The compiler has given the source's warnings once already.
    stderr, sys.stderr = sys.stderr, None
    try:
        top = stdlib.load("symtable").symtable(program.source, program.path, "exec")
    except SyntaxError:
        return  # It is a notebook's cell.
    finally:
        sys.stderr = stderr
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    tables = [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_global() and symbol.get_name() not in bound:
                yield symbol.get_name()
