"""Runs cell after cell in one namespace."""

import io
import os
import sys

from . import channel, failure, handler, output, packages, pictures, program, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any, NoReturn

_signal = stdlib.load("_signal")
_TOP_LEVEL_AWAIT = 0x2000


class Session:
    def __init__(self) -> None:
        self._workspace = sys.path[0]
        self._names = program.new_main(os.path.join(self._workspace, "main.py"))
        self._cells = 0
        self._pip_installs = packages.PipInstalls()
        self._loop: Any = None
        # The handler for SIGINT while a cell runs. A cell may set its own.
        self._interrupt: object = _signal.default_int_handler
        _signal.signal(_signal.SIGINT, _ignore)

    def serve(self, request: channel.Message) -> "NoReturn":
        while True:
            code = self._run(request)
            if not channel.connected:
                sys.exit(code)  # A child that the cell forked has run to its end.
            pictures.end_call()
            output.flush()
            channel.send("done", code=b"%d" % code)
            self._idle()
            request = channel.receive()

    def _run(self, request: channel.Message) -> int:
        started = False
        try:
            cell = self._prepare(request)
            try:
                _signal.signal(_signal.SIGINT, self._interrupt)
                started = True
                channel.send("start")
                handler.run(cell, self._names, self._wait)
            finally:
                self._interrupt = _signal.signal(_signal.SIGINT, _ignore)
            return 0
        except packages.Aborted:
            return 1
        except BaseException as caught:
            error = caught
        if self._interrupt is _ignore or self._interrupt is None:
            self._interrupt = _signal.default_int_handler
        _signal.signal(_signal.SIGINT, _ignore)
        return failure.report(error, started, _print_exception)

    def _prepare(self, request: channel.Message) -> program.Program:
        self._cells += 1
        name = f"<cell {self._cells}>"
        main = os.fsdecode(request["main"])
        sys.argv = [main, *channel.items(request, "args")]
        _reopen_output()
        _open_stdin(request.get("stdin") or os.devnull)
        _forget_folder_listings()
        packages.refresh()  # A call in Bash may have added some.
        self._pip_installs.refresh()
        path = os.path.join(self._workspace, main)
        cell = program.Program(request, path, name, _TOP_LEVEL_AWAIT)
        # Every cell is saved at the same path, so tracebacks get the lines from here.
        lines = [line.decode(errors="replace") + "\n" for line in cell.source.splitlines()]
        stdlib.load("linecache").cache[name] = len(cell.source), None, lines, name
        cell.forget_preimports()
        if cell.may_need_packages():
            packages.get(cell)
        return cell

    def _wait(self, coroutine: "Coroutine[Any, Any, object]") -> object:
        """Await on one loop, so that tasks and connections outlive their cell."""
        asyncio = stdlib.asyncio()
        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(coroutine)
        try:
            return self._loop.run_until_complete(task)
        finally:
            task.cancel()

    def _idle(self) -> None:
        """Keep the loop's tasks and servers going until the next call."""
        loop = self._loop
        if loop is None or loop.is_closed() or loop.is_running():
            return
        loop.add_reader(channel.INPUT, loop.stop)
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            pass  # A task's exit ends the task, not the session.
        if not loop.is_closed():
            loop.remove_reader(channel.INPUT)


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, this is not inherited by what a background thread starts."""


def _forget_folder_listings() -> None:
    """The import system caches them, and a call may have brought new modules or folders."""
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()


def _reopen_output() -> None:
    """Replace the streams that an earlier cell closed, as dropping a wrapper around one does."""
    for descriptor, name, errors in (1, "stdout", "strict"), (2, "stderr", "backslashreplace"):
        stream = getattr(sys, name, None)
        try:
            closed = getattr(stream, "closed", stream is None)
        except ValueError:
            closed = True  # Its buffer was detached.
        if closed:
            raw = io.FileIO(descriptor, "w", closefd=False)
            stream = io.TextIOWrapper(raw, "utf-8", errors, write_through=True)
            vars(sys).update({name: stream, f"__{name}__": stream})
            if descriptor == 1:
                output.install()


def _open_stdin(path: "bytes | str") -> None:
    descriptor = os.open(path, os.O_RDONLY)
    if descriptor:
        os.dup2(descriptor, 0)
        os.close(descriptor)
    os.set_inheritable(0, True)
    stream = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)
    vars(sys).update(stdin=stream, __stdin__=stream)


def _print_exception(*exception: object) -> None:
    # Before 3.13 the interpreter's own printer finds lines only in real files.
    traceback = stdlib.load("traceback")
    stdlib.unshadowed(lambda: traceback.print_exception(*exception))
