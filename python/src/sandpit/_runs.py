"""Starts programs, waits for them and stops them."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from ._decode import parse_json, record_of
from ._downloads import fetch_pictures
from ._encode import Encoder
from ._reply import Reply, error_of
from ._results import Json, Result, TestResult
from ._transport import Request, Transport
from ._uploads import deletion_of, upload
from .errors import AuthenticationError, HostError, ProtocolError, RequestError

RUN, TEST = "/v1/run", "/v1/test"
# The server's own longest wait.
FOREVER_MS = 1 << 40

RunOrId = Result | TestResult | str
_Read = TypeVar("_Read")


def submit(
    transport: Transport,
    route: str,
    request: Mapping[str, Any],
    read: Callable[[bytes], _Read],
    on_stop: Callable[[Json], None] | None = None,
) -> _Read:
    """Reads the reply to a request, which runs once however often it has to be sent.

    If the caller gives up before `read` is done, the program is stopped, and `on_stop` gets the
    server's answer.
    """
    encoder = Encoder(functools.partial(upload, transport))
    try:
        return _post(
            transport, route, encoder.request(request), request.get("session"), read, on_stop
        )
    finally:
        # A run that was accepted with them can still read them.
        for stored in encoder.uploads:
            transport.clean_up(deletion_of(stored))


def _post(
    transport: Transport,
    route: str,
    body: bytes,
    session: object,
    read: Callable[[bytes], _Read],
    on_stop: Callable[[Json], None] | None,
) -> _Read:
    key = os.urandom(16).hex()
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    # With a key, a run outlives its connection, and only this ends it.
    query = f"?session={quote(session, safe='')}" if isinstance(session, str) else ""
    stop = transport.unfinished[key] = Request("DELETE", "/v1/runs" + query, headers)
    request = Request("POST", route, headers, body)
    try:
        # A new session waits for another to be closed, which no queue brings nearer.
        content = transport.call(request, Reply.read, queues=session != "new")
        transport.programs_answered += 1
        return read(content)
    except (RequestError, AuthenticationError):
        raise
    except BaseException:
        answer = transport.clean_up(stop) if transport.was_reached else None
        if answer and on_stop:
            on_stop(answer)
        raise
    finally:
        transport.unfinished.pop(key, None)


def id_in(content: bytes) -> str:
    """The id of a run that is to be streamed. Whatever else the reply says, the stream will."""
    match parse_json(content):
        case {"id": str(name)}:
            return name
        case {"status": _} as fields:
            raise error_of(fields, 200)
    raise ProtocolError(f"the reply is no result: {content[:100]!r}")


def wait(transport: Transport, run: RunOrId, wait_ms: int | None) -> Any:
    request = Request("GET", path_of(run) + wait_query(wait_ms))
    return result_of(transport, transport.call(request, Reply.read))


def stop(transport: Transport, run: RunOrId) -> Any:
    return result_of(transport, transport.call(Request("DELETE", path_of(run)), Reply.read))


def path_of(run: RunOrId) -> str:
    name = run if isinstance(run, str) else run.id
    if not name:
        raise ValueError("this result has no id, so the server keeps no run for it")
    return f"/v1/runs/{quote(name, safe='')}"


def wait_query(wait_ms: int | None) -> str:
    return f"?wait_ms={FOREVER_MS if wait_ms is None else int(wait_ms)}"


def result_of(transport: Transport, content: bytes, *, with_pictures: bool = True) -> Any:
    """A Result or a TestResult, unless the reply is no verdict on the program."""
    fields = parse_json(content)
    if not isinstance(fields, dict):
        raise ProtocolError(f"the reply is no result: {content[:100]!r}")
    if fields.get("status") in ("refused", "internal_error"):
        raise error_of(fields, 200)
    result = record_of(TestResult, fields) if "cases" in fields else record_of(Result, fields)
    if result.retry:
        reasons = "; ".join(filter(None, [result.error, *result.notes]))
        error = HostError(f"the host had a hand in this result ({result.status}): {reasons}")
        error.http_status, error.tag, error.result = 200, result.tag, result
        raise error
    if with_pictures and isinstance(result, Result):
        fetch_pictures(transport, result)
    return result
