"""Run code in a sandbox.

>>> with Sandpit() as pit:
...     pit.run("print(6 * 7)", language="python").stdout
'42\\n'
"""

import importlib
from typing import TYPE_CHECKING

from ._client import Sandpit
from ._policy import Policy
from ._requests import (
    Case,
    File,
    Options,
    Program,
    RunOptions,
    RunRequest,
    TestOptions,
    TestRequest,
)
from ._results import (
    CaseResult,
    FileInfo,
    Language,
    Result,
    SessionInfo,
    Status,
    TestResult,
    Upload,
    Verdict,
)
from ._session import Session
from ._stream import Event, Stream
from .errors import (
    AuthenticationError,
    BusyError,
    ClosedError,
    ConnectionFailedError,
    HostError,
    NotFoundError,
    ProtocolError,
    RefusedError,
    RequestError,
    SandpitError,
    ServerEndedError,
    ServerStartError,
)

if TYPE_CHECKING:
    from ._async import AsyncSandpit, AsyncSession, AsyncStream
else:

    def __getattr__(name: str) -> object:
        # Importing asyncio takes about as long as all the rest.
        if name in ("AsyncSandpit", "AsyncSession", "AsyncStream"):
            return getattr(importlib.import_module("._async", __package__), name)
        raise AttributeError(f"module 'sandpit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AsyncSandpit",
    "AsyncSession",
    "AsyncStream",
    "AuthenticationError",
    "BusyError",
    "Case",
    "CaseResult",
    "ClosedError",
    "ConnectionFailedError",
    "Event",
    "File",
    "FileInfo",
    "HostError",
    "Language",
    "NotFoundError",
    "Options",
    "Policy",
    "Program",
    "ProtocolError",
    "RefusedError",
    "RequestError",
    "Result",
    "RunOptions",
    "RunRequest",
    "Sandpit",
    "SandpitError",
    "ServerEndedError",
    "ServerStartError",
    "Session",
    "SessionInfo",
    "Status",
    "Stream",
    "TestOptions",
    "TestRequest",
    "TestResult",
    "Upload",
    "Verdict",
]
