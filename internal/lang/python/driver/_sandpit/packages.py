"""Asks the host for the packages that a program needs, and makes them importable."""

import os
import sys

from . import STANDARD_PATH, channel, frontend, imports, pictures, places
from .places import PACKAGES
from .program import Program

_PLOT_METHODS = b".plot(", b".plot.", b".hist(", b".boxplot(", b"scatter_matrix"
# The code of a session's cells that has not been searched for labels.
_earlier: list[object] = []


class Aborted(Exception):
    """The host has called off a session's cell before it started."""


def _target() -> str:
    return os.readlink(PACKAGES) if os.path.islink(PACKAGES) else ""


def _path_files() -> set[str]:
    names = os.listdir(PACKAGES) if os.path.isdir(PACKAGES) else []
    return {name for name in names if name.endswith(".pth") and not name.startswith(".")}


# What the interpreter has already taken up.
_known_target = _target()
_known_path_files = _path_files()
_known_variables: dict[str, str] = {}


def _set_variables(variables: list[str]) -> None:
    """The same value again must not undo what a cell did to a variable."""
    for name, value in dict(entry.split("=", 1) for entry in variables).items():
        if _known_variables.get(name) != value:
            os.environ[name] = _known_variables[name] = value


def get(program: Program) -> None:
    modules = imports.infer(program, PACKAGES)
    script = imports.script_block(program.source)
    installs = program.rewritten.installs.values() if program.rewritten else ()
    named = [package for packages in installs for package in packages]
    optional = _fonts_for(program, modules)
    if modules or script or named or optional or "ask" in program.request:
        lists = {"modules": modules, "dependencies": named, "optional": optional}
        channel.send("imports", script=script, **{name: _list(lists[name]) for name in lists})
        answer = channel.receive()
        if "abort" in answer:
            raise Aborted
        _set_variables(channel.items(answer, "env"))
        refresh()
        if optional:
            from . import fonts

            fonts.was_requested = True
    places.outputs = channel.items(program.request, "outputs")
    pictures.watch()
    frontend.watch()


def get_for_cell(cell: Program) -> None:
    """Even a cell with no import may give a chart its labels."""
    if cell.may_need_packages() or (_may_draw(cell, []) and _fonts_for(cell, [])):
        get(cell)
    _earlier.extend((cell.code, cell.last))


def _may_draw(program: Program, modules: list[str]) -> bool:
    def uses(*names: str) -> bool:
        return any(n in sys.modules or n.encode() in program.source or n in tops for n in names)

    tops = {name.partition(".")[0] for name in modules}
    if uses("matplotlib", "seaborn", "pylab", "plotly", "altair"):
        return True
    return any(word in program.source for word in _PLOT_METHODS) and uses("pandas", "polars")


def _fonts_for(program: Program, modules: list[str]) -> list[str]:
    if not _may_draw(program, modules):
        return []
    from . import font_need, fonts

    codes = program.code, program.last, *_earlier
    _earlier.clear()
    return [fonts.PACKAGE] if font_need.is_needed(program, codes) else []


def _list(items: list[str]) -> bytes:
    return "".join(item + "\0" for item in items).encode()


def refresh() -> None:
    """Do for new packages what Python does as it starts."""
    global _known_target
    target = _target()
    if target == _known_target:
        return
    _known_target = target
    for folder in list(sys.path_importer_cache):
        if folder.startswith(PACKAGES):
            del sys.path_importer_cache[folder]
    for name in sorted(_path_files() - _known_path_files):
        _known_path_files.add(name)
        sys.modules["site"].addpackage(PACKAGES, name, None)


class PipInstalls:
    """Follows the folder that pip fills, which a session's other calls may do at any time."""

    def __init__(self) -> None:
        folders = (f for f in STANDARD_PATH if os.path.isfile(os.path.join(f, "sandpit.pth")))
        self._folder = next(folders, "")
        self._known = self._list()

    def _list(self) -> "dict[str, int]":
        """Give when each entry was last changed."""
        try:
            return {entry.name: entry.stat().st_ctime_ns for entry in os.scandir(self._folder)}
        except OSError:
            return {}

    def refresh(self) -> None:
        known, self._known = self._known, self._list()
        changed = sorted(name for name, _ in self._known.items() - known.items())
        if not changed:
            return
        # This also has namespace packages look for new parts.
        sys.modules["_frozen_importlib_external"].PathFinder.invalidate_caches()
        before = list(sys.path)
        for name in changed:
            if name.endswith(".pth") and not name.startswith(".") and name != "sandpit.pth":
                sys.modules["site"].addpackage(self._folder, name, None)
        if PACKAGES in sys.path:
            # An editable install comes before the run's packages, as in a new interpreter.
            added = [folder for folder in sys.path if folder not in before]
            sys.path[:] = [folder for folder in sys.path if folder in before]
            at = sys.path.index(PACKAGES)
            sys.path[at:at] = added
