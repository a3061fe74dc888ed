"""What the server answers, under the field names of /openapi.json."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ._notebook import add_picture, show_list, show_status, show_value, text_bundle

Status = Literal[
    "running",
    "ok",
    "error",
    "compile_error",
    "install_error",
    "timeout",
    "memory_limit",
    "refused",
    "internal_error",
]
Verdict = Literal[
    "accepted",
    "wrong_answer",
    "time_limit",
    "memory_limit",
    "output_limit",
    "runtime_error",
    "checker_error",
]
Json = dict[str, Any]
_Record = TypeVar("_Record", bound="Record")


@dataclass(kw_only=True)
class Record:
    """A JSON object of the server's. It is plain data, and needs no client."""

    def __post_init__(self) -> None:
        self._json: Json = {}

    def to_dict(self) -> Json:
        """The object as it came, with any fields that are newer than this client."""
        return dict(self._json)

    @classmethod
    def from_dict(cls: type[_Record], reply: Json) -> _Record:
        """The reverse of `to_dict`. It also reads a line that `sandpit batch` wrote."""
        known = cls.__dataclass_fields__
        fields = {name: value for name, value in reply.items() if name in known}
        for name, kind in (("files", FileInfo), ("cases", CaseResult)):
            if name in fields:
                fields[name] = [kind.from_dict(item) for item in fields[name]]
        record = cls(**fields)
        record._json = reply
        return record


@dataclass(kw_only=True)
class FileInfo(Record):
    """A file that a program made or changed."""

    path: str
    size: int
    mime_type: str
    saved_as: str | None = None


@dataclass(kw_only=True)
class Result(Record):
    """How a program ended, or with the status `running` how far it has come."""

    status: Status
    exit_code: int
    stdout: str
    stderr: str
    result: Any = None
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    files: list[FileInfo] = field(default_factory=list)
    between_calls: str = ""
    truncated: bool
    retry: bool = False
    id: str | None = None
    session: str | None = None
    tag: Any = None
    installed: list[str] = field(default_factory=list)
    isolation: str | None = None
    duration_ms: float
    cpu_ms: float
    peak_memory_bytes: int

    def __post_init__(self) -> None:
        super().__post_init__()
        # The bytes of the first pictures among `files`, by path.
        self.pictures: dict[str, bytes] = {}

    @property
    def has_result(self) -> bool:
        """Tells a `result` of JSON null from none at all, which are both None."""
        return "result" in self._json

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        value = show_value(self.result) if self.has_result else ""
        others = [f"{f.path} ({f.size:,} bytes)" for f in self.files if f.path not in self.pictures]
        ending = [show_status(self.status, self.error), *self.notes, show_list(others)]
        bundle = text_bundle([self.between_calls, self.stdout, self.stderr, value, *ending])
        for file in self.files:
            if file.path in self.pictures:
                add_picture(bundle, file.path, file.mime_type, self.pictures[file.path])
        return bundle


@dataclass(kw_only=True)
class CaseResult(Result):
    """One test case. A wrong answer has the status `ok`, so go by `passed` or `verdict`."""

    passed: bool
    verdict: Verdict
    name: str | None = None


@dataclass(kw_only=True)
class TestResult(Record):
    """The status is `ok` if every case passed, `error` if one failed, or else says why none ran."""

    # pytest would take it for a class of tests.
    __test__ = False

    status: Status
    verdict: Verdict | None = None
    passed: int
    failed: int
    not_run: int = 0
    error: str | None = None
    stderr: str = ""
    notes: list[str] = field(default_factory=list)
    retry: bool = False
    id: str | None = None
    tag: Any = None
    installed: list[str] = field(default_factory=list)
    cases: list[CaseResult]

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        failures = [
            f"{case.name or f'cases[{index}]'}: {case.verdict}: {case.error}"
            for index, case in enumerate(self.cases)
            if not case.passed
        ]
        status = show_status(self.status, self.error)
        counts = f"{self.passed} passed, {self.failed} failed"
        return text_bundle([status, counts, show_list(failures), self.stderr, *self.notes])


@dataclass(kw_only=True)
class Upload(Record):
    """A file that the server holds for later runs. `upload` is its id."""

    upload: str
    size: int
    expires_at: str


@dataclass(kw_only=True)
class SessionInfo(Record):
    """An open session of this token's."""

    id: str
    languages: list[str]
    age_ms: int
    idle_ms: int


@dataclass(kw_only=True)
class Language(Record):
    """A language that the server knows. `hint` says how to get one that is not available."""

    id: str
    available: bool
    name: str | None = None
    aliases: list[str] = field(default_factory=list)
    extensions: list[str] = field(default_factory=list)
    version: str | None = None
    hint: str | None = None


AnyResult = TypeVar("AnyResult", bound=Result | TestResult)
