"""Makes requests of one server, and repeats those that were cut off or found it busy."""

from __future__ import annotations

import atexit
import contextlib
import os
import random
import ssl
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.client import HTTPException, HTTPResponse
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ._cancel import Cancellation, CancelledError, current_cancellation
from ._connections import Connection, Connections
from ._reply import LostError, Reply
from ._results import Json
from .errors import BusyError, ClosedError, ConnectionFailedError, SandpitError, ServerEndedError

if TYPE_CHECKING:
    from ._server import PrivateServer

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 10
# A server that has never been reached is more likely a wrong url than an outage.
RETRIES_AT_FIRST_CONTACT = 4
# A proxy may cut every connection after a fixed time, however healthy the run is.
HEALTHY_SECONDS = 20
# This bounds the failures that do not count against `retries`.
MOST_FAILURES = 1000
CLEAN_UP_SECONDS = 10

_Read = TypeVar("_Read")


class Request(NamedTuple):
    method: str
    path: str
    headers: Mapping[str, str] = {}
    # An iterable is read again for each attempt.
    body: bytes | Iterable[bytes] | None = None
    can_repeat: bool = True


class BodyError(Exception):
    """Carries the failure of a body's own source past the handler for the network's."""

    def __init__(self, cause: OSError) -> None:
        self.cause = cause


class Transport:
    def __init__(
        self,
        url: str,
        token: str | None,
        *,
        retries: int,
        ssl_context: ssl.SSLContext | None,
        server: PrivateServer | None,
    ) -> None:
        self.url, self.token, self.retries, self.server = url, token, retries, server
        self._connections = Connections(url, ssl_context)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._closed = False
        self._blocked: set[Cancellation] = set()
        # For each program that must not outlive this client, the request that stops it.
        self.unfinished: dict[str, Request] = {}
        self.was_reached = False
        self.programs_answered = 0
        _transports.add(self)

    def call(
        self, request: Request, read: Callable[[Reply], _Read], *, queues: bool = False
    ) -> _Read:
        cancellation = current_cancellation.get() or Cancellation()
        backoff = Backoff(self, request, cancellation, queues=queues)
        while True:
            try:
                with self.attempt(request, backoff) as reply:
                    return read(reply)
            except (LostError, BusyError) as failure:
                backoff.pause(failure)

    @contextlib.contextmanager
    def attempt(self, request: Request, backoff: Backoff) -> Iterator[Reply]:
        """Gives a reply that is a success. Its connection is kept if it is read to its end."""
        cancellation = backoff.cancellation
        self.check(cancellation)
        # An idle connection may turn out to have been closed.
        connection = (request.can_repeat and self._connections.take_idle()) or self._connect(None)
        response, reusable, self.was_reached = None, False, True
        try:
            self._blocked.add(cancellation)
            cancellation.watch(connection.sock)
            self.check(cancellation)
            response = self._send(connection, request)
            reply = Reply(response)
            if response.status >= 300:
                backoff.retry_after = reply.retry_after()
                raise reply.error()
            yield reply
            reusable = response.isclosed() and not response.will_close
        except LostError:
            self._connections.close_idle()  # What cut this one has probably cut them.
            raise
        finally:
            cancellation.watch(None)
            self._blocked.discard(cancellation)
            if reusable and not cancellation.is_cancelled and not self._closed:
                self._connections.put_back(connection)
            else:
                connection.close()
                if response:
                    response.close()

    def clean_up(self, request: Request) -> Json | None:
        """Makes a request for a caller that has given up, and so has no use for an error or a wait.

        It gives the server's answer, or None if there was none.
        """
        deadline = time.monotonic() + CLEAN_UP_SECONDS
        for attempt in range(1 + min(self.retries, 2)):
            time.sleep(attempt * FIRST_PAUSE_SECONDS)
            if (seconds := deadline - time.monotonic()) <= 0:
                break
            try:
                with (
                    contextlib.closing(self._connect(seconds)) as connection,
                    self._send(connection, request) as response,
                ):
                    if response.status < 429:
                        answer = None if response.status == 204 else Reply(response).read_json()
                        return answer if isinstance(answer, dict) else {}
            except LostError:
                continue
            except SandpitError:
                break
        return None

    def sleep(self, cancellation: Cancellation, seconds: float) -> None:
        self._blocked.add(cancellation)
        try:
            self.check(cancellation)
            cancellation.sleep(seconds)
        finally:
            self._blocked.discard(cancellation)

    def check(self, cancellation: Cancellation) -> None:
        if self._closed:
            raise ClosedError("this client has been closed")
        if cancellation.is_cancelled:
            raise CancelledError

    def check_server(self) -> None:
        if self.server and (why := self.server.why_ended()) is not None:
            raise ServerEndedError(f"the private server has ended ({why}); make a new client")

    def close(self) -> None:
        stops = list(self.unfinished.values())
        self._closed = True
        for cancellation in list(self._blocked):
            cancellation.cancel()
        self._connections.close_idle()
        if self.server:
            self.server.close()
            return
        for request in stops:
            if self.clean_up(request) is None:
                break  # Each of the others would wait as long in vain.

    def _connect(self, timeout: float | None) -> Connection:
        # Whatever has its port by now must not get the token.
        self.check_server()
        try:
            return self._connections.connect(timeout)
        except ssl.SSLCertVerificationError as error:
            raise ConnectionFailedError(f"cannot trust {self.url}: {error}") from error
        except OSError as error:
            raise LostError(error, was_sent=False) from error

    def _send(self, connection: Connection, request: Request) -> HTTPResponse:
        path = self._connections.path_prefix + request.path
        headers = {**self._headers, **request.headers}
        try:
            # A server that refuses a long body early may stop reading it, and has said why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                connection.request(request.method, path, request.body, headers)
            return connection.getresponse()
        except BodyError as error:
            raise error.cause from None
        except (OSError, HTTPException) as error:
            raise LostError(error) from error

    def _leave_to_parent(self) -> None:
        self._connections.close_idle()
        self._blocked, self.unfinished = set(), {}


class Backoff:
    """The pauses between the attempts at one request.

    With `queues`, a busy server costs no retry while it answers this client's other programs:
    the request is then only waiting behind them.
    """

    def __init__(
        self, transport: Transport, request: Request, cancellation: Cancellation, *, queues: bool
    ) -> None:
        self.cancellation = cancellation
        self.retry_after = 0.0
        self._transport, self._queues = transport, queues
        self._retries = transport.retries if request.can_repeat else 0
        self._failures = self._in_a_row = 0
        self._was_sent = False
        self._began, self._answered = time.monotonic(), transport.programs_answered

    def note_progress(self) -> None:
        self._in_a_row = 0

    def pause(self, failure: LostError | BusyError) -> None:
        """Returns when it is time for the next attempt, or raises what the caller should get."""
        transport, retries = self._transport, self._retries
        transport.check(self.cancellation)
        transport.check_server()
        if isinstance(failure, BusyError):
            if self._queues and self._answered != transport.programs_answered:
                self.note_progress()
        elif failure.was_sent:
            self._was_sent = True
            if time.monotonic() - self._began > HEALTHY_SECONDS:
                self.note_progress()
        if not transport.was_reached:
            retries = min(retries, RETRIES_AT_FIRST_CONTACT)
        self._failures += 1
        self._in_a_row += 1
        if self._in_a_row > retries or self._failures > max(retries, MOST_FAILURES):
            raise self._give_up(failure)
        self._answered = transport.programs_answered
        seconds = max(FIRST_PAUSE_SECONDS * 2 ** min(self._in_a_row - 1, 16), self.retry_after)
        # SystemRandom leaves alone the sequence of a program that has set a seed.
        jitter = random.SystemRandom().uniform(1, 1.25)
        transport.sleep(self.cancellation, min(seconds, LONGEST_PAUSE_SECONDS) * jitter)
        self._began, self.retry_after = time.monotonic(), 0

    def _give_up(self, failure: LostError | BusyError) -> SandpitError:
        url = self._transport.url
        if self._was_sent:
            return ConnectionFailedError(f"lost {url}, which may have had the request: {failure}")
        if isinstance(failure, BusyError):
            return failure
        return ConnectionFailedError(f"cannot reach {url}: {failure}")


_transports: weakref.WeakSet[Transport] = weakref.WeakSet()


@atexit.register
def _stop_unfinished() -> None:
    for transport in list(_transports):
        if transport.unfinished:
            transport.close()


def _after_fork() -> None:
    for transport in _transports:
        transport._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
