"""Finds the sandpit binary that was installed with this package."""

import os
import sys
from pathlib import Path

from .errors import ServerStartError

NAME = "sandpit.exe" if sys.platform == "win32" else "sandpit"


def find_binary() -> str:
    """The path of the wheel's own binary, or SANDPIT_BIN. One on PATH may be of another version."""
    if override := os.environ.get("SANDPIT_BIN"):
        return os.path.abspath(override)
    # This import is slow, and a client that joins a server never needs it.
    from importlib.metadata import distributions

    # The install's record lies beside the package, unless the install is editable.
    folders = [str(Path(__file__).parent.parent), *sys.path]
    for install in distributions(name="sandpit", path=folders):
        recorded = [str(file) for file in install.files or [] if file.name == NAME]
        # After `pip install --target` the binary is in bin, and not where the record says.
        for file in (f"bin/{NAME}", *recorded):
            path = os.path.abspath(str(install.locate_file(file)))
            if os.path.isfile(path):
                return path
        break
    raise ServerStartError(
        "this install of the sandpit package has no binary; install it again from a wheel or with "
        "`pip install ./python` in a clone, or set SANDPIT_BIN to a binary's path"
    )
