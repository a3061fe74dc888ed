"""Turns matplotlib's figures into image files, once each."""

import os
import sys

from . import pictures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_pyplot: "Any" = None
_savefig: "Any" = None
# For each figure that is in the workspace: what it held then, and the file if it is ours.
_saved: "dict[Any, tuple[object, str]]" = {}
# The files of figures in a window that stays open, which later frames replace.
_live: "dict[Any, str]" = {}


def patch(pyplot: "Any") -> None:
    global _pyplot, _savefig, _saved
    _pyplot, _savefig = pyplot, pyplot.Figure.savefig
    # matplotlib has loaded these two.
    _saved = sys.modules["weakref"].WeakKeyDictionary()
    wraps = sys.modules["functools"].wraps

    def show(*_: object, block: object = None) -> None:
        for figure in _open_figures():
            _save(figure, live=block is False)
        if block is not False:
            pyplot.close("all")  # As when the person closes the windows.

    def savefig(figure: "Any", fname: object, *args: object, **options: object) -> None:
        _savefig(figure, fname, *args, **options)
        if pictures.is_returned(fname):
            contents, ours = _saved.get(figure, (None, ""))
            now = _contents(figure)
            if ours and contents == now and os.path.exists(ours):
                if os.path.abspath(str(fname)) != ours:
                    os.remove(ours)
            _saved[figure] = now, ""
            _live.pop(figure, None)

    pyplot.show = wraps(pyplot.show)(show)
    pyplot.Figure.savefig = wraps(_savefig)(savefig)
    pyplot.Figure.show = lambda figure, warn=True: _save(figure)


def save_open() -> None:
    """Save and close the figures that the program left open."""
    for figure in _open_figures():
        try:
            _save(figure)
        except Exception as error:
            print(f"An open figure could not be drawn: {error}", file=sys.stderr)
    _pyplot.close("all")
    _saved.clear()
    _live.clear()


def show_value(value: "Any") -> bool:
    """Show the figure that value is or belongs to, and say whether there is one."""
    # Plotting functions return artists in lists, tuples and arrays.
    part = value.flat[0] if _is_object_array(value) else value
    for _ in range(3):
        if isinstance(part, (list, tuple)) and part:
            part = part[-1]
    if not type(part).__module__.startswith(("matplotlib.", "mpl_toolkits.", "seaborn.")):
        return False
    figure = part if isinstance(part, _pyplot.Figure) else getattr(part, "figure", None)
    if not isinstance(figure, _pyplot.Figure):
        return False
    _save(figure)
    return True


def _is_object_array(value: "Any") -> bool:
    return type(value).__name__ == "ndarray" and value.dtype.kind == "O" and value.size > 0


def _open_figures() -> "list[Any]":
    managers = sys.modules["matplotlib._pylab_helpers"].Gcf.figs
    return [managers[number].canvas.figure for number in sorted(managers)]


def _contents(figure: "Any") -> object:
    """Tell a figure that was cleared or drawn on apart from its former self."""
    parts = [*figure.get_children(), *(c for axes in figure.axes for c in axes.get_children())]
    reference = sys.modules["weakref"].ref
    return [(reference(part), getattr(part, "get_text", str)()) for part in parts]


def _save(figure: "Any", live: bool = False) -> None:
    # Every figure has its background as a child.
    if len(figure.get_children()) == 1:
        return
    if figure in _live or _saved.get(figure, [None])[0] != _contents(figure):
        path = _live.pop(figure, None) or pictures.new_path("figure")
        _savefig(figure, path)
        _saved[figure] = _contents(figure), path
        if live:
            _live[figure] = path
