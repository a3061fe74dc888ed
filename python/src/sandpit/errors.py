"""What the client raises. A program's own failure is never among these: it is a result."""

from typing import TYPE_CHECKING, Any, Literal, NoReturn

from ._results import Result, TestResult


class SandpitError(Exception):
    """The base of every error of this package."""


class RequestError(SandpitError):
    """One request got no verdict on its program. Its attributes are those of a batch's line."""

    status: Literal["refused", "internal_error"] = "refused"
    # Whether the same request may succeed later.
    retry: bool = False
    http_status: int | None = None
    tag: Any = None

    @property
    def error(self) -> str:
        """The cause and, where known, the fix."""
        return str(self)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            # `map` can yield these among its results, where Python's message would hide the cause.
            raise AttributeError(
                f"{self!r} has no attribute {name!r}; tell the errors that map yields from its "
                "results with isinstance(item, sandpit.RequestError)"
            )


class RefusedError(RequestError):
    """The request is malformed or too large, or the policy forbids it."""


class NotFoundError(RefusedError):
    """The session, run, file or upload has ended, or never existed for this token."""


class BusyError(RequestError):
    """The server still had no room after every retry."""

    retry = True


class HostError(RequestError):
    """The host failed, or had a hand in the result. It says nothing of the program."""

    status = "internal_error"
    retry = True
    # What came of the program, where the server gave a result with `retry`.
    result: Result | TestResult | None = None


class AuthenticationError(SandpitError):
    """The server does not accept this token, user or host name."""


class ConnectionFailedError(SandpitError):
    """The server could not be reached, or every retry was cut off."""


class ProtocolError(SandpitError):
    """The reply is not one that this client can read."""


class ServerStartError(SandpitError):
    """The private server did not start."""


class ServerEndedError(SandpitError):
    """The private server has died, and its sessions, files and uploads with it."""


class ClosedError(SandpitError):
    """The client or the session has been closed."""
