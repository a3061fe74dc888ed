"""Has Altair's charts come back as files. vl-convert draws them, with no browser."""

import io
import os
import sys

from . import charts, fonts, reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Altair has loaded re. The keys are sorted, so only the format and the name come before the URL.
_URL_DATA = sys.modules["re"].compile(
    r'"data": \{("format": \{.{,500}?\}, )?("name": "[^"]*", )?"url": '
)
_MISSING = "vl-convert-python is not installed; add it to dependencies."

_registered: set[str] = set()


def patch(altair: "Any") -> None:
    base = altair.TopLevelMixin
    save = base.save

    def render(chart: "Any", file: "Any", format: str, **options: object) -> "Any":
        save(chart, file, format, **options)
        return file.getvalue()

    def page(chart: "Any") -> str:
        if _converter():
            return str(render(chart, io.StringIO(), "html", inline=True))
        reply.say(f"An Altair page loads its scripts from the network: {_MISSING}")
        return str(render(chart, io.StringIO(), "html"))

    def picture(chart: "Any", json: str) -> bytes:
        if not _converter():
            raise charts.NoPicture(_MISSING)
        _add_font(json)
        if _URL_DATA.search(json):
            reply.say(
                "An Altair chart names its data by URL, and is empty wherever that cannot be "
                "fetched. Give it a data frame to put the data in the chart."
            )
        return bytes(render(chart, io.BytesIO(), "png", scale_factor=1.5))

    def to_json(chart: "Any") -> str:
        # As Altair's own save does, so that the data is in it whatever its size.
        with altair.data_transformers.enable("default", max_rows=None):
            return str(chart.to_json(validate=False, indent=None))

    def as_it_is(chart: "Any", json: str) -> charts.Chart:
        return charts.Chart(json, lambda: page(chart), lambda: picture(chart, json))

    def show(chart: "Any", *_: object, **__: object) -> None:
        as_it_is(chart, to_json(chart)).show()

    def save_and_note(
        chart: "Any", fp: object, format: "str | None" = None, *args: object, **options: object
    ) -> None:
        kind = format or str(fp).rpartition(".")[2]
        json = to_json(chart)
        if kind == "html" and "inline" not in options and _converter():
            options["inline"] = True
        elif kind in ("png", "svg", "pdf") and _converter():
            _add_font(json)
        save(chart, fp, format, *args, **options)
        as_it_is(chart, json).note_saved(fp)

    base.save = charts.wraps(save)(save_and_note)
    base.show = base.display = show


def _converter() -> "Any":
    try:
        return __import__("vl_convert")
    except ImportError:
        return None


def _add_font(json: str) -> None:
    """vl-convert finds the host's fonts itself, but not those of a package."""
    for path in fonts.for_chart(json):
        if (copy := fonts.for_old_readers(path)) != path and copy not in _registered:
            _converter().register_font_directory(os.path.dirname(copy))
            _registered.add(copy)
