"""Saves what a program would have shown in a window as an image in the workspace.

Nothing is imported or patched until the program itself imports the library.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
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
    sys.meta_path.insert(0, _PatchingFinder())
    # A fork server has imported its libraries already.
    for name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES.pop(name)(sys.modules[name])


def _new_path(stem: str) -> str:
    """Name a PNG file in the workspace that is not there yet."""
    number = 1
    while os.path.lexists(path := os.path.join(_workspace, f"{stem}-{number}.png")):
        number += 1
    return path


def _is_returned(target: object) -> bool:
    """Say whether a file or path is an image that the caller gets back."""
    name = target if isinstance(target, (str, os.PathLike)) else getattr(target, "name", None)
    if not isinstance(name, (str, os.PathLike)):
        return False
    path = os.path.abspath(os.fsdecode(name))
    extension = os.path.splitext(path)[1].lower()
    return path.startswith(_workspace + os.sep) and extension in _EXTENSIONS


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

    _figures = Figures(pyplot, _new_path, _is_returned)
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
            save(image if fits_png else image.convert("RGB"), _new_path("image"))

    module.Image.save, module.Image.show = save_and_note, show


_PATCHES: "dict[str, Callable[[Any], None]]" = {
    "matplotlib.pyplot": _patch_pyplot,
    "PIL.Image": _patch_pillow,
}


class _PatchingFinder:
    """An import finder that patches a module right after it has loaded."""

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name not in _PATCHES:
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path, target)
        if spec and hasattr(spec.loader, "get_data"):
            execute = spec.loader.exec_module

            def execute_and_patch(module: "Any") -> None:
                execute(module)
                if name in _PATCHES:
                    _PATCHES.pop(name)(module)

            spec.loader.exec_module = execute_and_patch
        return spec
