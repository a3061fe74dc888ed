"""Every server that a test starts gets the tests' cache and tier, and none of the user's policy.

SANDPIT_TEST_CACHE and SANDPIT_TEST_ISOLATION mean what they do for the Go tests.
"""

import os
import tempfile
from pathlib import Path

import pytest

from sandpit._binary import find_binary


@pytest.fixture(scope="session", autouse=True)
def _test_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    (folder / "config.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("SANDPIT_") and not name.startswith(("SANDPIT_TEST", "SANDPIT_BIN")):
                patch.delenv(name)
        patch.setenv("SANDPIT_CONFIG", str(folder / "config.toml"))
        patch.setenv("SANDPIT_CACHE_DIR", os.getenv("SANDPIT_TEST_CACHE") or str(folder / "cache"))
        patch.setenv("SANDPIT_ISOLATION", os.getenv("SANDPIT_TEST_ISOLATION") or "auto")
        yield


@pytest.fixture
def open_folder():
    """Like tmp_path, but within reach of the user that a root server's programs run as."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def binary():
    """The path of the installed package's binary."""
    return find_binary()
