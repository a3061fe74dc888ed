"""Tells the program's own files from the interpreter's, the packages' and the driver's."""

import os
import sys

from . import STANDARD_PATH

# The working folder, wherever the program has moved since. serve sets it.
workspace = ""

_OTHERS = (*STANDARD_PATH, sys.prefix + os.sep, os.path.dirname(__file__))


def is_programs(file: str) -> bool:
    return not file.startswith(_OTHERS) and "/site-packages/" not in file
