"""The client for asyncio. Each call blocks in a thread, so both clients share all their logic."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import ssl
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, overload

from ._async_map import map_results
from ._client import DEFAULT_RETRIES, Sandpit, check_arguments
from ._compat import Unpack
from ._downloads import StrPath
from ._map import Outcome, Window
from ._mistakes import ForAsyncio
from ._policy import Policy
from ._requests import Options, RunOptions, TestOptions
from ._results import AnyResult, FileInfo, Language, Result, SessionInfo, TestResult, Upload
from ._runs import RunOrId
from ._session import Session
from ._stream import Event, Stream
from ._threads import Threads
from ._uploads import Source
from .errors import ClosedError

# The requests that a server lets one token have open.
MAX_OPEN_REQUESTS = 1024

_Value = TypeVar("_Value")


def _documented_as(blocking: type) -> Callable[[_Value], _Value]:
    """Gives each method the docstring of its blocking twin, for help()."""

    def document(kind: _Value) -> _Value:
        for name, method in inspect.getmembers(kind, inspect.isfunction):
            if not name.startswith("_") and hasattr(blocking, name):
                method.__doc__ = method.__doc__ or getattr(blocking, name).__doc__
        return kind

    return document


@_documented_as(Sandpit)
class AsyncSandpit(ForAsyncio):
    """`Sandpit` for asyncio, with the same arguments and methods.

    Cancelling a task stops its program. A private server starts with `async with` or the first
    call. Past `max_runs` calls of `run` and `run_tests`, further ones wait their turn here.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: int = DEFAULT_RETRIES,
        ssl_context: ssl.SSLContext | None = None,
        max_runs: int = 128,
        **policy: Unpack[Policy],
    ) -> None:
        check_arguments(url, token, retries, ssl_context, policy)
        if not isinstance(max_runs, int) or max_runs < 1:
            raise ValueError("max_runs must be a whole number, at least 1")
        self._make = functools.partial(
            Sandpit, url, token, retries=retries, ssl_context=ssl_context, **policy
        )
        self._started = None if url is None else self._make()
        self._starting = threading.Lock()
        self._closed = False
        self._for_runs = Threads(max_runs)
        # A stop or a download does not wait behind the runs.
        self._for_others = Threads(MAX_OPEN_REQUESTS)

    @property
    def _client(self) -> Sandpit:
        if self._started is None:
            with self._starting:
                if self._closed:
                    raise ClosedError("this client has been closed")
                self._started = self._started or self._make()
        return self._started

    @property
    def url(self) -> str:
        return self._client.url

    @property
    def token(self) -> str | None:
        return self._client.token

    async def run(
        self, code: str, language: str = "python", **options: Unpack[RunOptions]
    ) -> Result:
        return await self._for_runs.call(
            lambda: self._client.run(code, language, **options), self._abandon
        )

    async def run_tests(
        self, code: str, language: str = "python", **options: Unpack[TestOptions]
    ) -> TestResult:
        return await self._for_runs.call(
            lambda: self._client.run_tests(code, language, **options), self._abandon
        )

    def stream(
        self, code: str, language: str = "python", **options: Unpack[RunOptions]
    ) -> AsyncStream[Result]:
        """The program starts at `async with` or `await`, or when an event is first asked for."""
        return AsyncStream(self, lambda: self._client.stream(code, language, **options))

    @overload
    def map(
        self,
        requests: Iterable[Mapping[str, Any]] | AsyncIterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: Literal[False] = False,
    ) -> AsyncGenerator[Result | TestResult, None]: ...
    @overload
    def map(
        self,
        requests: Iterable[Mapping[str, Any]] | AsyncIterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: bool,
    ) -> AsyncGenerator[Outcome, None]: ...
    def map(
        self,
        requests: Iterable[Mapping[str, Any]] | AsyncIterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: bool = False,
    ) -> AsyncGenerator[Outcome, None]:
        async def make_window() -> Window:
            client = await self._call(lambda: self._client)
            return client._window(requests, concurrency, progress, return_exceptions)

        # A second generator around this one would clash with it as a loop closes them both.
        return map_results(make_window, requests)

    def session(self, language: str = "python", *, id: str | None = None) -> AsyncSession:
        return AsyncSession(self, language, id)

    async def sessions(self) -> list[SessionInfo]:
        return await self._call(lambda: self._client.sessions())

    @overload
    async def wait(self, run: AnyResult, wait_ms: int | None = None) -> AnyResult: ...
    @overload
    async def wait(self, run: str, wait_ms: int | None = None) -> Result | TestResult: ...
    async def wait(self, run: RunOrId, wait_ms: int | None = None) -> Any:
        return await self._call(lambda: self._client.wait(run, wait_ms))

    @overload
    async def stop(self, run: AnyResult) -> AnyResult: ...
    @overload
    async def stop(self, run: str) -> Result | TestResult: ...
    async def stop(self, run: RunOrId) -> Any:
        return await self._call(lambda: self._client.stop(run))

    @overload
    def follow(self, run: AnyResult) -> AsyncStream[AnyResult]: ...
    @overload
    def follow(self, run: str) -> AsyncStream[Result | TestResult]: ...
    def follow(self, run: RunOrId) -> AsyncStream[Any]:
        return AsyncStream(self, lambda: self._client.follow(run))

    async def upload(self, source: Source) -> Upload:
        return await self._call(lambda: self._client.upload(source))

    async def delete_upload(self, upload: Upload | str) -> None:
        await self._call(lambda: self._client.delete_upload(upload))

    @overload
    async def download(self, source: Result | str, file: FileInfo | str) -> bytes: ...
    @overload
    async def download(self, source: Result | str, file: FileInfo | str, to: StrPath) -> Path: ...
    async def download(
        self, source: Result | str, file: FileInfo | str, to: Any = None
    ) -> bytes | Path:
        return await self._call(lambda: self._client.download(source, file, to))

    async def download_all(
        self, result: Result, folder: StrPath, *, overwrite: bool = False
    ) -> list[Path]:
        return await self._call(
            lambda: self._client.download_all(result, folder, overwrite=overwrite)
        )

    async def languages(self) -> list[Language]:
        return await self._call(lambda: self._client.languages())

    async def close(self) -> None:
        def close() -> None:
            with self._starting:
                self._closed = True
            if self._started:
                self._started.close()

        await Threads.finish(close)
        self._for_runs.release()
        self._for_others.release()

    # The name that contextlib.aclosing calls.
    aclose = close

    async def __aenter__(self) -> AsyncSandpit:
        await self._call(lambda: self._client)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, work: Callable[[], _Value]) -> _Value:
        return await self._for_others.call(work)

    def _abandon(self, result: Result | TestResult) -> None:
        """The task was cancelled just as this came, so nobody else has its id."""
        if result.status == "running":
            self._client.stop(result)


@_documented_as(Session)
class AsyncSession(ForAsyncio):
    """`Session` for asyncio. Calls of `run` take turns, in the order that they were made."""

    def __init__(self, client: AsyncSandpit, language: str, id: str | None) -> None:
        self.language = language
        self._client, self._first_id = client, id
        self._session: Session | None = None
        self._turn = asyncio.Lock()
        self._making = threading.Lock()

    @property
    def id(self) -> str | None:
        return self._session.id if self._session else self._first_id

    async def run(
        self, code: str, language: str | None = None, **options: Unpack[Options]
    ) -> Result:
        async with self._turn:
            return await self._client._for_runs.call(
                lambda: self._get().run(code, language or self.language, **options),
                self._client._abandon,
            )

    def stream(
        self, code: str, language: str | None = None, **options: Unpack[Options]
    ) -> AsyncStream[Result]:
        return AsyncStream(
            self._client, lambda: self._get().stream(code, language or self.language, **options)
        )

    @overload
    async def download(self, file: FileInfo | str) -> bytes: ...
    @overload
    async def download(self, file: FileInfo | str, to: StrPath) -> Path: ...
    async def download(self, file: FileInfo | str, to: Any = None) -> bytes | Path:
        return await self._client._call(lambda: self._get().download(file, to))

    async def close(self) -> None:
        await Threads.finish(lambda: self._get().close())

    aclose = close

    def __await__(self) -> Generator[Any, None, AsyncSession]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncSession:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _get(self) -> Session:
        """It may have to start the server, so it is called in a thread."""
        with self._making:
            if self._session is None:
                self._session = self._client._client.session(self.language, id=self._first_id)
            return self._session


@_documented_as(Stream)
class AsyncStream(ForAsyncio, Generic[AnyResult]):
    """`Stream` for asyncio. Cancelling a task that is reading it closes it."""

    def __init__(self, client: AsyncSandpit, start: Callable[[], Stream[AnyResult]]) -> None:
        self._threads, self._start = client._for_others, start
        self._stream: Stream[AnyResult] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    @property
    def id(self) -> str:
        return self._require_started().id

    @property
    def result(self) -> AnyResult:
        return self._require_started().result

    def __aiter__(self) -> AsyncStream[AnyResult]:
        return self

    async def __anext__(self) -> Event[AnyResult]:
        if self._closed:
            raise StopAsyncIteration
        try:
            stream = await self._begin()
            event = await self._threads.call(lambda: next(stream, None), interrupt=stream.close)
        except BaseException:
            self._closed = True
            raise
        self._closed = event is None or event.kind == "result"
        if event is None:
            raise StopAsyncIteration
        return event

    async def close(self) -> None:
        self._closed = True
        if self._stream:
            await Threads.finish(self._stream.close)

    aclose = close

    def __await__(self) -> Generator[Any, None, AsyncStream[AnyResult]]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncStream[AnyResult]:
        await self._begin()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __del__(self) -> None:
        # The stream's own finalizer would stop the program too, but block the loop meanwhile.
        if self._stream and self._loop and not self._closed:
            with contextlib.suppress(RuntimeError):
                close = functools.partial(self._loop.run_in_executor, None, self._stream.close)
                self._loop.call_soon_threadsafe(close)

    async def _begin(self) -> Stream[AnyResult]:
        if self._stream is None:
            self._loop = asyncio.get_running_loop()
            self._stream = await self._threads.call(self._start, Stream.close)
        return self._stream

    def _require_started(self) -> Stream[AnyResult]:
        if self._stream is None:
            raise RuntimeError("this stream has not started; use it in `async with` or `async for`")
        return self._stream
