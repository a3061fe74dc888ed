"""The event loop of a program's top level: for its awaits, and for the tasks that it schedules.

Code that does not await runs outside the loop, as a script does, so it can start loops of its own.
"""

import _thread
import sys

from . import channel, listening, patches, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any

_MAIN_THREAD = _thread.get_ident()

_loop: "Any" = None
# Until it is used, a program that got it from get_event_loop may run it itself.
_used = False
# The tasks that code outside the loop has scheduled, since they were last taken.
_scheduled: "list[Any]" = []


def watch() -> None:
    patches.after_import("asyncio", _patch)


def _get() -> "Any":
    """Give the loop, which becomes the main thread's current one."""
    global _loop
    asyncio = stdlib.asyncio()
    if not _is_free():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    return _loop


def _is_free() -> bool:
    return _loop is not None and not _loop.is_closed() and not _loop.is_running()


def _patch(asyncio: "Any") -> None:
    if not hasattr(asyncio, "Task"):
        return  # The program has a module of that name.
    plain_run, running_loop = asyncio.run, asyncio.events._get_running_loop
    wraps = sys.modules["functools"].wraps  # asyncio has loaded it.

    def at_top_level() -> bool:
        return running_loop() is None and _thread.get_ident() == _MAIN_THREAD

    def create_task(coroutine: "Any", **options: object) -> "Any":
        if not at_top_level():
            return asyncio.tasks.create_task(coroutine, **options)
        return _note(_get().create_task(coroutine, **options))

    def ensure_future(awaitable: "Any", *, loop: "Any" = None) -> "Any":
        future = asyncio.tasks.ensure_future(awaitable, loop=loop)
        return _note(future) if at_top_level() and future.get_loop() is _loop else future

    def get_running_loop() -> "Any":
        if at_top_level():
            # A library asks in order to learn whether it may run a loop of its own.
            caller = sys._getframe(1).f_code
            if caller.co_name == "<module>" and caller.co_filename.startswith("<cell "):
                return _get()
        return asyncio.events.get_running_loop()

    def run(main: "Any", **options: object) -> object:
        loop = _loop
        # Our loop steps aside for a cell that both awaits and calls run.
        task = asyncio.current_task() if loop and running_loop() is loop else None
        if task:
            asyncio.tasks._leave_task(loop, task)
            asyncio.events._set_running_loop(None)
        try:
            return plain_run(main, **options)
        finally:
            if task:
                asyncio.events._set_running_loop(loop)
                asyncio.tasks._enter_task(loop, task)
                asyncio.set_event_loop(loop)
            elif at_top_level():
                _get()

    for function in create_task, ensure_future, get_running_loop, run:
        setattr(asyncio, function.__name__, wraps(getattr(asyncio, function.__name__))(function))
    if at_top_level():
        global _loop
        _loop = asyncio.new_event_loop()
        asyncio.set_event_loop(_loop)


def _note(task: "Any") -> "Any":
    global _used
    _used = True
    _scheduled.append(task)
    return task


def wait(coroutine: "Coroutine[Any, Any, object]") -> object:
    """Await on the one loop, so that tasks and connections outlive their cell."""
    global _used
    loop, _used = _get(), True
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        task.cancel()


class Scheduled:
    """The tasks that the top level has scheduled so far, and not waited for."""

    def __init__(self) -> None:
        self._tasks, _scheduled[:] = _scheduled[:], []
        self._servers = _servers() if self._tasks else set()

    def is_working(self) -> bool:
        """Once they have started a server, they are not expected to end."""
        for task in self._tasks:
            # This is set while a task has an exception that nothing has asked for.
            if task._log_traceback:
                report = {"message": "A task failed", "exception": task.exception()}
                task.get_loop().call_exception_handler(report)
        self._tasks = [task for task in self._tasks if not task.done()]
        return bool(self._tasks) and _is_free() and _servers() <= self._servers


def _servers() -> set[int]:
    return listening.in_selector(getattr(_loop, "_selector", None))


def pause(seconds: float) -> None:
    """Sleep, while the loop's tasks go on."""
    if _has_work():
        timer = _loop.call_later(seconds, _loop.stop)
        try:
            _loop.run_forever()
        finally:
            timer.cancel()
    else:
        sys.modules["time"].sleep(seconds)


def idle() -> None:
    """Keep the loop's tasks and servers going until the next call."""
    if not _has_work():
        return
    loop = _loop
    loop.add_reader(channel.INPUT, loop.stop)
    try:
        loop.run_forever()
    except (SystemExit, KeyboardInterrupt):
        pass  # A task's exit ends the task, not the session.
    if not loop.is_closed():
        loop.remove_reader(channel.INPUT)


def _has_work() -> bool:
    global _used
    if not _is_free():
        return False
    _used = _used or bool(getattr(_loop, "_ready", True) or getattr(_loop, "_scheduled", True))
    return _used


def close() -> None:
    """End a single run's loop as asyncio.run would."""
    if _used and _is_free():
        stdlib.asyncio().runners._cancel_all_tasks(_loop)
        _loop.run_until_complete(_loop.shutdown_asyncgens())
        _loop.close()
