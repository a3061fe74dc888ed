"""Saves what a program would have shown in a window as an image in the workspace.

Nothing is imported or patched until the program itself imports the library.
"""

import os
import sys

from . import patches, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .figures import Figures

# With no extension matplotlib adds .png.
_EXTENSIONS = "", ".png", ".jpg", ".jpeg", ".gif", ".webp"

_workspace = ""
# None until the program has imported pyplot.
_figures: "Figures | None" = None
# For each Pillow image that is in the workspace already, a hash of its pixels.
_images: dict[int, int] = {}


def watch(workspace: str) -> None:
    global _workspace
    if _workspace:
        return
    _workspace = workspace
    patches.after_import("matplotlib.pyplot", _patch_pyplot)
    patches.after_import("PIL.Image", _patch_pillow)


def new_path(stem: str, extension: str = ".png") -> str:
    """Name a file in the workspace that is not there yet."""
    number = 1
    while os.path.lexists(path := os.path.join(_workspace, f"{stem}-{number}{extension}")):
        number += 1
    return path


def _is_returned(target: object) -> bool:
    """Say whether a file or path is an image that the caller gets back."""
    name = target if isinstance(target, (str, os.PathLike)) else getattr(target, "name", None)
    if not isinstance(name, (str, os.PathLike)):
        return False
    path = os.path.abspath(os.fsdecode(name))
    extension = os.path.splitext(path)[1].lower()
    return places.is_returned(path) and extension in _EXTENSIONS


def end_call() -> None:
    """Save the figures left open. A later call may show any picture again."""
    _images.clear()
    if _figures:
        _figures.save_open()


def show_value(value: "Any") -> bool:
    """Show a final expression if it is a picture, and say whether it was."""
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(value, pillow.Image):
        value.show()
        return True
    return _figures is not None and _figures.show_value(value)


def _patch_pyplot(pyplot: "Any") -> None:
    global _figures
    from .figures import Figures

    _figures = Figures(pyplot, new_path, _is_returned)
    _figures.patch()


def _patch_pillow(module: "Any") -> None:
    save = module.Image.save

    def save_and_note(image: "Any", fp: object, *args: object, **options: object) -> None:
        save(image, fp, *args, **options)
        if _is_returned(fp):
            _images[id(image)] = hash(image.tobytes())

    def show(image: "Any", title: object = None) -> None:
        pixels = hash(image.tobytes())
        if _images.get(id(image)) != pixels:
            _images[id(image)] = pixels
            fits_png = image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
            save(image if fits_png else image.convert("RGB"), new_path("image"))

    module.Image.save, module.Image.show = save_and_note, show
