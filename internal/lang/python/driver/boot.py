"""Starts the Python driver. Its folder is sys.path[0] until a request comes."""

import sys

# A request's -I or -P leaves it out.
if sys.flags.isolated or getattr(sys.flags, "safe_path", False):
    sys.path.insert(0, __file__.rpartition("/")[0])

from _sandpit import serve

serve.serve()
