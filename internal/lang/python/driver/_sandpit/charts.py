"""Saves a chart that is made for a browser as figure-N.html and figure-N.png, once a call."""

import os
import sys

from . import reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A program that only saves pages must not run out of time or memory for pictures of them.
_MOST_PREVIEWS = 10
_LARGEST_PREVIEW = 2 << 20


class NoPicture(RuntimeError):
    """The renderer is missing. The text names the fix."""


class _Files:
    """What the caller gets of one chart."""

    def __init__(self) -> None:
        self.stem = ""
        self.has_page = False
        self.has_picture = False

    def path(self, extension: str) -> str:
        self.stem = self.stem or os.path.splitext(reply.new_path("figure"))[0]
        return self.stem + extension


_seen: "dict[int, _Files]" = {}
_previews = 0


def end_call() -> None:
    global _previews
    _seen.clear()
    _previews = 0


class Chart:
    """A chart as it is at one moment. Two with the same JSON are the same."""

    def __init__(self, json: str, page: "Callable[[], str]", picture: "Callable[[], bytes]"):
        self._size, self._page, self._picture = len(json), page, picture
        self._files = _seen.setdefault(hash(json), _Files())

    def show(self) -> None:
        self.save_page()
        self._save_picture()

    def save_page(self) -> None:
        if not self._files.has_page:
            page = self._page().encode(errors="replace")
            with open(self._files.path(".html"), "wb") as file:
                file.write(page)
            self._files.has_page = True

    def note_saved(self, target: object) -> None:
        """Take the program's own file into account. A page or a PDF still gets a picture."""
        global _previews
        files, path = self._files, reply.returned_path(target)
        if reply.is_picture(path):
            ours = files.stem + ".png"
            if files.stem and files.has_picture and ours != path and os.path.exists(ours):
                os.remove(ours)
            files.has_picture = True
        elif path.endswith((".html", ".htm", ".svg", ".pdf")):
            files.has_page = files.has_page or path.endswith((".html", ".htm"))
            if files.has_picture:
                return
            _previews += 1
            if _previews <= _MOST_PREVIEWS and self._size <= _LARGEST_PREVIEW:
                self._save_picture()
            else:
                reply.say("Large or further saved charts got no picture; show() makes one.")

    def _save_picture(self) -> None:
        if self._files.has_picture:
            return
        try:
            picture = self._picture()
        except Exception as error:
            reason = error if isinstance(error, NoPicture) else one_line(error)
            reply.say(f"A chart is returned without its picture: {reason}")
            return
        with open(self._files.path(".png"), "wb") as file:
            file.write(picture)
        self._files.has_picture = True


def one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def wraps(original: object) -> "Callable[[Callable[..., object]], Callable[..., object]]":
    # Both libraries have loaded functools.
    return sys.modules["functools"].wraps(original)  # type: ignore[no-any-return]
