"""Awaits a blocking call, and passes a task's cancellation on to it."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ._cancel import Cancellation, current_cancellation

_Value = TypeVar("_Value")


class Threads:
    """They are made as calls need them, and belong to no event loop."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._executor: ThreadPoolExecutor | None = None
        self._owner = 0

    async def call(
        self,
        work: Callable[[], _Value],
        undo: Callable[[_Value], object] | None = None,
        *,
        interrupt: Callable[[], object] | None = None,
    ) -> _Value:
        """If the task is cancelled, `interrupt` is called, and `undo` with any late value."""
        if self._executor is None or self._owner != os.getpid():
            # A fork has none of its parent's threads.
            self._executor, self._owner = ThreadPoolExecutor(self._most, "sandpit"), os.getpid()
        cancellation = Cancellation()
        future = self._executor.submit(_run, work, cancellation)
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
        if self._executor and self._owner == os.getpid():
            self._executor.shutdown(wait=False)
        self._executor = None

    @staticmethod
    async def finish(work: Callable[[], object]) -> None:
        """Does work that must go on even if its task is cancelled, and that waits behind none."""
        executor = ThreadPoolExecutor(1, "sandpit")
        future = executor.submit(work)
        executor.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(future))


def _run(work: Callable[[], _Value], cancellation: Cancellation) -> _Value:
    current_cancellation.set(cancellation)
    return work()


def _wind_up(future: Future[_Value], undo: Callable[[_Value], object] | None) -> None:
    """The task gets its cancellation, whatever else goes wrong."""
    with contextlib.suppress(Exception):
        value = future.result()
        if undo:
            undo(value)
