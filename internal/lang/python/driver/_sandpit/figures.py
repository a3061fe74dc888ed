"""Turns matplotlib's figures into image files, once each."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Figures:
    """Saves the figures that pyplot would have shown in a window."""

    def __init__(
        self,
        pyplot: "Any",
        new_path: "Callable[[str], str]",
        is_returned: "Callable[[object], bool]",
    ) -> None:
        """new_path names a new image file. is_returned says whether the caller gets a file back."""
        self._pyplot = pyplot
        self._savefig = pyplot.Figure.savefig
        self._new_path = new_path
        self._is_returned = is_returned
        # For each figure that is in the workspace: what it held then, and the file if it is ours.
        # matplotlib has loaded weakref.
        self._saved: dict[Any, tuple[object, str]] = sys.modules["weakref"].WeakKeyDictionary()
        # The files of figures in a window that stays open, which later frames replace.
        self._live: dict[Any, str] = {}

    def patch(self) -> None:
        pyplot = self._pyplot
        wraps = sys.modules["functools"].wraps  # matplotlib has loaded it.

        def show(*_: object, block: object = None) -> None:
            for figure in _open_figures():
                self._save(figure, live=block is False)
            if block is not False:
                pyplot.close("all")  # As when the person closes the windows.

        def savefig(figure: "Any", fname: object, *args: object, **options: object) -> None:
            self._savefig(figure, fname, *args, **options)
            if self._is_returned(fname):
                self._prefer_programs_file(figure, fname)

        pyplot.show = wraps(pyplot.show)(show)
        pyplot.Figure.savefig = wraps(self._savefig)(savefig)
        pyplot.Figure.show = lambda figure, warn=True: self._save(figure)

    def save_open(self) -> None:
        """Save and close the figures that the program left open."""
        for figure in _open_figures():
            try:
                self._save(figure)
            except Exception as error:
                print(f"An open figure could not be drawn: {error}", file=sys.stderr)
        self._pyplot.close("all")
        self._saved.clear()
        self._live.clear()

    def show_value(self, value: "Any") -> bool:
        """Show the figure that value is or belongs to, and say whether there is one."""
        # Plotting functions return artists in lists, tuples and arrays.
        part = value.flat[0] if _is_object_array(value) else value
        for _ in range(3):
            if isinstance(part, (list, tuple)) and part:
                part = part[-1]
        if not type(part).__module__.startswith(("matplotlib.", "mpl_toolkits.", "seaborn.")):
            return False
        figure = part if isinstance(part, self._pyplot.Figure) else getattr(part, "figure", None)
        if not isinstance(figure, self._pyplot.Figure):
            return False
        self._save(figure)
        return True

    def _prefer_programs_file(self, figure: "Any", theirs: object) -> None:
        """Note that the program has saved figure, and remove our copy of the same picture."""
        before, ours = self._saved.get(figure, (None, ""))
        now = _contents(figure)
        is_copy = ours and before == now and os.path.exists(ours)
        if is_copy and os.path.abspath(str(theirs)) != ours:
            os.remove(ours)
        self._saved[figure] = now, ""
        self._live.pop(figure, None)

    def _save(self, figure: "Any", live: bool = False) -> None:
        # Every figure has its background as a child.
        if len(figure.get_children()) == 1:
            return
        before, _ = self._saved.get(figure, (None, ""))
        if figure in self._live or before != _contents(figure):
            path = self._live.pop(figure, None) or self._new_path("figure")
            self._savefig(figure, path)
            self._saved[figure] = _contents(figure), path
            if live:
                self._live[figure] = path


def _is_object_array(value: "Any") -> bool:
    return type(value).__name__ == "ndarray" and value.dtype.kind == "O" and value.size > 0


def _open_figures() -> "list[Any]":
    managers = sys.modules["matplotlib._pylab_helpers"].Gcf.figs
    return [managers[number].canvas.figure for number in sorted(managers)]


def _contents(figure: "Any") -> object:
    """Tell a figure that was cleared or drawn on apart from its former self."""
    parts = list(figure.get_children())
    for axes in figure.axes:
        parts += axes.get_children()
    reference = sys.modules["weakref"].ref
    return [(reference(part), getattr(part, "get_text", str)()) for part in parts]
