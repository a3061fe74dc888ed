"""Sandpit's Python driver, in layers. A module imports only those listed after it.

    the process:  serve session streams warmup sample forking shutdown
    its tests:    testing, a package with layers of its own
    the program:  handler entry prelude script_runner packages font_need imports
                  program preimport
    a notebook:   notebook magics timing commands caller escapes frontend
    its work:     background eventloop listening
    its results:  result expression display convert failure
    its pictures: pictures plotly_charts plotly_images kaleido_browser altair_charts charts
                  figures figure_fonts fonts reply
    the base:     output buffering channel libc patches places recursion stdlib

Every start imports the modules that python.go lists, and has their bytecode. They
import only what the interpreter has already loaded. The rest are compiled on first use.
"""

import os
import sys

_VALUE = os.environ.get("PYTHONPATH")
PYTHONPATH = [os.path.abspath(folder) for folder in _VALUE.split(os.pathsep)] if _VALUE else []

# Where the standard library and installed packages are, whatever the workspace later shadows.
STANDARD_PATH = [p for p in sys.path[1:] if p not in PYTHONPATH or p.startswith(sys.base_prefix)]
STANDARD_NAMES: frozenset[str] = getattr(sys, "stdlib_module_names", frozenset())

# The compiler's flags for the __future__ imports that are not yet the rule.
FUTURES = 0x400000 | 0x1000000

# The names by which test code can import the program.
SOLUTION_MODULES = "main", "solution"
