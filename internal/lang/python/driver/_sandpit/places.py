"""Tells the program's own files from the interpreter's, the packages' and the driver's."""

import os
import sys

from . import STANDARD_PATH

# The working folder, wherever the program has moved since. serve sets it.
workspace = ""
# The other folders whose files the caller gets back, such as /mnt/data.
outputs: list[str] = []

# The host shows packages by pointing this link at them. It is on sys.path from the start.
PACKAGES = os.path.join(sys.prefix, "site-packages")

_OTHERS = (*STANDARD_PATH, sys.prefix + os.sep, os.path.dirname(__file__))


def import_from_current_folder() -> None:
    """Look there as a notebook does: after the standard library, and before any package."""
    if "" not in sys.path:
        sites = (at for at, folder in enumerate(sys.path) if str(folder).endswith("-packages"))
        sys.path.insert(next(sites, len(sys.path)), "")


def is_programs(file: str) -> bool:
    return not file.startswith(_OTHERS) and "/site-packages/" not in file


def is_returned(path: str) -> bool:
    """Say whether the caller gets back the file at an absolute path."""
    return any(path.startswith(folder + os.sep) for folder in (workspace, *outputs))
