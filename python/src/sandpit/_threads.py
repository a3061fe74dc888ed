"""Awaits a blocking call, and passes a task's cancellation on to it."""

import asyncio
import contextlib
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from ._cancel import Cancellation, current_cancellation

_Value = TypeVar("_Value")
_Jobs = queue.SimpleQueue[Callable[[], None] | None]


class Threads:
    """They are made as calls need them, and belong to no event loop."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool: _Pool | None = None

    async def call(
        self,
        work: Callable[[], _Value],
        undo: Callable[[_Value], object] | None = None,
        *,
        interrupt: Callable[[], object] | None = None,
    ) -> _Value:
        """If the task is cancelled, `interrupt` is called, and `undo` with any late value."""
        # A fork has none of its parent's threads.
        if self._pool is None or self._pool.owner != os.getpid():
            self._pool = _Pool(self._most)
        cancellation = Cancellation()
        future: Future[_Value] = Future()
        self._pool.submit(partial(_run, work, future, cancellation))
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            cancellation.cancel()
            if interrupt:
                await self.finish(interrupt)
            if not future.cancel():
                await self.finish(lambda: _wind_up(future, undo))
            raise

    def release(self) -> None:
        """Lets the threads end once their calls have."""
        self._pool = None

    @staticmethod
    async def finish(work: Callable[[], object]) -> None:
        """Does work that must go on even if its task is cancelled, and that waits behind none."""
        future: Future[object] = Future()
        threading.Thread(target=_run, args=(work, future, None), name="sandpit").start()
        await asyncio.shield(asyncio.wrap_future(future))


class _Pool:
    """Daemon threads. A ThreadPoolExecutor would hold up Python's exit until its programs end."""

    def __init__(self, most: int) -> None:
        self.owner = os.getpid()
        self._jobs = _Jobs()
        self._idle, self._unstarted = threading.Semaphore(0), threading.Semaphore(most)

    def __del__(self) -> None:
        self._jobs.put(None)

    def submit(self, job: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            arguments = (self._jobs, self._idle)
            threading.Thread(target=_serve, args=arguments, name="sandpit", daemon=True).start()
        self._jobs.put(job)


def _serve(jobs: _Jobs, idle: threading.Semaphore) -> None:
    while job := jobs.get():
        job()
        del job  # It holds the client, which could then never be collected.
        idle.release()
    jobs.put(None)  # For the next thread.


def _run(
    work: Callable[[], _Value], future: Future[_Value], cancellation: Cancellation | None
) -> None:
    if future.set_running_or_notify_cancel():
        current_cancellation.set(cancellation)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


def _wind_up(future: Future[_Value], undo: Callable[[_Value], object] | None) -> None:
    """The task gets its cancellation, whatever else goes wrong."""
    with contextlib.suppress(Exception):
        value = future.result()
        if undo:
            undo(value)
