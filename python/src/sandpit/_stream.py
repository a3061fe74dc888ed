"""A run's output as it is printed."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal, cast

from ._cancel import Cancellation, CancelledError
from ._decode import parse_json
from ._mistakes import Blocking
from ._reply import LostError, Reply
from ._results import AnyResult, Result
from ._runs import RunOrId, id_in, path_of, result_of, wait_query
from ._transport import Backoff, Request, Transport
from .errors import BusyError, ConnectionFailedError, ProtocolError

# The server keeps this much of the start of a stream, so it can be sent again and counted off.
KEPT_BYTES = 8 << 20


@dataclass(frozen=True)
class Event(Generic[AnyResult]):
    """The next piece of `stdout` or `stderr`, the name of a slow step, or at last the result."""

    kind: Literal["stdout", "stderr", "progress", "result"]
    text: str = ""
    result: AnyResult | None = None


class Stream(Blocking, Generic[AnyResult]):
    """An iterator of a run's events, and a context manager that closes it."""

    def __init__(
        self, transport: Transport, run: RunOrId, wait_ms: int | None, *, stops: bool
    ) -> None:
        path = path_of(run)
        self.id = run if isinstance(run, str) else str(run.id)
        self._result: AnyResult | None = None
        self._reader = _Reader(transport, path, wait_ms, stops)
        # A loop that is left early drops its iterator.
        self._close = weakref.finalize(self, self._reader.close)

    @property
    def result(self) -> AnyResult:
        """The result, once the last event has been read."""
        if self._result is None:
            raise RuntimeError("this stream has not been read to its end; use wait(stream.id)")
        return self._result

    def __iter__(self) -> Stream[AnyResult]:
        return self

    def __next__(self) -> Event[AnyResult]:
        if not self._close.alive:
            raise StopIteration
        try:
            event: Event[AnyResult] = next(self._reader.events)
        except CancelledError:
            raise StopIteration from None
        except BaseException:
            self.close()
            raise
        if event.result is not None:
            self._result = event.result
            self.close()
        elif not self._close.alive:
            self._reader.events.close()  # The thread that closed the stream could not.
        return event

    def close(self) -> None:
        """Stops the program, unless this stream only follows it. Any thread may call it."""
        self._close()

    def __enter__(self) -> Stream[AnyResult]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def stream_of(transport: Transport, wait_ms: int | None) -> Callable[[bytes], Stream[Result]]:
    """Reads the reply that started a run. From then on the stream sees to stopping it."""
    return lambda content: Stream(transport, id_in(content), wait_ms, stops=True)


class _Reader:
    """The connection, apart from Stream so that a finalizer can hold it."""

    def __init__(self, transport: Transport, path: str, wait_ms: int | None, stops: bool) -> None:
        self._transport = transport
        self._owner = os.getpid()
        self._cancellation = Cancellation()
        # A random name, since another stream may follow the same run.
        self._name = os.urandom(8).hex()
        if stops:
            transport.unfinished[self._name] = Request("DELETE", path)
        self.events = self._read(path + wait_query(wait_ms))

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        self._cancellation.cancel()
        with contextlib.suppress(ValueError):  # Another thread is reading, and will leave it.
            self.events.close()
        if stop := self._transport.unfinished.get(self._name):
            self._transport.clean_up(stop)
            self._transport.unfinished.pop(self._name, None)

    def _read(self, path: str) -> Generator[Event[Any], None, None]:
        transport = self._transport
        request = Request("GET", path, {"Accept": "text/event-stream"})
        backoff = Backoff(transport, request, self._cancellation, queues=False)
        position = _Position()
        while True:
            try:
                with transport.attempt(request, backoff) as reply:
                    position.rewind()
                    for kind, data in _parse_events(reply):
                        if kind == "result":
                            break
                        if kind in ("stdout", "stderr", "progress"):
                            if text := position.take_new(kind, parse_json(data)):
                                backoff.note_progress()
                                yield Event(cast(Any, kind), text)
                    with contextlib.suppress(LostError):
                        reply.read()  # So that the connection serves again.
                break
            except (LostError, BusyError) as failure:
                backoff.pause(failure)
        transport.unfinished.pop(self._name, None)
        yield Event("result", result=result_of(transport, data))


class _Position:
    """What has been passed on. After a lost connection, the server starts again at the top."""

    def __init__(self) -> None:
        self._passed: Counter[str] = Counter()
        self._passed_bytes: Counter[str] = Counter()
        self._to_skip: Counter[str] = Counter()
        self._step = ""

    def rewind(self) -> None:
        if max(self._passed_bytes.values(), default=0) > KEPT_BYTES:
            raise ConnectionFailedError("the stream was cut off after too much output to resume")
        self._to_skip = self._passed.copy()

    def take_new(self, kind: str, text: str) -> str:
        if kind == "progress":
            repeated, self._step = text == self._step, text
            return "" if repeated else text
        skipped = min(len(text), self._to_skip[kind])
        self._to_skip[kind] -= skipped
        text = text[skipped:]
        self._passed[kind] += len(text)
        self._passed_bytes[kind] += len(text.encode())
        return text


def _parse_events(reply: Reply) -> Iterator[tuple[str, bytes]]:
    """Each of the server's events has one line of data."""
    if not reply.response.getheader("Content-Type", "").startswith("text/event-stream"):
        raise ProtocolError("the reply is not a stream of events")
    kind = ""
    while True:
        field, _, value = reply.read_line().partition(b":")
        if field == b"event":
            kind = value.strip().decode(errors="replace")
        elif field == b"data":
            yield kind, value
