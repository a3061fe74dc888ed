"""Runs many requests at once, and gives their results in order."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._cancel import Cancellation, current_cancellation
from ._requests import ONLY_OF_TESTS
from ._results import Result, TestResult
from ._runs import RUN, TEST, result_of, submit
from ._transport import Transport
from .errors import RefusedError, RequestError

if TYPE_CHECKING:
    from tqdm import tqdm

# How far the others may get ahead of a slow request.
MAX_WAITING = 2000
MAX_WAITING_BYTES = 64 << 20

Outcome = Result | TestResult | RequestError


@dataclass(slots=True)
class _Job:
    request: object
    outcome: Result | TestResult | BaseException | None = None
    size: int = 0
    is_collected: bool = False


class Window:
    """The requests that have been taken and whose results have not been passed on.

    Only the workers run in other threads. They call `wake` when `collect` has something to do.
    """

    def __init__(
        self,
        transport: Transport,
        requests: object,
        concurrency: int,
        progress: bool,
        return_exceptions: bool,
    ) -> None:
        if isinstance(requests, Mapping | str | bytes):
            raise TypeError("map takes an iterable of requests, each of them a dict")
        if not isinstance(concurrency, int) or concurrency < 1:
            raise ValueError("concurrency must be a whole number, at least 1")
        self.wake: Callable[[], object] = lambda: None
        self._transport, self._return_exceptions = transport, return_exceptions
        self._concurrency = concurrency
        # Pictures cost a request each, which a grader has no use for.
        self._with_pictures = "IPython" in sys.modules
        self._bar = _progress_bar(requests) if progress else None
        self._jobs: deque[_Job] = deque()
        self._unfinished = self._waiting_bytes = 0
        self._has_ended = False
        self._to_do: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._workers: list[tuple[threading.Thread, Cancellation]] = []

    @property
    def has_room(self) -> bool:
        # Each worker has its next request at hand.
        usual = 2 * self._concurrency
        if self._has_ended or self._unfinished >= usual or self._waiting_bytes > MAX_WAITING_BYTES:
            return False
        # Only a slow request is a reason to read further ahead. A slow consumer is none.
        return len(self._jobs) < (usual if self.is_ready else usual + MAX_WAITING)

    @property
    def is_ready(self) -> bool:
        return bool(self._jobs) and self._jobs[0].is_collected

    @property
    def is_over(self) -> bool:
        return self._has_ended and not self._jobs

    def add(self, request: object) -> None:
        # A generator may change one dict and yield it again.
        job = _Job(dict(request) if isinstance(request, Mapping) else request)
        self._jobs.append(job)
        self._unfinished += 1
        if len(self._workers) < min(self._unfinished, self._concurrency):
            cancellation = Cancellation()
            # An executor's threads would hold up the interpreter's exit until their programs end.
            worker = threading.Thread(target=self._work, args=(cancellation,), daemon=True)
            worker.start()
            self._workers.append((worker, cancellation))
        self._to_do.put(job)

    def end(self, error: BaseException | None = None) -> None:
        """There are no more requests. An error of their source comes after the earlier results."""
        self._has_ended = True
        if error:
            self._jobs.append(_Job(None, _Fatal(error), is_collected=True))

    def collect(self, *, block: bool = False) -> None:
        while block or not self._done.empty():
            job, block = self._done.get(), False
            job.is_collected = True
            self._unfinished -= 1
            self._waiting_bytes += job.size
            if self._bar is not None:
                self._bar.update()

    def pop(self) -> Outcome:
        job = self._jobs.popleft()
        self._waiting_bytes -= job.size
        outcome = job.outcome
        assert outcome is not None
        if isinstance(outcome, RequestError) and self._return_exceptions:
            return outcome
        if isinstance(outcome, BaseException):
            raise outcome.error if isinstance(outcome, _Fatal) else outcome
        return outcome

    def cancel(self) -> None:
        for _, cancellation in self._workers:
            cancellation.cancel()
            self._to_do.put(None)
        if self._bar is not None:
            self._bar.close()

    def join(self) -> None:
        """Waits until the workers have stopped their programs."""
        # By then no other thread runs, and the transport has stopped them itself.
        if not sys.is_finalizing():
            for worker, _ in self._workers:
                if worker is not threading.current_thread():
                    worker.join()

    def _work(self, cancellation: Cancellation) -> None:
        current_cancellation.set(cancellation)
        while job := self._to_do.get():
            try:
                self._transport.check(cancellation)
                self._run(job)
            except BaseException as error:
                job.outcome = error
            job.request = None
            self._done.put(job)
            self.wake()

    def _run(self, job: _Job) -> None:
        request = job.request
        if not isinstance(request, dict):
            job.outcome = RefusedError(
                f'a request must be a dict such as {{"code": ...}}, not a {type(request).__name__}'
            )
            return
        failure: RequestError
        try:
            content = submit(self._transport, *_read_as_batch(request), bytes)
            job.size = len(content)
            result = result_of(self._transport, content, with_pictures=self._with_pictures)
        except RequestError as error:
            # Its frames would keep the request for as long as the caller keeps the error.
            failure = error.with_traceback(None)
        except (TypeError, ValueError, OSError, RecursionError) as error:
            failure = RefusedError(f"the request cannot be sent: {error}")
        else:
            if isinstance(result, Result):
                job.size += sum(map(len, result.pictures.values()))
            job.outcome = result
            return
        failure.tag = request.get("tag")
        job.outcome = failure


def _read_as_batch(request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The route and the fields. As in a batch, a field that only tests have makes it a test."""
    given = ONLY_OF_TESTS.intersection(request)
    unset = {name for name in given if request[name] is False or request[name] in (None, "")}
    # The encoder leaves out a field that is None.
    fields = {"language": "python"} | request | dict.fromkeys({"wait_ms", *unset})
    return (TEST if given - unset else RUN), fields


class _Fatal(Exception):
    """Keeps an error of the requests' source from being taken for one request's."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def map_results(window: Window, requests: Iterable[object]) -> Generator[Outcome, None, None]:
    """Reads the requests in the caller's thread, which a database's cursor insists on."""
    source, just_read = iter(requests), False
    try:
        while not window.is_over:
            window.collect()
            # They take turns, so that a slow source does not hold back a result that is ready.
            if window.has_room and not (just_read and window.is_ready):
                just_read = True
                try:
                    window.add(next(source))
                except StopIteration:
                    window.end()
                except Exception as error:
                    window.end(error)
            elif window.is_ready:
                just_read = False
                yield window.pop()
            else:
                window.collect(block=True)
    finally:
        window.cancel()
        window.join()


def default_concurrency(transport: Transport) -> int:
    if not transport.server:
        return 8  # The fewest that a server runs at once by default.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # This keeps each core busy. More would only bring each program nearer to its timeout.
    return 2 * cores


def _progress_bar(requests: object) -> tqdm[Any]:
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress=True needs tqdm; run: pip install tqdm") from error
    return tqdm(total=len(requests) if isinstance(requests, Sized) else None, unit="run")
