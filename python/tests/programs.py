"""Programs that a test can watch from outside."""

import itertools
import os
import select
import subprocess
import sys

PATIENCE_SECONDS = 60
_numbers = itertools.count()


class Held:
    """A Python program that holds a FIFO open, and runs until it is released or stopped."""

    def __init__(self, folder):
        self.fifo, self.gate = folder / f"fifo{next(_numbers)}", folder / f"gate{next(_numbers)}"
        os.mkfifo(self.fifo)
        self.fifo.chmod(0o666)
        self.reader = os.open(self.fifo, os.O_RDONLY | os.O_NONBLOCK)
        self.code = (
            "import os, time\n"
            f"with open({str(self.fifo)!r}, 'wb', 0) as fifo:\n"
            "    fifo.write(b'x')\n"
            "    print('begun')\n"
            f"    while not os.path.exists({str(self.gate)!r}): time.sleep(0.01)\n"
            "print('released')"
        )
        # Far longer than a test waits, so that only a stop can end it.
        self.options = {"timeout_ms": 300_000}
        self.request = {"language": "python", "code": self.code, **self.options}

    def _read(self, seconds):
        return os.read(self.reader, 1) if select.select([self.reader], [], [], seconds)[0] else None

    def await_start(self):
        assert self._read(PATIENCE_SECONDS) == b"x"

    def await_end(self):
        """It also fails if the program started a second time."""
        assert self._read(PATIENCE_SECONDS) == b""

    def is_running(self):
        return self._read(0) is None

    def release(self):
        self.gate.touch()


def start_python(pit, code, *args):
    """A process of its own that has joined the server as `pit`."""
    prelude = "import os, sys, sandpit\npit = sandpit.Sandpit(sys.argv[1], os.environ['TOKEN'])\n"
    return subprocess.Popen(
        [sys.executable, "-W", "error::ResourceWarning", "-c", prelude + code, pit.url, *args],
        env={**os.environ, "TOKEN": pit.token},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
