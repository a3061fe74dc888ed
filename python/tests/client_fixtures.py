"""What the client's tests share: a real server, and a proxy in front of it."""

import os
import tempfile
from pathlib import Path

import pytest
from programs import Held
from proxy import Proxy

from sandpit import Sandpit


@pytest.fixture(scope="session")
def shared():
    """A folder that programs can write to."""
    with tempfile.TemporaryDirectory(prefix="sandpit-test-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture(scope="session")
def pit(shared):
    with Sandpit(mount=f"{shared}:rw") as pit:
        yield pit


@pytest.fixture
def proxy(pit):
    with Proxy(pit.url) as proxy:
        yield proxy


@pytest.fixture
def proxied(pit, proxy):
    with Sandpit(proxy.url, token=pit.token, retries=3) as client:
        yield client


@pytest.fixture
def hold(shared):
    made = []

    def hold():
        made.append(Held(shared))
        return made[-1]

    yield hold
    for held in made:
        held.release()
        os.close(held.reader)
