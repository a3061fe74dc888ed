"""Waits for a request and runs it as `python main.py` would, or as a session."""

import builtins
import gc
import os
import sys

from . import PYTHONPATH, channel, output, places, recursion, shutdown
from .program import Program, new_main

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In a stream of calls the request comes within this, and a warm-up would only take the cores.
_IDLE_SECONDS = 0.025
# The fields that choose a function to call.
_CALLS = {"params", "dialect", "entry", "call"}


def serve() -> None:
    """Serve on descriptors 3 to 5. Nothing of the process's state is read earlier."""
    channel.connect()
    output.install()
    channel.send("ready")
    if not channel.has_input(_IDLE_SECONDS):
        from . import warmup

        warmup.warm(run)
    # What exists by now is none of the program's, so shutdown need not look at it.
    gc.freeze()
    sys.path[0] = places.workspace = os.getcwd()
    request = channel.receive()
    if "graded" not in request:
        vars(builtins)["display"] = display
    # Python looked in these as it started, before the request's files came.
    for folder in PYTHONPATH:
        sys.path_importer_cache.pop(folder, None)
    if "session" in request:
        from . import session

        session.Session().serve(request)
    shutdown.exit(run(request))


def display(*values: object, **options: "Any") -> object:
    """Show values as a notebook does."""
    from .display import display

    return display(*values, **options)


def run(request: channel.Message) -> int:
    """Run the request's program and return its exit code."""
    main = os.fsdecode(request["main"])
    path = os.path.join(sys.path[0], main)
    sys.argv = [main, *channel.items(request, "args")]
    names = new_main(path)
    started = False
    try:
        program = Program(request, path, path)
        program.forget_preimports()
        if "tests" in request:
            from . import stdlib

            stdlib.load("_sandpit.testing.run").testing.run.serve(program, names)
        if program.may_need_packages():
            from . import packages

            packages.get(program)
        channel.send("start")
        started = True
        if program.needs_loop():
            _run_with_loop(program, names)
            return 0
        if not _CALLS.isdisjoint(request):
            from . import handler

            handler.run(program, names)
            return 0
        recursion.start_here()
        exec(program.code, names)
        value = program.last and eval(program.last, names)
        if value is not None or "handler" in names:
            from . import handler

            handler.send_result(program, names, value)
        return 0
    except BaseException as caught:
        error = caught
    if isinstance(error, SystemExit) and type(error.code) is int:
        return error.code & 255
    from . import failure

    return failure.report(error, started)


def _run_with_loop(program: Program, names: "dict[str, object]") -> None:
    from . import background, eventloop, handler

    eventloop.watch()
    try:
        handler.run(program, names, eventloop.wait)
        background.wait(float("inf"))
    finally:
        eventloop.close()
