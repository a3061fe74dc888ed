"""JSON in and out, through the json module's C half, which imports nothing."""

import sys

from . import channel, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_json = stdlib.load("_json")


class _ScannerSettings:
    """What the scanner would read from a json.JSONDecoder."""

    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


class NoDigitLimit:
    """Lifts the interpreter's limit on the digits of an integer, for a block."""

    def __enter__(self) -> None:
        self._limit = getattr(sys, "get_int_max_str_digits", int)()
        if self._limit:
            sys.set_int_max_str_digits(0)

    def __exit__(self, *_: object) -> None:
        if self._limit:
            sys.set_int_max_str_digits(self._limit)


def parse(data: bytes) -> "Any":
    """Decode JSON that the host has checked."""
    with NoDigitLimit():
        return _json.make_scanner(_ScannerSettings)(data.decode(errors="replace").strip(), 0)[0]


def _refuse(_: object) -> None:
    raise TypeError


def _builtin_encoder() -> "Any":
    """Make a fast encoder, which raises for all but JSON's own types."""
    indent = None
    sort_keys = skip_keys = allow_nan = False
    return _json.make_encoder(
        {}, _refuse, _json.encode_basestring, indent, ":", ",", sort_keys, skip_keys, allow_nan
    )


def encode(value: object, graded: bool) -> str:
    """Give an entry function's value as JSON."""
    with NoDigitLimit():
        try:
            return "".join(_builtin_encoder()(value, 0))
        except (TypeError, ValueError, RecursionError):
            pass
        from . import convert

        return (convert.GradedWriter if graded else convert.Writer)().encode(value)


def send(value: object, graded: bool = False) -> None:
    _send(encode(value, graded))


def echo(value: object) -> None:
    """Send the value of a final bare expression, for a reader."""
    if type(value) in (str, int, bool):
        send(value)
        return
    from . import expression

    with NoDigitLimit():
        text = expression.encode(value)
    if text:
        _send(text)


def _send(text: str) -> None:
    # A lone surrogate becomes its JSON escape.
    channel.send("result", json=text.encode(errors="backslashreplace"))
