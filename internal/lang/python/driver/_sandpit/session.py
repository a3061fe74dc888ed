"""Runs cell after cell in one namespace."""

import builtins
import os
import sys
import time

from . import (
    FUTURES,
    background,
    channel,
    eventloop,
    failure,
    handler,
    output,
    packages,
    places,
    program,
    shutdown,
    stdlib,
)
from .streams import Streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_signal = stdlib.load("_signal")


class Session:
    def __init__(self) -> None:
        self._names = program.new_main(os.path.join(places.workspace, "main.py"))
        self._cells = 0
        self._flags = program.TOP_LEVEL_AWAIT
        self._last_value: object = None
        self._pip_installs = packages.PipInstalls()
        self._streams = Streams()
        # The handler for SIGINT while a cell runs. A cell may set its own.
        self._interrupt: object = _signal.default_int_handler
        _signal.signal(_signal.SIGINT, _ignore)
        places.import_from_current_folder()
        eventloop.watch()
        background.watch()

    def serve(self, request: channel.Message) -> "NoReturn":
        while True:
            code, busy = self._run(request)
            if not channel.connected:
                sys.exit(code)  # A child that the cell forked has run to its end.
            shutdown.end_outputs()
            output.flush()
            channel.send("done", code=b"%d" % code, busy=b"1" if busy else b"")
            eventloop.idle()
            request = channel.receive()

    def _run(self, request: channel.Message) -> tuple[int, bool]:
        """Give the cell's exit code, and whether work that it started goes on."""
        try:
            cell = self._prepare(request)
        except packages.Aborted:
            return 1, False
        except BaseException as caught:
            error: BaseException | None = caught
            cell = None
        if cell is None:
            return self._report(error, started=False), False
        latest = time.monotonic() + int(request["timeout_ms"]) / 1000 * 0.8
        background.begin()
        error = self._interruptible(lambda: self._evaluate(cell))
        code = self._report(error)
        if isinstance(error, KeyboardInterrupt) or not channel.connected:
            latest = 0
        busy: list[bool] = []
        error = self._interruptible(lambda: busy.append(background.wait(latest)))
        return self._report(error) or code, any(busy)

    def _evaluate(self, cell: program.Program) -> None:
        channel.send("start")
        self._remember(handler.run(cell, self._names, eventloop.wait))

    def _interruptible(self, action: "Callable[[], object]") -> "BaseException | None":
        """Call action with interrupts on, and give what it raised."""
        try:
            try:
                _signal.signal(_signal.SIGINT, self._interrupt)
                action()
            finally:
                self._interrupt = _signal.signal(_signal.SIGINT, _ignore)
            return None
        except BaseException as caught:
            error = caught
        if self._interrupt is _ignore or self._interrupt is None:
            self._interrupt = _signal.default_int_handler
        _signal.signal(_signal.SIGINT, _ignore)
        return error

    def _report(self, error: "BaseException | None", started: bool = True) -> int:
        return 0 if error is None else failure.report(error, started, failure.print_cached)

    def _remember(self, value: object) -> None:
        """Keep the last three values as _, __ and ___, which the program's own names hide."""
        names = vars(builtins)
        # gettext.install puts its function there too.
        if value is not None and names.get("_") is self._last_value:
            names.update(_=value, __=names.get("_", ""), ___=names.get("__", ""))
            self._last_value = value

    def _prepare(self, request: channel.Message) -> program.Program:
        self._cells += 1
        name = f"<cell {self._cells}>"
        main = os.fsdecode(request["main"])
        sys.argv = [main, *channel.items(request, "args")]
        self._streams.renew_output()
        self._streams.open_input(request.get("stdin") or os.devnull)
        _forget_folder_listings()
        packages.refresh()  # A call in Bash may have added some.
        self._pip_installs.refresh()
        self._names["__spec__"] = None
        cell = program.Program(request, os.path.join(places.workspace, main), name, self._flags)
        self._flags |= cell.code.co_flags & FUTURES
        # Every cell is saved at the same path, so tracebacks get the lines from here.
        failure.cache_lines(name, cell.source)
        cell.forget_preimports()
        packages.get_for_cell(cell)
        return cell


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, this is not inherited by what a background thread starts."""


def _forget_folder_listings() -> None:
    """The import system caches them, and a call may have brought new modules or folders."""
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
