"""Imports standard modules for the driver, even if the workspace has files of their names."""

import os
import sys

from . import STANDARD_NAMES, STANDARD_PATH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")


def _list_names() -> frozenset[str]:
    """Stand in for sys.stdlib_module_names, which Python 3.9 lacks."""
    names = {*sys.builtin_module_names, "msvcrt", "nt", "winreg", "winsound", "tkinter"}
    library = os.path.dirname(os.__file__)
    for folder in library, library + "/lib-dynload":
        if os.path.isdir(folder):
            names.update(entry.partition(".")[0] for entry in os.listdir(folder))
    return frozenset(names)


NAMES: frozenset[str] = STANDARD_NAMES or _list_names()

_loaded: "dict[str, Any]" = {}


def load(name: str) -> "Any":
    if name not in _loaded:
        _loaded[name] = unshadowed(lambda: __import__(name))
    return _loaded[name]


def asyncio() -> "Any":
    def load_whole() -> "Any":
        import asyncio

        # Its first loop imports more of the package.
        asyncio.new_event_loop().close()
        return asyncio

    if "asyncio" not in _loaded:
        _loaded["asyncio"] = unshadowed(load_whole)
    return _loaded["asyncio"]


def unshadowed(action: "Callable[[], T]") -> "T":
    """Call action with the program's files out of sight of any import that it makes."""
    shadows: set[str] = set()
    for folder in sys.path:
        if folder not in STANDARD_PATH and os.path.isdir(folder):
            modules = (entry.removesuffix(".py") for entry in os.listdir(folder))
            shadows.update(NAMES.intersection(modules))
    if not shadows:
        return action()

    def unload_shadows() -> "dict[str, Any]":
        names = [name for name in sys.modules if name.partition(".")[0] in shadows]
        return {name: sys.modules.pop(name) for name in names}

    theirs, path = unload_shadows(), sys.path
    sys.path = STANDARD_PATH[:]
    try:
        return action()
    finally:
        sys.path = path
        unload_shadows()
        sys.modules.update(theirs)
