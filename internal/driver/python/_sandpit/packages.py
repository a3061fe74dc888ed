"""Asks the host for the packages that a program needs, and makes them importable."""

import os
import sys

from . import channel, imports, pictures
from .program import Program

# The folders that the host has given so far.
_folders: list[str] = []


def get(program: Program) -> None:
    request = program.request
    apply(channel.items(request, "env"))
    modules = imports.infer(program, _folders)
    script = imports.script_block(program.source)
    if modules or script or "ask" in request:
        listed = "".join(name + "\0" for name in modules)
        channel.send("imports", modules=listed.encode(), script=script)
        answer = channel.receive()
        if "abort" in answer:
            raise channel.Aborted
        apply(channel.items(answer, "env"))
    pictures.watch(os.path.dirname(program.path))


def apply(env: list[str]) -> None:
    for entry in env:
        name, _, value = entry.partition("=")
        os.environ[name] = value
        if name == "PYTHONPATH":
            for folder in reversed(value.split(os.pathsep)):
                if folder and folder not in _folders:
                    _add(folder)


def _add(folder: str) -> None:
    _folders.append(folder)
    if folder in sys.path:
        return
    sys.path.insert(1, folder)
    if os.path.isdir(folder) and any(name.endswith(".pth") for name in os.listdir(folder)):
        sys.modules["site"].addsitedir(folder)
