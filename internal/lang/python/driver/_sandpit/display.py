"""Shows the value of a final bare expression: data as JSON, the rest as its repr."""

import sys

from . import convert
from .convert import is_a, quote
from .failure import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# numpy's own threshold, past which its repr is a summary.
_MOST_ELEMENTS = 1000


class _Writer(convert.Writer):
    """Consumes no iterator and expands no large array, since nobody asked for the data."""

    def simplify(self, value: "Any") -> object:
        if is_a(value, "pandas", "DataFrame", "Series"):
            return _table(value)
        if is_a(value, "numpy", "ndarray") and value.size > _MOST_ELEMENTS:
            return repr(value)
        simpler = convert.as_data(value)
        return repr(value) if simpler is value else simpler


def encode(value: object) -> str:
    """Give JSON, or nothing when the value is a picture."""
    pictures = sys.modules.get("_sandpit.pictures")
    if pictures and pictures.show_value(value):
        return ""
    try:
        text = _Writer().encode(value)
    except UsageError:
        text = "null"
    # NaN and its like say more as text.
    return quote(repr(value)) if text == "null" else text


def _table(frame: object) -> str:
    pandas = sys.modules["pandas"]
    # Without a terminal pandas assumes 80 characters and hides the middle columns.
    wide = {"display.max_columns": 50, "display.width": 250}
    config = sys.modules["pandas._config.config"]
    options: list[object] = []
    for name, value in wide.items():
        if pandas.get_option(name) == config.get_default_val(name):
            options += name, value
    if not options:
        return repr(frame)
    with pandas.option_context(*options):
        return repr(frame)
