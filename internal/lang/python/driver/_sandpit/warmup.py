"""Does ahead of time, while no request waits, what would delay the first one."""

import gc
import os
import sys

from . import channel, output, program, shutdown

# A pool in steady use takes its sandboxes sooner, and gains nothing from load_driver.
_IDLE_SECONDS = 0.05


def load_driver() -> None:
    """Load the modules that a run may need. A fork server does so before it forks."""
    from . import convert, expression, failure, font_need, handler, libc, packages  # noqa: F401

    try:
        libc.flush()
    except ImportError:
        pass  # Runs then end through the interpreter's own exit.


def run() -> None:
    _dry_run()
    if "_sandpit.handler" not in sys.modules and not channel.has_input(_IDLE_SECONDS):
        load_driver()
        from . import preimport

        preimport.load(lambda: channel.has_input(0))
        _dry_run()


def _dry_run() -> None:
    """Go through a run's steps, since their first use builds tables and faults pages in."""
    sample = program.Program({"echo": b"1"}, os.devnull, "main.py")
    sample.forget_preimports()
    sample.may_need_packages()
    sample.needs_loop()
    shutdown.end_outputs()
    tree = program.parse(b"import os\nx = [1]\nstr(f'{x[0] + 1}')", "main.py")
    exec(compile(tree, "main.py", "exec"), {})
    gc.freeze()
    shutdown.flush_files()
    channel.items(channel.decode(lambda: b"run args:2\na\0"), "args")
    output.flush()
    gc.collect()
    if "_sandpit.libc" in sys.modules:
        sys.modules["_sandpit.libc"].flush()
