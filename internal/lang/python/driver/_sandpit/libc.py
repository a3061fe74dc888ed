"""Flushes the C library's streams, which extension modules may have written to."""

from . import stdlib

_fflush = None


def flush() -> None:
    global _fflush
    if _fflush is None:
        # ctypes itself takes milliseconds to import, and its C half is enough.
        c = stdlib.load("_ctypes")
        function = type("Function", (c.CFuncPtr,), {"_flags_": c.FUNCFLAG_CDECL})
        _fflush = function(c.dlsym(c.dlopen(None), "fflush"))
    _fflush(None)
