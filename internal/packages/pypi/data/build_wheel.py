"""Builds a wheel from the source archive in the file "archive", as PEP 517 says.

The arguments are a folder of installed build requirements and the requirements that it was made
for. It prints the JSON of build.go's report: further requirements, a wheel in "dist", or a log.
"""

import email
import importlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import traceback
import venv
import zipfile
from pathlib import Path
from typing import Any

SELF = Path(__file__).resolve()
LOG, ANSWER, DIST, VENV = (SELF.with_name(name) for name in ("log", "answer", "dist", "venv"))
LEGACY = {"requires": ["setuptools>=40.8.0"], "build-backend": "setuptools.build_meta:__legacy__"}
LOG_LINES, LOG_BYTES = 40, 8192


def unpack() -> Path:
    archive, folder = SELF.with_name("archive"), SELF.with_name("source")
    if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.infolist():
                path = zipped.extract(member, folder)
                if member.external_attr >> 16 & 0o100:
                    os.chmod(path, 0o755)
    else:
        with tarfile.open(archive) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder)
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def make_environment(site: Path) -> Path:
    """Give the backend, and each Python that it starts, the build requirements and no others."""
    venv.create(VENV, symlinks=os.name != "nt")
    scheme = "nt" if os.name == "nt" else "posix_prefix"
    paths = sysconfig.get_paths(scheme, {"base": str(VENV), "platbase": str(VENV)})
    Path(paths["purelib"], "build.pth").write_text(f"import site; site.addsitedir({str(site)!a})\n")
    commands = Path(paths["scripts"])
    for command in site.glob("bin/*"):
        own = commands / command.name
        if own.exists() or not command.is_file():
            continue
        with command.open("rb") as file:
            start = file.read(1024)
        # The installer made Python scripts start the interpreter outside this environment.
        first = start.partition(b"\n")[0]
        if start.startswith(b"#!/bin/sh\n'''exec'") or (first[:2] == b"#!" and b"python" in first):
            own.write_bytes(b"#!/usr/bin/env python\n" + command.read_bytes())
            own.chmod(0o755)
        else:
            shutil.copy(command, own)
    os.environ["PATH"] = os.pathsep.join([str(commands), os.environ.get("PATH", os.defpath)])
    os.environ["VIRTUAL_ENV"] = str(VENV)
    return commands / "python"


def call_hook(system: "dict[str, Any]", hook: str) -> None:
    """Run in a process of the hook's own, as backends expect."""
    sys.path[:0] = map(os.path.abspath, system.get("backend-path", []))
    module, _, attributes = system["build-backend"].partition(":")
    backend: Any = importlib.import_module(module.strip())
    for attribute in filter(None, attributes.strip().split(".")):
        backend = getattr(backend, attribute)
    answer = (
        backend.build_wheel(str(DIST)) if hook == "build_wheel" else getattr(backend, hook, list)()
    )
    ANSWER.write_text(json.dumps(answer))


def headers(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as zipped:
        names = (name for name in zipped.namelist() if name.count("/") == 1)
        name = next(name for name in names if name.endswith(".dist-info/METADATA"))
        metadata = email.message_from_string(zipped.read(name).decode(errors="replace"))
    keys = "Requires-Python", "Requires-Dist", "Provides-Extra"
    pairs = ((key, value) for key in keys for value in metadata.get_all(key, []))
    return "".join(f"{key}: {' '.join(value.split())}\n" for key, value in pairs)


def build(site: Path, given: "list[str]") -> "dict[str, object]":
    source = unpack()
    system: dict[str, Any] = dict(LEGACY)
    if (source / "pyproject.toml").is_file():
        parser = "tomllib" if sys.version_info >= (3, 11) else "tomli"
        if parser == "tomli" and parser not in given:
            return {"Needs": [parser]}
        sys.path.append(str(site))
        text = (source / "pyproject.toml").read_text("utf-8-sig")
        system.update(importlib.import_module(parser).loads(text).get("build-system", {}))
    needs = [need for need in system["requires"] if need not in given]
    if needs:
        return {"Needs": needs}
    python = make_environment(site)
    DIST.mkdir()

    def call(hook: str) -> Any:
        command = [str(python), "-I", "-u", "-B", str(SELF), "--hook", json.dumps(system), hook]
        with LOG.open("wb") as log:
            subprocess.run(
                command, cwd=source, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True
            )
        return json.loads(ANSWER.read_text())

    needs = [need for need in call("get_requires_for_build_wheel") if need not in given]
    if needs:
        return {"Needs": needs}
    wheel = call("build_wheel")
    return {"Wheel": wheel, "Metadata": headers(DIST / wheel)}


def end_of_log() -> str:
    with LOG.open("rb") as log:
        log.seek(max(0, LOG.stat().st_size - LOG_BYTES))
        return "".join(log.read().decode(errors="replace").splitlines(True)[-LOG_LINES:])


def main() -> None:
    if sys.argv[1] == "--hook":
        system, hook = json.loads(sys.argv[2]), sys.argv[3]
        del sys.argv[1:]
        call_hook(system, hook)
        return
    try:
        report = build(Path(sys.argv[1]), sys.argv[2:])
    except subprocess.CalledProcessError as failure:
        killed = f"The build was ended by signal {-failure.returncode}.\n"
        report = {"Log": end_of_log() + (killed if failure.returncode < 0 else "")}
    except Exception as error:
        report = {"Log": "".join(traceback.format_exception_only(type(error), error))[-LOG_BYTES:]}
    print(json.dumps(report))


if __name__ == "__main__":
    main()
