"""JSON in and out, through the json module's C half, which imports nothing."""

import sys

from . import channel, standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_json = standard.load("_json")


class _Dialect:
    """The settings that the scanner reads."""

    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


class AllDigits:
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
    with AllDigits():
        return _json.make_scanner(_Dialect)(data.decode(errors="replace").strip(), 0)[0]


def quote(text: str) -> str:
    quoted: str = _json.encode_basestring(text)
    return quoted


def _refuse(_: object) -> None:
    raise TypeError


def encode(value: object) -> str:
    """Give an entry function's value as JSON."""
    with AllDigits():
        try:
            plain = _json.make_encoder(
                {}, _refuse, _json.encode_basestring, None, ":", ",", False, False, False
            )
            return "".join(plain(value, 0))
        except (TypeError, ValueError, RecursionError):
            pass
        from . import convert

        return convert.Writer().encode(value)


def send(value: object) -> None:
    _send(encode(value))


def echo(value: object) -> None:
    """Send the value of a final bare expression, for a reader."""
    if type(value) in (str, int, bool):
        send(value)
        return
    from . import display

    with AllDigits():
        text = display.encode(value)
    if text:
        _send(text)


def _send(text: str) -> None:
    # A lone surrogate becomes its JSON escape.
    channel.send("result", json=text.encode(errors="backslashreplace"))
