"""Shows the value of a final bare expression: data as JSON, the rest as display does."""

from . import convert, display
from .convert import is_a, quote
from .failure import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# numpy's own threshold, past which its repr is a summary.
_MOST_ELEMENTS = 1000
_DATA = str, int, float, dict, list, tuple


class _Writer(convert.Writer):
    """Consumes no iterator and expands no large array, since nobody asked for the data."""

    def simplify(self, value: "Any") -> object:
        if is_a(value, "pandas", "DataFrame", "Series"):
            return display.plain(value)
        if is_a(value, "numpy", "ndarray") and value.size > _MOST_ELEMENTS:
            return repr(value)
        simpler = convert.as_data(value)
        return repr(value) if simpler is value else simpler


def encode(value: object) -> str:
    """Give JSON, or nothing when the value is only a picture or a file."""
    shown = display.show(value)
    if shown == "":
        return ""
    if shown is not None and not isinstance(value, _DATA) and convert.as_data(value) is value:
        return quote(shown)
    try:
        text = _Writer().encode(value)
    except UsageError:
        text = "null"
    # NaN and its like say more as text.
    return quote(repr(value)) if text == "null" else text
