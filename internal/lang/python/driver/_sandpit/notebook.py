"""Makes Python of a source that has a notebook's commands and magics, and readies them."""

import builtins

from . import escapes, magics, stdlib


def rewrite(source: bytes, in_session: bool) -> "escapes.Rewritten | None":
    """Give None for a source that has none."""
    try:
        text = source.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None
    # IPython takes a cell that is indented as a whole.
    dedented = stdlib.load("textwrap").dedent(text) if in_session and _is_indented(text) else text
    rewritten = escapes.Rewritten(dedented)
    if not rewritten.changed and dedented == text:
        return None
    magics.install(rewritten.installs)
    return rewritten


def _is_indented(text: str) -> bool:
    return text.lstrip("\n").startswith((" ", "\t"))


def serve_exported() -> None:
    """Define get_ipython, through which a notebook that was saved as a script calls its magics."""
    magics.install({})
    vars(builtins)["get_ipython"] = magics.Notebook
