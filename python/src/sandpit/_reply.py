"""One HTTP reply, and the error that stands for one that is no success."""

from collections.abc import Callable
from http.client import HTTPException, HTTPResponse
from typing import Any, TypeVar

from ._decode import parse_json
from ._results import Json
from .errors import (
    AuthenticationError,
    BusyError,
    HostError,
    NotFoundError,
    ProtocolError,
    RefusedError,
    RequestError,
    SandpitError,
)

_Read = TypeVar("_Read")


class LostError(Exception):
    """An attempt got no whole reply from Sandpit. It is retried, and never reaches a user."""

    def __init__(self, cause: object, *, was_sent: bool = True) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.was_sent = was_sent


class Reply:
    """Its reads raise LostError, so that no local file's OSError is taken for the network's."""

    def __init__(self, response: HTTPResponse) -> None:
        self.response = response

    def read(self) -> bytes:
        return _guarded(self.response.read)

    def read_some(self, most: int) -> bytes:
        data = _guarded(lambda: self.response.read(most))
        if not data and self.response.length:
            raise LostError("the reply was cut off")
        return data

    def read_line(self) -> bytes:
        line = _guarded(self.response.readline)
        if not line.endswith(b"\n"):
            raise LostError("the stream was cut off")
        return line

    def read_json(self) -> Any:
        return parse_json(self.read())

    def retry_after(self) -> float:
        seconds = self.response.getheader("Retry-After", "")
        return float(seconds) if seconds.isdecimal() else 0

    def error(self) -> SandpitError | LostError:
        code, content = self.response.status, self.read()
        try:
            fields = parse_json(content)
        except ProtocolError:
            fields = None
        if isinstance(fields, dict) and fields.get("status") in ("refused", "internal_error"):
            return error_of(fields, code)
        # Something else has answered, such as a proxy in front of the server.
        text = f"HTTP {code} {self.response.reason}: {content[:200].decode(errors='replace')!r}"
        if code in (502, 503, 504):
            return LostError(text)
        if code in (401, 403, 413, 429) or code >= 500:
            return error_of({"error": text}, code)
        return ProtocolError(f"the reply is not Sandpit's, so check the url: {text}")


def error_of(fields: Json, code: int) -> SandpitError:
    message = fields.get("error") or "; ".join(fields.get("notes", ())) or "the host failed"
    if code in (401, 403):
        return AuthenticationError(f"{message}; check token=" if code == 401 else message)
    error: RequestError
    if code == 429:
        error = BusyError(message)
    elif code >= 500 or fields.get("retry") or fields.get("status") == "internal_error":
        error = HostError(message)
    elif code == 404:
        error = NotFoundError(message)
    else:
        error = RefusedError(message)
    error.http_status, error.tag = code, fields.get("tag")
    return error


def _guarded(read: Callable[[], _Read]) -> _Read:
    try:
        return read()
    except (OSError, HTTPException) as error:
        raise LostError(error) from error
