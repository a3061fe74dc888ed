"""Waits for the work that a cell started: threads, processes, executors' jobs and tasks.

Only what the program's own code starts counts. A library keeps idle workers, which it
stops by itself when a script ends.
"""

import _thread
import sys
import time

from . import eventloop, listening, patches, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_MOST_SECONDS = 3.0
_MAIN_THREAD = _thread.get_ident()

# The threads, processes and futures of the current cell. None between cells.
_started: "set[Any] | None" = None


def watch() -> None:
    for module, kind, method in (
        ("threading", "Thread", "start"),
        ("multiprocessing.process", "BaseProcess", "start"),
        ("concurrent.futures.thread", "ThreadPoolExecutor", "submit"),
        ("concurrent.futures.process", "ProcessPoolExecutor", "submit"),
    ):
        patches.after_import(module, _recorder(kind, method))


def _recorder(name: str, method: str) -> "Callable[[Any], None]":
    def patch(module: "Any") -> None:
        kind = getattr(module, name, None)  # The program may have a module of that name.
        plain = getattr(kind, method, None)
        if plain is None:
            return

        def record(owner: "Any", /, *args: object, **options: object) -> "Any":
            future, started = plain(owner, *args, **options), _started
            if started is not None and _is_cells(sys._getframe().f_back, started):
                if future is not None:
                    started.add(future)
                    future.add_done_callback(started.discard)
                elif not owner.daemon:
                    started.add(owner)
            return future

        record.__name__, record.__doc__ = method, plain.__doc__
        setattr(kind, method, record)

    return patch


def _is_cells(frame: "FrameType | None", started: "set[Any]") -> bool:
    """Say whether the cell's code, or that of a thread that it started, is calling."""
    if _thread.get_ident() != _MAIN_THREAD:
        if sys.modules["threading"].current_thread() not in started:
            return False
    # An executor's map submits for its caller.
    while frame and frame.f_globals.get("__name__") == "concurrent.futures._base":
        frame = frame.f_back
    return frame is not None and places.is_programs(frame.f_code.co_filename)


def begin() -> None:
    global _started
    _started = set()


def wait(latest: float) -> bool:
    """Wait, but not past that time of the monotonic clock. Say whether work goes on."""
    global _started
    started, tasks = set() if _started is None else _started, eventloop.Scheduled()
    deadline, step = min(time.monotonic() + _MOST_SECONDS, latest), 0.0005
    try:
        while tasks.is_working() or _is_any_working(started):
            if time.monotonic() >= deadline:
                return True
            eventloop.pause(step)
            step = min(step * 2, 0.02)
        return False
    finally:
        _started = None


def _is_any_working(started: "set[Any]") -> bool:
    works = started.copy()
    # One that has just ended may have started another.
    return any(map(_is_working, works)) or not started <= works


def _is_working(work: "Any") -> bool:
    if hasattr(work, "add_done_callback"):
        return True  # A future leaves the set when it is done.
    try:
        if not work.is_alive():
            return False
    except ValueError:
        return False  # The program has closed the process.
    if hasattr(type(work), "pid"):
        return not listening.in_process(work.pid)
    return not listening.in_thread(work.ident)
