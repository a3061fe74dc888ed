"""The command that the package installs."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest

import sandpit
from sandpit._binary import find_binary


@pytest.fixture(autouse=True)
def _no_override(monkeypatch):
    monkeypatch.delenv("SANDPIT_BIN", raising=False)


def module(*args, options=(), **env):
    command = [sys.executable, *options, "-m", "sandpit", *args]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env})


def test_the_command_is_the_binary_itself():
    command = Path(sysconfig.get_path("scripts"), "sandpit")
    assert command.samefile(find_binary())
    assert not command.read_bytes().startswith(b"#!")


def test_the_versions_agree_whatever_is_on_path(tmp_path):
    (tmp_path / "sandpit").write_text("#!/bin/sh\necho another\n")
    (tmp_path / "sandpit").chmod(0o755)
    assert module("--version", PATH=str(tmp_path)).stdout == f"sandpit {version('sandpit')}\n"


def test_the_module_gives_the_programs_output_and_exit_code():
    ended = module("run", "-l", "bash", "-c", "echo $((6 * 7)); exit 3")
    assert (ended.stdout, ended.returncode) == ("42\n", 3)


def test_a_copy_that_was_never_installed_says_so(tmp_path):
    shutil.copytree(Path(sandpit.__file__).parent, tmp_path / "sandpit")
    ended = module("--version", options=["-S"], PYTHONPATH=str(tmp_path))
    assert ended.returncode == 1
    assert ended.stderr.startswith("sandpit: this install of the sandpit package has no binary")
