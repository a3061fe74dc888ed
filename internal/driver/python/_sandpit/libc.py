"""Flushes the C library's streams, which extension modules may have written to."""

from .standard import load


def flush() -> None:
    # ctypes itself takes milliseconds to import, and its C half is enough.
    c = load("_ctypes")
    fflush = type("Function", (c.CFuncPtr,), {"_flags_": c.FUNCFLAG_CDECL})
    fflush(c.dlsym(c.dlopen(None), "fflush"))(None)
