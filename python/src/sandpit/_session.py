"""One sandbox that is kept across calls."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload
from urllib.parse import quote

from ._compat import Unpack
from ._decode import parse_json
from ._downloads import StrPath, download
from ._mistakes import Blocking, check_no_tests, check_order
from ._reply import Reply
from ._requests import Options
from ._results import FileInfo, Json, Result
from ._runs import RUN, result_of, submit, wait
from ._stream import Stream, stream_of
from ._transport import Request, Transport
from .errors import ClosedError, NotFoundError, ServerEndedError

_Read = TypeVar("_Read")


class Session(Blocking):
    """Made by `Sandpit.session`. Its first call opens it, and gives it its `id`."""

    def __init__(self, transport: Transport, language: str, id: str | None) -> None:
        self.id, self.language = id, language
        self._transport = transport
        self._owner = os.getpid()
        self._opening = threading.Lock()
        self._closed = False

    def run(self, code: str, language: str | None = None, **options: Unpack[Options]) -> Result:
        """As `Sandpit.run`, with what earlier calls left, and by default in its language."""
        result: Result = self._submit(code, language, options, partial(result_of, self._transport))
        return result

    def stream(
        self, code: str, language: str | None = None, **options: Unpack[Options]
    ) -> Stream[Result]:
        """As `Sandpit.stream`. Closing it interrupts the call, and the session stays."""
        read = stream_of(self._transport, options.get("wait_ms"))
        return self._submit(code, language, {**options, "wait_ms": 1}, read)

    @overload
    def download(self, file: FileInfo | str) -> bytes: ...
    @overload
    def download(self, file: FileInfo | str, to: StrPath) -> Path: ...
    def download(self, file: FileInfo | str, to: StrPath | None = None) -> bytes | Path:
        """As `Sandpit.download`, for any file in the session's working folder."""
        if not self.id:
            raise NotFoundError("this session has run nothing yet, so it has no files")
        return download(self._transport, self.id, file, to)

    def close(self) -> None:
        """Ends the session, with its processes and its files."""
        self._closed = True
        if self.id:
            # It has ended already, or the client that could end it has.
            with contextlib.suppress(NotFoundError, ServerEndedError, ClosedError):
                self._transport.call(self._deletion(), Reply.read)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        # A fork that exits passes through its parent's blocks.
        if os.getpid() == self._owner:
            self.close()

    def _submit(
        self, code: str, language: str | None, options: Options, read: Callable[[bytes], _Read]
    ) -> _Read:
        check_order(code, language)
        check_no_tests(options)
        if "session" in options:
            raise TypeError("a call in a session takes no session argument")
        request = {"language": language or self.language, "code": code, **options}
        if not self.id:
            with self._opening:
                if not self.id:
                    return self._open(request, read)
        self._check_open()
        return submit(self._transport, RUN, {**request, "session": self.id}, read)

    def _open(self, request: dict[str, Any], read: Callable[[bytes], _Read]) -> _Read:
        def read_first(content: bytes) -> _Read:
            self._take_id(reply := parse_json(content))
            while not self.id and reply.get("status") == "running":
                # A stalled server can answer a short wait before it has made the session.
                self._take_id(reply := wait(self._transport, reply["id"], 50).to_dict())
            return read(content)

        self._check_open()
        return submit(
            self._transport, RUN, {**request, "session": "new"}, read_first, self._take_id
        )

    def _take_id(self, reply: Json) -> None:
        self.id = self.id or reply.get("session")
        if self._closed and self.id:
            # Another thread closed it while it had no id.
            self._transport.clean_up(self._deletion())

    def _deletion(self) -> Request:
        return Request("DELETE", f"/v1/sessions/{quote(str(self.id), safe='')}")

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("this session has been closed")
