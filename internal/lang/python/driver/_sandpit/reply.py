"""What the caller gets of a picture: a file, or a line about it."""

import os
import sys

from . import places

# With no extension matplotlib adds .png.
_EXTENSIONS = "", ".png", ".jpg", ".jpeg", ".gif", ".webp"

_said: set[str] = set()


def new_path(stem: str, extension: str = ".png") -> str:
    """Name a file in the workspace that is not there yet."""
    number = 1
    while True:
        path = os.path.join(places.workspace, f"{stem}-{number}")
        # A chart's picture and its page share a number, which nothing else may have.
        if not any(os.path.lexists(path + each) for each in (extension, ".png", ".html")):
            return path + extension
        number += 1


def returned_path(target: object) -> str:
    """Give the path of a file or a name if the caller gets it back, or else nothing."""
    name = target if isinstance(target, (str, os.PathLike)) else getattr(target, "name", None)
    if not isinstance(name, (str, os.PathLike)):
        return ""
    path = os.path.abspath(os.fsdecode(name))
    return path if places.is_returned(path) else ""


def is_picture(path: str) -> bool:
    return bool(path) and os.path.splitext(path)[1].lower() in _EXTENSIONS


def is_returned_picture(target: object) -> bool:
    return is_picture(returned_path(target))


def say(line: str) -> None:
    """Tell the caller, once a call."""
    if line not in _said:
        _said.add(line)
        print(line, file=sys.stderr)


def end_call() -> None:
    _said.clear()
