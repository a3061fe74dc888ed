"""The client for code that blocks. The one for asyncio calls it from threads."""

from __future__ import annotations

import ssl
import warnings
from collections.abc import Generator, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

from ._compat import Unpack
from ._decode import record_of
from ._downloads import StrPath, download, save_all
from ._map import Outcome, Window, default_concurrency, map_results
from ._mistakes import Blocking, check_no_tests, check_order
from ._policy import Policy, check_names
from ._reply import Reply
from ._requests import RunOptions, TestOptions
from ._results import AnyResult, FileInfo, Language, Result, SessionInfo, TestResult, Upload
from ._runs import RUN, TEST, RunOrId, result_of, stop, submit, wait
from ._session import Session
from ._stream import Stream, stream_of
from ._transport import Request, Transport
from ._uploads import Source, delete_upload, upload

DEFAULT_RETRIES = 8


class Sandpit(Blocking):
    """Runs programs on a private server of its own, or with `url` on one that is running.

    Other keyword arguments are the private server's policy. A lost connection or a busy server is
    tried again up to `retries` times. Threads and forks may share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retries: int = DEFAULT_RETRIES,
        ssl_context: ssl.SSLContext | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        check_arguments(url, token, retries, ssl_context, policy)
        server = None
        if url is None:
            from ._server import PrivateServer

            server = PrivateServer(policy)
            url, token = server.url, server.token
        self._concurrency = int(policy.get("concurrency") or 0)
        self._transport = Transport(
            url, token and token.strip(), retries=retries, ssl_context=ssl_context, server=server
        )

    @property
    def url(self) -> str:
        return self._transport.url

    @property
    def token(self) -> str | None:
        """With `url`, it lets another process join a private server."""
        return self._transport.token

    def run(self, code: str, language: str = "python", **options: Unpack[RunOptions]) -> Result:
        """Runs a program. With `wait_ms` it may return sooner, with the status `running`."""
        check_order(code, language)
        check_no_tests(options)
        request = {"language": language, "code": code, **options}
        result: Result = submit(self._transport, RUN, request, partial(result_of, self._transport))
        return result

    def run_tests(
        self, code: str, language: str = "python", **options: Unpack[TestOptions]
    ) -> TestResult:
        """Builds a program once, and judges it on `cases` or by `test_code`."""
        check_order(code, language)
        request = {"language": language, "code": code, **options}
        result: TestResult = submit(
            self._transport, TEST, request, partial(result_of, self._transport)
        )
        return result

    def stream(
        self, code: str, language: str = "python", **options: Unpack[RunOptions]
    ) -> Stream[Result]:
        """Starts a program, and gives its output as it comes. Closing the stream stops it."""
        check_order(code, language)
        check_no_tests(options)
        # With the run's id at hand, a stream that is cut off can be taken up again.
        request = {"language": language, "code": code, **options, "wait_ms": 1}
        read = stream_of(self._transport, options.get("wait_ms"))
        return submit(self._transport, RUN, request, read)

    @overload
    def map(
        self,
        requests: Iterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: Literal[False] = False,
    ) -> Generator[Result | TestResult, None, None]: ...
    @overload
    def map(
        self,
        requests: Iterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: bool,
    ) -> Generator[Outcome, None, None]: ...
    def map(
        self,
        requests: Iterable[Mapping[str, Any]],
        *,
        concurrency: int | None = None,
        progress: bool = False,
        return_exceptions: bool = False,
    ) -> Generator[Outcome, None, None]:
        """Runs `concurrency` requests at a time, and yields their results in order.

        A request that gets no verdict raises its RequestError. With `return_exceptions=True` that
        is yielded in its place, and the rest go on. Leaving the loop stops the programs.
        """
        window = self._window(requests, concurrency, progress, return_exceptions)
        return map_results(window, requests)

    def _window(
        self, requests: object, concurrency: int | None, progress: bool, return_exceptions: bool
    ) -> Window:
        if concurrency is None:
            concurrency = self._concurrency or default_concurrency(self._transport)
        return Window(self._transport, requests, concurrency, progress, return_exceptions)

    def session(self, language: str = "python", *, id: str | None = None) -> Session:
        """A new session, or with `id` one that is open. `language` is the default of its calls."""
        return Session(self._transport, language, id)

    def sessions(self) -> list[SessionInfo]:
        """This token's open sessions, the oldest first."""
        listed = self._transport.call(Request("GET", "/v1/sessions"), _read_sessions)
        return [record_of(SessionInfo, session) for session in listed]

    @overload
    def wait(self, run: AnyResult, wait_ms: int | None = None) -> AnyResult: ...
    @overload
    def wait(self, run: str, wait_ms: int | None = None) -> Result | TestResult: ...
    def wait(self, run: RunOrId, wait_ms: int | None = None) -> Any:
        """Waits for a long run to end, or for `wait_ms`. Interrupting a wait does not stop it."""
        return wait(self._transport, run, wait_ms)

    @overload
    def stop(self, run: AnyResult) -> AnyResult: ...
    @overload
    def stop(self, run: str) -> Result | TestResult: ...
    def stop(self, run: RunOrId) -> Any:
        """Stops a long run, and gives its result."""
        return stop(self._transport, run)

    @overload
    def follow(self, run: AnyResult) -> Stream[AnyResult]: ...
    @overload
    def follow(self, run: str) -> Stream[Result | TestResult]: ...
    def follow(self, run: RunOrId) -> Stream[Any]:
        """Streams a long run's output from its start. Closing this stream does not stop it."""
        return Stream(self._transport, run, None, stops=False)

    def upload(self, source: Source) -> Upload:
        """Stores a file for later runs. A str is a path. A file is read as it is sent."""
        return upload(self._transport, source)

    def delete_upload(self, upload: Upload | str) -> None:
        """Frees an upload before it expires. One that has gone already is no error."""
        delete_upload(self._transport, upload)

    @overload
    def download(self, source: Result | str, file: FileInfo | str) -> bytes: ...
    @overload
    def download(self, source: Result | str, file: FileInfo | str, to: StrPath) -> Path: ...
    def download(
        self, source: Result | str, file: FileInfo | str, to: StrPath | None = None
    ) -> bytes | Path:
        """A file of a result, or of the run or session with that id.

        With `to` it is streamed to that file, or into that folder as by `download_all`.
        """
        return download(self._transport, source, file, to)

    def download_all(
        self, result: Result, folder: StrPath, *, overwrite: bool = False
    ) -> list[Path]:
        """Saves a result's files within a folder. A name that a tool would obey gets `.inert`."""
        return save_all(self._transport, result, folder, overwrite)

    def languages(self) -> list[Language]:
        """Every language that the server knows, available or not."""
        listed = self._transport.call(Request("GET", "/v1/languages"), Reply.read_json)
        return [record_of(Language, language) for language in listed]

    def close(self) -> None:
        """Stops the programs that calls and streams are waiting for, and any private server."""
        self._transport.close()

    def __enter__(self) -> Sandpit:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Sandpit {self.url}>"

    def __reduce__(self) -> str:
        raise TypeError("a client cannot be pickled; pass its url and token, and join the server")


def check_arguments(
    url: str | None, token: str | None, retries: int, ssl_context: object, policy: Policy
) -> None:
    check_names(policy)
    if not isinstance(retries, int) or retries < 0:
        raise ValueError("retries must be a whole number, at least 0")
    if url is None:
        if token is not None or ssl_context is not None:
            raise TypeError(
                "token and ssl_context need a url; a private server makes its own token"
            )
    elif names := [name for name, value in policy.items() if value is not None]:
        raise TypeError(
            f"a server at a url has its own policy, so leave out {', '.join(names)}; "
            "to limit a program, give its run timeout_ms or memory_mb"
        )
    # http.client's own error would quote it.
    if token is not None and not (isinstance(token, str) and token.isascii()):
        raise ValueError("the token must be a str of ASCII")
    if token is not None and not token.strip().isprintable():
        raise ValueError("the token must be one line")


def _read_sessions(reply: Reply) -> Any:
    if count := reply.response.getheader("Sandpit-Unanswered-Replicas"):
        warnings.warn(f"the sessions of {count} replicas are missing", RuntimeWarning, stacklevel=4)
    return reply.read_json()
