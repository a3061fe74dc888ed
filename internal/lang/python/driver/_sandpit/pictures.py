"""Saves what a program would have shown in a window as an image in the workspace.

Nothing is imported or patched until the program itself imports the library.
"""

import sys

from . import patches, reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .figures import Figures

# The classes whose show() saves a picture.
_SHOWABLE = (
    ("PIL.Image", "Image"),
    ("plotly.basedatatypes", "BaseFigure"),
    ("altair", "TopLevelMixin"),
)

_watching = False
# None until the program has imported pyplot.
_figures: "Figures | None" = None
# For each Pillow image that is in the workspace already, a hash of its pixels.
_images: dict[int, int] = {}


def watch() -> None:
    global _watching
    if _watching:
        return
    _watching = True
    patches.after_import("matplotlib.pyplot", _patch_pyplot)
    patches.after_import("PIL.Image", _patch_pillow)
    patches.after_import("matplotlib.text", _patch_text)
    patches.after_import("plotly", _patch_plotly)
    patches.after_import("altair", _patch_altair)


def end_call() -> None:
    """Save the figures left open. A later call may show any picture again."""
    _images.clear()
    if _figures:
        _figures.save_open()
    for name in "_sandpit.charts", "_sandpit.fonts":
        if name in sys.modules:
            sys.modules[name].end_call()
    reply.end_call()


def show_value(value: "Any") -> bool:
    """Show a value if it is a picture, and say whether it was."""
    for module, name in _SHOWABLE:
        kind: Any = getattr(sys.modules.get(module), name, ())
        if isinstance(value, kind):
            value.show()
            return True
    return _figures is not None and _figures.show_value(value)


def _patch_text(text: "Any") -> None:
    from . import figure_fonts

    figure_fonts.patch(text)


def _patch_plotly(_: "Any") -> None:
    from . import plotly_charts

    plotly_charts.patch()


def _patch_altair(altair: "Any") -> None:
    from . import altair_charts

    # A module of the program's own may have the name.
    if hasattr(altair, "TopLevelMixin"):
        altair_charts.patch(altair)


def _patch_pyplot(pyplot: "Any") -> None:
    global _figures
    from .figures import Figures

    _figures = Figures(pyplot, reply.new_path, reply.is_returned_picture)
    _figures.patch()


def _patch_pillow(module: "Any") -> None:
    save = module.Image.save

    def save_and_note(image: "Any", fp: object, *args: object, **options: object) -> None:
        save(image, fp, *args, **options)
        if reply.is_returned_picture(fp):
            _images[id(image)] = hash(image.tobytes())

    def show(image: "Any", title: object = None) -> None:
        pixels = hash(image.tobytes())
        if _images.get(id(image)) != pixels:
            _images[id(image)] = pixels
            fits_png = image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
            save(image if fits_png else image.convert("RGB"), reply.new_path("image"))

    module.Image.save, module.Image.show = save_and_note, show
