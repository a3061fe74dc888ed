"""Has Plotly's figures come back as files. Plotly loads each of these modules on first use."""

import os
import sys

from . import charts, patches, plotly_images

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PAGE_OPTIONS = "config", "auto_play", "post_script", "animation_opts"
_PICTURE_OPTIONS = "width", "height", "scale"


def patch() -> None:
    patches.after_import("plotly.io._renderers", _patch_show)
    patches.after_import("plotly.io._html", _patch_pages)
    patches.after_import("plotly.io._kaleido", _patch_images)
    patches.after_import("plotly.offline.offline", _patch_offline)


def _to_dict(figure: object, validate: bool) -> "Any":
    __import__("plotly.io._utils")
    return sys.modules["plotly.io._utils"].validate_coerce_fig_to_dict(figure, validate)


def _chart(figure: "Any", options: "dict[str, Any]") -> charts.Chart:
    io = __import__("plotly.io").io

    def chosen(names: "tuple[str, ...]") -> "dict[str, Any]":
        return {name: options[name] for name in names if name in options}

    return charts.Chart(
        io.to_json(figure, validate=False),
        lambda: io.to_html(figure, include_plotlyjs=True, validate=False, **chosen(_PAGE_OPTIONS)),
        lambda: plotly_images.draw(figure, "png", **chosen(_PICTURE_OPTIONS)),
    )


def _show(fig: object, renderer: object = None, validate: bool = True, **options: object) -> None:
    _chart(_to_dict(fig, validate), options).show()


def _patch_show(module: "Any") -> None:
    module.show = charts.wraps(module.show)(_show)


def _patch_pages(module: "Any") -> None:
    write = module.write_html

    def write_html(fig: object, file: object, *args: object, **options: object) -> None:
        # There is no window to open it in.
        options.pop("auto_open", None)
        write(fig, file, *args, **options)
        _chart(_to_dict(fig, False), {}).note_saved(file)

    module.write_html = charts.wraps(write)(write_html)


def _patch_offline(module: "Any") -> None:
    """These two refuse to work without IPython."""

    def iplot(figure_or_data: object, *_: object, **options: "Any") -> None:
        validate = options.pop("validate", True)
        figure = module.tools.return_figure_from_figure_or_data(figure_or_data, validate)
        _show(figure, None, validate, **options)

    module.iplot = iplot
    module.init_notebook_mode = lambda connected=False: None


def _to_image(
    fig: object,
    format: "str | None" = None,
    width: object = None,
    height: object = None,
    scale: object = None,
    validate: bool = True,
    engine: object = None,
) -> bytes:
    figure = _to_dict(fig, validate)
    try:
        return plotly_images.draw(figure, format, width, height, scale)
    except charts.NoPicture as error:
        reason = str(error)
    _chart(figure, {}).save_page()
    raise RuntimeError(f"only HTML was saved: {reason}")


def _write_image(
    fig: object,
    file: "Any",
    format: "str | None" = None,
    scale: object = None,
    width: object = None,
    height: object = None,
    validate: bool = True,
    engine: object = None,
) -> None:
    figure = _to_dict(fig, validate)
    is_path = isinstance(file, (str, os.PathLike))
    if is_path and not (format := format or os.path.splitext(file)[1][1:]):
        raise ValueError(f"Cannot infer the image type from {file!r}; add an extension or a format")
    image = _to_image(figure, format, width, height, scale, False)
    if is_path:
        with open(file, "wb") as opened:
            opened.write(image)
    else:
        file.write(image)
    _chart(figure, {}).note_saved(file)


def _patch_images(module: "Any") -> None:
    plotly_images.plotlys_own = module.to_image
    # Plotly 6 would warn of a Kaleido that the program did not choose.
    module.ENABLE_KALEIDO_V0_DEPRECATION_WARNINGS = False
    module.to_image = charts.wraps(module.to_image)(_to_image)
    module.write_image = charts.wraps(module.write_image)(_write_image)
    if hasattr(module, "write_images"):
        names = "format", "scale", "width", "height", "validate"

        def write_images(fig: object, file: object, *args: object, **options: object) -> None:
            options.update(zip(names, args))
            for each in module.broadcast_args_to_dicts(fig=fig, file=file, **options):
                _write_image(**each)

        module.write_images = charts.wraps(module.write_images)(write_images)
