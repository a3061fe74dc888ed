"""The dialect of run_code_rmcp: its params, its preloaded names and its logs."""

import builtins
import os
import sys

from . import channel, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_print = print


def wrap_params(params: object) -> object:
    """Offer an object's members both directly and under the key params."""
    if isinstance(params, dict) and "params" not in params:
        return {**params, "params": params}
    return params


def install(names: "dict[str, Any]", source: bytes) -> None:
    names.update(sys=sys, os=os)
    vars(builtins)["print"] = _log_print
    # These two take milliseconds to import, so only a program that can use them pays.
    if b"json" in source:
        names["json"] = stdlib.load("json")
    if b"logging" in source or b"import" in source:
        names["logging"] = logging = stdlib.load("logging")

        def emit(_: object, record: object) -> None:
            _log(formatter.format(record))

        formatter = logging.Formatter("[%(levelname)s] %(message)s")
        handler_class = type("Log", (logging.Handler,), {"emit": emit})
        logging.root.addHandler(handler_class(logging.INFO))
        logging.root.setLevel(logging.INFO)


def _log_print(
    *values: object,
    sep: "str | None" = " ",
    end: "str | None" = "\n",
    file: "Any" = None,
    flush: bool = False,
) -> None:
    if channel.connected and (sys.stdout if file is None else file) is sys.__stdout__:
        _log((" " if sep is None else sep).join(map(str, values)))
    else:
        _print(*values, sep=sep, end=end, file=file, flush=flush)


def _log(text: str) -> None:
    if channel.connected:
        channel.send("log", text=text.encode(errors="backslashreplace"))
    else:
        _print(text)
