"""Jupyter's display protocol: shows a value as text, as a picture or as a file."""

import os
import sys

from . import pictures, places, reply, stdlib
from .convert import is_a

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # A value's representations, by MIME type.
    Bundle = dict[str, Any]

# Of these, the first that a value has becomes a file.
_FILES = {
    "image/png": ".png",
    "image/jpeg": ".jpg",
    "image/gif": ".gif",
    "image/webp": ".webp",
    "image/svg+xml": ".svg",
    "application/pdf": ".pdf",
}
_METHODS = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "application/pdf": "_repr_pdf_",
    "text/markdown": "_repr_markdown_",
    "text/html": "_repr_html_",
    "text/latex": "_repr_latex_",
    "application/json": "_repr_json_",
}
# A library's value that has a repr of its own says the same in these, at more length.
_REPEATS = "text/html", "text/latex", "application/json"
# Longer HTML is a page, which becomes a file.
_MOST_HTML = 2000

# The last value of each display that the call has updated, and whether it is a bundle.
_updates: "dict[object, tuple[object, bool]]" = {}


def display(
    *values: object, raw: bool = False, display_id: object = None, update: bool = False, **_: object
) -> "Handle | None":
    """Show each value. Of a display's updates only the last is shown, as the call ends."""
    for value in values:
        if update:
            _updates[display_id] = value, raw
            continue
        text = _show_bundle(value) if raw else show(value)
        if text is None:
            text = plain(value)
        if text:
            print(text.removesuffix("\n"))
    return Handle(display_id) if display_id and not update else None


class Handle:
    def __init__(self, display_id: object) -> None:
        self.display_id = os.urandom(16).hex() if display_id is True else display_id

    def display(self, value: object, raw: bool = False, **_: object) -> None:
        display(value, raw=raw)

    def update(self, value: object, raw: bool = False, **_: object) -> None:
        display(value, raw=raw, display_id=self.display_id, update=True)


def end_call() -> None:
    for key in list(_updates):
        value, raw = _updates.pop(key)
        try:
            display(value, raw=raw)
        except Exception as error:
            print(f"A display could not be updated: {error!r}", file=sys.stderr)


def show(value: "Any") -> "str | None":
    """Save the value's pictures and files, and give its text, or None if it has only a repr."""
    pictures.watch()
    if pictures.show_value(value) or _show_media(value):
        return ""
    if is_a(value, "pandas.io.formats.style", "Styler"):
        _save_page(value.to_html())
        return plain(value.data)
    # The class is asked, since a class itself or a mock would answer to any of these names.
    if hasattr(type(value), "_ipython_display_") and not hasattr(type(value), "_repr_mimebundle_"):
        value._ipython_display_()
        return ""
    bundle = _bundle_of(value)
    return _show_bundle(bundle) if bundle else None


def _show_media(value: "Any") -> bool:
    if is_a(value, "IPython.lib.display", "Audio") and isinstance(value.data, bytes):
        name = value.filename or ".wav"
        _save("sound", name[name.rfind(".") :], value.data)
        return True
    if is_a(value, "IPython.core.display", "Image", "SVG") and value.filename:
        if places.is_returned(os.path.realpath(value.filename)):
            # A changed file comes back, so it needs no copy.
            os.utime(value.filename)
            return True
    return False


def _bundle_of(value: "Any") -> "Bundle":
    kind = type(value)
    methods = {mime: name for mime, name in _METHODS.items() if hasattr(kind, name)}
    bundle = _call(value, "_repr_mimebundle_", include=None, exclude=None) or {}
    if is_a(value, "IPython.core.display", "Pretty"):
        return {"text/plain": value.data}
    if not methods and not bundle:
        return {}
    text = bundle.get("text/plain") or plain(value)
    telling = not (text.startswith("<") and (" object" in text or " at 0x" in text))
    repeats = _REPEATS if telling and kind.__module__ != "__main__" else ()
    bundle = {mime: data for mime, data in bundle.items() if mime not in (*repeats, "text/plain")}
    for mime, name in methods.items():
        if mime not in repeats and mime not in bundle and (data := _call(value, name)) is not None:
            bundle[mime] = data
    if bundle.keys().isdisjoint((*_FILES, *_METHODS)):
        return {"text/plain": text}
    return {**bundle, "text/plain": text} if telling else bundle


def _call(value: object, method: str, **arguments: object) -> "Any":
    """Give a representation without its metadata. One that fails leaves the others."""
    try:
        data = getattr(value, method)(**arguments) if hasattr(type(value), method) else None
    except NotImplementedError:
        return None
    except Exception as error:
        where = f"{type(value).__name__}.{method}"
        print(f"{where} failed: {type(error).__name__}: {error}", file=sys.stderr)
        return None
    return data[0] if isinstance(data, tuple) and len(data) == 2 else data


def _show_bundle(bundle: "Any") -> str:
    for mime, extension in _FILES.items():
        if data := bundle.get(mime):
            if isinstance(data, str):
                is_text = mime == "image/svg+xml"
                data = data.encode() if is_text else stdlib.load("binascii").a2b_base64(data)
            _save("image" if mime.startswith("image/") else "display", extension, data)
            return ""
    page = bundle.get("text/html") or ""
    if len(page) > _MOST_HTML:
        _save_page(page)
        return str(bundle.get("text/markdown") or bundle.get("text/plain") or "")
    for mime in "text/markdown", "text/html", "text/latex":
        if mime in bundle:
            return str(bundle[mime])
    if "application/json" in bundle:
        dumps = stdlib.load("json").dumps
        return str(dumps(bundle["application/json"], ensure_ascii=False, default=str))
    if bundle and "text/plain" not in bundle:
        print("Nothing here can show", ", ".join(bundle), file=sys.stderr)
    return str(bundle.get("text/plain", ""))


def _save_page(html: str) -> None:
    # The mark tells a browser the encoding, which a fragment does not name.
    _save("display", ".html", html.encode("utf-8-sig", "replace"))


def _save(stem: str, extension: str, data: bytes) -> None:
    with open(reply.new_path(stem, extension), "wb") as file:
        file.write(data)


def plain(value: object) -> str:
    """Give the repr, in which a table keeps its middle columns."""
    if not is_a(value, "pandas", "DataFrame", "Series"):
        return repr(value)
    pandas = sys.modules["pandas"]
    # Without a terminal pandas assumes 80 characters.
    wide = {"display.max_columns": 50, "display.width": 250}
    config = sys.modules["pandas._config.config"]
    options: list[object] = []
    for name, width in wide.items():
        if pandas.get_option(name) == config.get_default_val(name):
            options += name, width
    if not options:
        return repr(value)
    with pandas.option_context(*options):
        return repr(value)
