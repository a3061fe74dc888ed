"""Drives a map's window from an event loop."""

import asyncio
import contextlib
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
)

from ._map import Outcome, Window
from ._threads import Threads


async def map_results(
    make_window: Callable[[], Awaitable[Window]], requests: Iterable[object] | AsyncIterable[object]
) -> AsyncGenerator[Outcome, None]:
    window = await make_window()
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def collect() -> None:
        window.collect()
        changed.set()

    def wake() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has been closed.
            loop.call_soon_threadsafe(collect)

    async def next_change() -> None:
        changed.clear()
        await changed.wait()

    async def feed() -> None:
        """It is a task, so that a source that waits does not hold back the results."""
        try:
            async for request in _as_async(requests):
                window.add(request)
                while not window.has_room:
                    await next_change()
        except (Exception, asyncio.CancelledError) as error:
            # If the source was cancelled, the consumer must not wait for ever.
            window.end(error)
        else:
            window.end()
        changed.set()

    window.wake = wake
    feeder = asyncio.create_task(feed())
    try:
        while not window.is_over:
            if window.is_ready:
                result = window.pop()
                changed.set()
                yield result
            else:
                await next_change()
    finally:
        feeder.cancel()
        window.cancel()
        await Threads.finish(window.join)


async def _as_async(requests: Iterable[object] | AsyncIterable[object]) -> AsyncIterator[object]:
    if isinstance(requests, AsyncIterable):
        async for request in requests:
            yield request
    else:
        for request in requests:
            yield request
