"""Puts the sandpit binary in a wheel, and its Go source in an sdist.

A release sets these variables:

    GOOS, GOARCH            the wheel's platform, in place of this Python's
    SANDPIT_WHEEL_VERSION   the version, in place of what git says
    SANDPIT_WHEEL_BINARIES  a folder with the binaries, in place of building them
"""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.version import InvalidVersion, Version

HERE = Path(__file__).resolve().parent
# An sdist has the Go module in this folder. In a clone it lies around the package.
SDIST_MODULE = "go"
MODULE = HERE / SDIST_MODULE if (HERE / "PKG-INFO").exists() else HERE.parent
VERSION_SYMBOL = "github.com/sandpit/sandpit/internal/front/version.release"

# A static binary needs no C library, so it suits glibc and musl alike. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    ("linux", "amd64"): "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_12_0_x86_64",
    ("darwin", "arm64"): "macosx_12_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}
GO_ARCHES = {"x86_64": "amd64", "aarch64": "arm64"}


def package_version() -> str:
    """The release, tag or commit, as Python spells versions. An sdist has it in PKG-INFO."""
    version = os.environ.get("SANDPIT_WHEEL_VERSION") or git_version()
    try:
        return str(Version(version))
    except InvalidVersion:
        release, _, rest = version.partition("-")
        return str(Version(f"{release}+{rest}"))


def git_version() -> str:
    # Without this, git would describe whichever repository an unpacked archive lies in.
    if not (MODULE / ".git").exists() or not shutil.which("git"):
        return "0.0.0-dev"
    command = ["git", "describe", "--tags", "--match", "v[0-9]*", "--always"]
    described = subprocess.run(command, cwd=MODULE, capture_output=True, text=True).stdout.strip()
    if described.startswith("v"):
        return described[1:]
    return f"0.0.0-dev+g{described}" if described else "0.0.0-dev"


def go_sources() -> Iterator[Path]:
    """The files that a build of the command may read, on any platform."""
    unused = {"testdata", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache"}
    for pattern in ("go.mod", "go.sum", "*.go", "cmd/**/*", "internal/**/*"):
        for path in sorted(MODULE.glob(pattern)):
            used = unused.isdisjoint(path.relative_to(MODULE).parts)
            if used and path.is_file() and not path.name.endswith("_test.go"):
                yield path


def find_go() -> str:
    """A go command that can build the module, by itself or by fetching a newer one."""
    needed = re.findall(r"(?m)^go (\S+)", (MODULE / "go.mod").read_text(encoding="utf-8"))[0]
    problem = f"Building Sandpit needs Go {needed} or later"
    advice = "Install it from https://go.dev/dl/, or install a Sandpit wheel, which needs no Go."
    go = shutil.which("go")
    if go is None:
        raise SystemExit(f"{problem}, and there is no go on PATH. {advice}")
    answer = subprocess.run([go, "version"], cwd=MODULE, capture_output=True, text=True)
    found = re.search(r"\bgo(\d+(\.\d+)+)", answer.stdout)
    if found is None or Version(found[1]) < Version(needed):
        said = (answer.stdout + answer.stderr).strip()
        raise SystemExit(f"{problem}. {advice} `{go} version` says:\n{said}")
    return go


def build_binaries(folder: Path, system: str, arch: str, version: str) -> None:
    go = find_go()
    targets = {"sandpit.exe" if system == "windows" else "sandpit": system}
    if system != "linux":
        targets[f"sandpit-guest-{arch}"] = "linux"
    for name, goos in targets.items():
        flags = ["-buildvcs=false", f"-ldflags=-s -w -X {VERSION_SYMBOL}={version}"]
        command = [go, "build", *flags, "-o", str(folder / name), "./cmd/sandpit"]
        env = {**os.environ, "CGO_ENABLED": "0", "GOOS": goos, "GOARCH": arch, "GOWORK": "off"}
        if subprocess.run(command, cwd=MODULE, env=env).returncode != 0:
            raise SystemExit(f"Go could not build {name}. Its errors are above.")


class BinaryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if not (MODULE / "go.mod").exists():
            raise SystemExit(f"Sandpit's Go source is not in {MODULE}. Build from a whole clone.")
        if self.target_name == "sdist":
            for path in go_sources():
                name = Path(SDIST_MODULE, path.relative_to(MODULE))
                build_data["force_include"][str(path)] = name.as_posix()
            return

        machine = platform.machine().lower()
        system = os.environ.get("GOOS") or platform.system().lower()
        arch = os.environ.get("GOARCH") or GO_ARCHES.get(machine, machine)
        if (system, arch) not in PLATFORM_TAGS:
            known = ", ".join("/".join(pair) for pair in PLATFORM_TAGS)
            raise SystemExit(f"Sandpit does not run on {system}/{arch}, only on {known}.")
        prebuilt = os.environ.get("SANDPIT_WHEEL_BINARIES")
        folder = Path(prebuilt or self.scratch.name).resolve()
        if not prebuilt:
            build_binaries(folder, system, arch, self.metadata.version)
        # Installers put a wheel's scripts on PATH unchanged, so the command starts no Python.
        build_data["shared_scripts"] = {str(path): path.name for path in folder.iterdir()}
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[system, arch]}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
