"""Asks the host for the packages that a program needs, and makes them importable."""

import os
import sys

from . import channel, imports, pictures
from .program import Program

# The host shows packages by pointing this link at them. It is on sys.path from the start.
_LINK = os.path.join(sys.prefix, "site-packages")


class Aborted(Exception):
    """The host has called off a session's cell before it started."""


def _target() -> str:
    return os.readlink(_LINK) if os.path.islink(_LINK) else ""


def _path_files() -> set[str]:
    names = os.listdir(_LINK) if os.path.isdir(_LINK) else []
    return {name for name in names if name.endswith(".pth") and not name.startswith(".")}


# What the interpreter has already taken up.
_known_target = _target()
_known_path_files = _path_files()


def get(program: Program) -> None:
    modules = imports.infer(program, _LINK)
    script = imports.script_block(program.source)
    if modules or script or "ask" in program.request:
        listed = "".join(name + "\0" for name in modules)
        channel.send("imports", modules=listed.encode(), script=script)
        if "abort" in channel.receive():
            raise Aborted
        refresh()
    pictures.watch(os.path.dirname(program.path))


def refresh() -> None:
    """Do for new packages what Python does as it starts."""
    global _known_target
    target = _target()
    if target == _known_target:
        return
    _known_target = target
    for folder in list(sys.path_importer_cache):
        if folder.startswith(_LINK):
            del sys.path_importer_cache[folder]
    for name in sorted(_path_files() - _known_path_files):
        _known_path_files.add(name)
        sys.modules["site"].addpackage(_LINK, name, None)
