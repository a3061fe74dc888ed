"""Does ahead of time, while no request waits, what would delay the first one."""

import gc
import os
import sys

from . import channel, output, recursion, shutdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# How much longer a driver waits before load_driver, which takes about as long.
_IDLE_SECONDS = 0.025


def load_driver() -> None:
    """Load the modules that a run may need. A fork server does so before it forks."""
    from . import convert, expression, failure, font_need, handler, libc, packages  # noqa: F401

    try:
        libc.flush()
    except ImportError:
        pass  # Runs then end through the interpreter's own exit.


def warm(run: "Callable[[channel.Message], int]") -> None:
    rehearse(run)
    if "_sandpit.handler" not in sys.modules and not channel.has_input(_IDLE_SECONDS):
        load_driver()
        from . import preimport

        preimport.load(lambda: channel.has_input(0))
        rehearse(run)


def rehearse(run: "Callable[[channel.Message], int]") -> None:
    """Run a sample. A first run builds tables, and in a fork copies the pages that it writes."""
    path = os.fsencode(os.path.join(os.path.dirname(__file__), "sample.py"))
    message = b"run echo:1 main:%d\n1%b" % (len(path), path)
    kept = channel.connected, sys.argv, sys.modules["__main__"]
    gc.freeze()
    channel.connected = False
    try:
        run(channel.decode(lambda: message))
        shutdown.end_outputs()
        output.flush()
        shutdown.release()
    except ImportError:
        pass  # As in load_driver.
    finally:
        channel.connected, sys.argv, sys.modules["__main__"] = kept
        recursion.forget_start()
