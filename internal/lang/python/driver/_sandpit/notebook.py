"""Makes Python of a source that has a notebook's commands and magics, and readies them."""

import builtins
import os

from . import escapes, magics, places, stdlib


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
    if in_session:
        installs = rewritten.installs.items()
        rewritten.installs = {line: named for line, named in installs if not _replaces(line, named)}
    magics.install(rewritten.installs)
    return rewritten


def _replaces(command: str, requirements: list[str]) -> bool:
    """Say whether it may change a version that the session has, which only pip itself can do."""
    re = stdlib.load("re")
    upgrades = re.search(r" (-q*U|--upgrade)", command)
    for requirement in requirements:
        name = re.match(r"[\w.-]+", requirement)[0]
        if upgrades or re.search("[<>=]", requirement):
            folder = re.escape(re.sub(r"[-.]+", "_", name)) + r"-.*\.dist-info"
            if any(re.fullmatch(folder, entry, re.IGNORECASE) for entry in _installed()):
                return True
    return False


def _installed() -> list[str]:
    return os.listdir(places.PACKAGES) if os.path.isdir(places.PACKAGES) else []


def _is_indented(text: str) -> bool:
    return text.lstrip("\n").startswith((" ", "\t"))


def serve_exported() -> None:
    """Define get_ipython, through which a notebook that was saved as a script calls its magics."""
    magics.install({})
    vars(builtins)["get_ipython"] = magics.Notebook
