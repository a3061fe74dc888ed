"""What a request may hold, under the field names of /openapi.json."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._results import Upload

# A str is the content itself, and never the name of a local file.
Content = str | bytes | os.PathLike[str] | Upload


class _RequiredOfFile(TypedDict):
    path: str


class File(_RequiredOfFile, total=False):
    """An entry of `files` in the API's own form. It has `content` or `upload`."""

    content: Content
    upload: str | Upload
    encoding: Literal["utf-8", "base64"]
    executable: bool


Files = Mapping[str, Content] | Sequence[File]


class _Source(TypedDict):
    language: str
    code: str


class Program(_Source, total=False):
    """A checker or an interactor."""

    files: Files


class Case(TypedDict, total=False):
    """One test case.

    Where `call` is a list of arguments, `expected_result` is a plain value too. Otherwise a str in
    either holds JSON, as in a batch file.
    """

    stdin: Content
    stdin_upload: str | Upload
    args: Sequence[str]
    expected_stdout: Content
    expected_upload: str | Upload
    call: str | Sequence[Any]
    expected_result: Any


class Options(TypedDict, total=False):
    """The arguments that runs and tests share. None counts as absent."""

    stdin: Content | None
    stdin_upload: str | Upload | None
    args: Sequence[str] | None
    params: Any
    entry: str | None
    flags: Sequence[str] | None
    dependencies: Sequence[str] | None
    files: Files | None
    timeout_ms: int | None
    memory_mb: int | None
    cpu_limit_ms: int | None
    stack_mb: int | None
    wait_ms: int | None
    tag: Any
    max_output: int | None


class RunOptions(Options, total=False):
    """The keyword arguments of `run`."""

    session: str | None


class TestOptions(Options, total=False):
    """The keyword arguments of `run_tests`."""

    cases: Sequence[Case] | None
    test_code: str | None
    expected_upload: str | Upload | None
    compare: Literal["lines", "exact", "tokens", "tokens_ignore_case"] | None
    tolerance: float | None
    checker: Program | None
    interactor: Program | None
    stop_on_failure: bool | None


class RunRequest(_Source, RunOptions):
    """A request for `map` that runs a program."""


class TestRequest(_Source, TestOptions):
    """A request for `map` that tests a program."""


ONLY_OF_TESTS = TestOptions.__optional_keys__ - Options.__optional_keys__
