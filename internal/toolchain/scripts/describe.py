"""Prints a NUL and then the JSON of python.go's Python. It runs on any Python 3."""

import glob
import importlib.util
import json
import os
import site
import sys
import sysconfig


def executable() -> str:
    """Look behind the virtual environment that an image may have."""
    path = os.path.realpath(sys.executable)
    home = getattr(sys, "_home", None)
    if home and sys.prefix != sys.base_prefix and path.startswith(sys.prefix + "/"):
        return os.path.realpath(os.path.join(home, os.path.basename(path)))
    return path


def pip(library: str) -> str:
    spec = importlib.util.find_spec("pip")
    if spec and spec.origin and os.path.isfile(spec.origin):
        return os.path.dirname(spec.origin)
    wheels = sysconfig.get_config_var("WHEEL_PKG_DIR") or library + "/ensurepip/_bundled"
    return max(glob.glob(glob.escape(wheels) + "/pip-*.whl"), default="")


def main() -> None:
    library = sysconfig.get_path("stdlib")
    name = os.path.basename(library)
    landmarks = glob.glob("/usr/lib*/python3*/os.py") + glob.glob("/usr/local/lib/python3*/os.py")
    sites = site.getsitepackages()
    if site.ENABLE_USER_SITE and "PYTHONUSERBASE" in os.environ:
        sites.insert(0, site.getusersitepackages())
    answer = {
        "Executable": executable(),
        "Version": ".".join(map(str, sys.version_info[:3])),
        "Library": name,
        "Others": sorted({path.split("/")[-2] for path in landmarks} - {name}),
        "Pip": pip(library),
        "Sites": sites,
    }
    print("\0" + json.dumps(answer))


main()
