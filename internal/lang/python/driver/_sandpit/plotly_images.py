"""Draws a Plotly figure with whichever Kaleido is installed.

Kaleido 0.2.1 holds its own browser. Plotly 7 no longer calls it, but it still runs the
plotly.js that it is given. Kaleido 1 needs Chrome on the host.
"""

import os
import sys

from . import fonts, kaleido_browser
from .charts import NoPicture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FIX = "Add kaleido==0.2.1, which has its own, to dependencies"
# Debian's command is a script that fails without settings in /etc, which a sandbox lacks.
_DEBIANS_BROWSER = "/usr/lib/chromium/chromium"

# Plotly's to_image, before it was patched.
plotlys_own: "Any" = None
# The old Kaleido's browser, for each process that has started one.
_scopes: "dict[int, Any]" = {}


def draw(
    figure: object,
    format: "str | None",
    width: object = None,
    height: object = None,
    scale: object = None,
) -> bytes:
    try:
        kaleido = __import__("kaleido")
    except ImportError:
        raise NoPicture(f"Plotly needs a browser to draw a picture. {_FIX}.") from None
    io = __import__("plotly.io._kaleido").io
    has_new_font = _link_fonts(io.to_json(figure, validate=False))
    options = {"format": format, "width": width, "height": height, "scale": scale}
    if hasattr(kaleido, "Kaleido"):
        return _draw_in_hosts_browser(figure, options)
    if format == "pdf" and kaleido_browser.lacks_proc():
        raise NoPicture("Kaleido cannot make a PDF on the landlock tier; use PNG or SVG.")
    scope = _scope(io)
    if has_new_font:
        kaleido_browser.stop(scope)  # A browser lists the fonts as it starts.
    defaults = getattr(io, "defaults", scope)
    for name in options:
        setattr(scope, "default_" + name, getattr(defaults, "default_" + name))
    if (topojson := getattr(defaults, "topojson", None)) != scope.topojson:
        scope.topojson = topojson
    kaleido_browser.start(scope)
    try:
        return bytes(scope.transform(figure, **options))
    except ValueError:
        raise  # The browser has answered, or has ended.
    except BaseException:
        # Its late answer would be taken for that of the next figure.
        kaleido_browser.stop(scope)
        raise


def _link_fonts(json: str) -> bool:
    """Put the fonts that a figure needs where a browser looks, and say whether any is new."""
    folder, is_new = os.path.expanduser("~/.fonts"), False
    for path in fonts.for_chart(json):
        link = os.path.join(folder, os.path.basename(path))
        if sys.platform == "linux" and not os.path.lexists(link):
            os.makedirs(folder, exist_ok=True)
            os.symlink(path, link)
            is_new = True
    return is_new


def _scope(io: "Any") -> "Any":
    if os.getpid() not in _scopes:
        # Before Plotly 7 there is one, whose settings a program may have changed.
        scope = None if _scopes else getattr(io._kaleido, "scope", None)
        if scope is None:
            __import__("kaleido.scopes.plotly")
            script = os.path.join(io.__path__[0], "..", "package_data", "plotly.min.js")
            scope = sys.modules["kaleido.scopes.plotly"].PlotlyScope(os.path.abspath(script))
        _scopes[os.getpid()] = scope
    return _scopes[os.getpid()]


def _draw_in_hosts_browser(figure: object, options: "dict[str, Any]") -> bytes:
    if os.path.exists(_DEBIANS_BROWSER):
        os.environ.setdefault("BROWSER_PATH", _DEBIANS_BROWSER)
    try:
        return bytes(plotlys_own(figure, validate=False, **options))
    except RuntimeError as error:
        kinds = {type(each).__name__ for each in (error, error.__context__)}
        if "ChromeNotFoundError" in kinds:
            problem = "the sandbox has none"
        elif kinds & {"BrowserFailedError", "BrowserDepsError"}:
            problem = "the host's did not start in the sandbox"
        else:
            raise
    raise NoPicture(
        f"Kaleido 1 needs a browser, Chrome or Chromium, and {problem}. "
        f"{_FIX} in its place; a session must start anew."
    )
