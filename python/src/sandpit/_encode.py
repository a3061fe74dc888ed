"""Turns a request with Python's values into the API's JSON. The server judges what it says."""

import base64
import codecs
import json
import math
import os
import re
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._requests import ONLY_OF_TESTS
from ._results import Json, Upload
from ._uploads import PIECE_BYTES

# As base64 or escaped text this much still fits in a request. What is past it is uploaded.
INLINE_BYTES = 8 << 20

_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Encoder:
    """Encodes one request. `uploads` has those that it made, for the caller to delete."""

    def __init__(self, upload: Callable[[bytes | os.PathLike[str]], Upload]) -> None:
        self._upload = upload
        self._room = INLINE_BYTES
        self._converts_windows_text = False
        self.uploads: list[Upload] = []

    def request(self, request: Mapping[str, Any]) -> bytes:
        fields = self._program(request)
        if type(params := fields.get("params")) in (int, str) and not params:
            raise ValueError(f"the API reads params={params!r} as none; put it in a list or a dict")
        if not isinstance(fields.get("session", ""), str):
            raise TypeError("session takes an id; to run in a Session, call its own run method")
        is_test = not ONLY_OF_TESTS.isdisjoint(fields)
        self._converts_windows_text = is_test and fields.get("compare") != "exact"
        self._place_text(fields, "stdin", "stdin_upload")
        for name in ("checker", "interactor"):
            if isinstance(fields.get(name), Mapping):
                fields[name] = self._program(fields[name])
        if _is_list(fields.get("cases")):
            fields["cases"] = [self._case(case) for case in fields["cases"]]
        return _to_json(fields).encode()

    def _program(self, program: Mapping[str, Any]) -> Json:
        fields = {name: value for name, value in program.items() if value is not None}
        for name in ("code", "test_code"):
            # The path's own name would be run, and the program blamed for failing.
            if isinstance(fields.get(name), os.PathLike | bytes):
                raise TypeError(f"{name} takes a str; for a file, pass path.read_text()")
        files: Any = fields.get("files")
        if isinstance(files, Mapping):
            files = [{"path": path, "content": content} for path, content in files.items()]
        if _is_list(files):
            fields["files"] = [self._file(file) for file in files]
        return fields

    def _file(self, file: object) -> object:
        if not isinstance(file, Mapping):
            raise TypeError("give files as {path: content}, or as dicts with a path and a content")
        fields = dict(file)
        content = fields.get("content")
        if "upload" in fields or "encoding" in fields:
            return fields
        if isinstance(content, os.PathLike) and os.stat(content).st_mode & stat.S_IXUSR:
            fields.setdefault("executable", True)
        match self._inline_or_upload(content):
            case Upload() as upload:
                del fields["content"]
                fields["upload"] = upload
            case bytes() as data:
                fields.update(content=base64.b64encode(data).decode(), encoding="base64")
        return fields

    def _case(self, case: object) -> object:
        if not isinstance(case, Mapping):
            raise TypeError('a case must be a dict, such as {"stdin": ..., "expected_stdout": ...}')
        fields = dict(case)
        self._place_text(fields, "stdin", "stdin_upload")
        self._place_text(fields, "expected_stdout", "expected_upload")
        has_values = not isinstance(fields.get("call"), str | None)
        if has_values:
            fields["call"] = _to_json(fields["call"])
        if "expected_result" in fields:
            expected = fields["expected_result"]
            # A table's unused column is None too, but then so is `call`.
            unused = expected is None and fields.get("call") is None
            if has_values or not (unused or isinstance(expected, str)):
                fields["expected_result"] = _to_json(_name_non_finite(expected))
        return fields

    def _place_text(self, fields: Json, name: str, name_of_upload: str) -> None:
        """These fields have no base64 form, so bytes that are not text are uploaded."""
        content = fields.get(name)
        if content is None:
            return
        if fields.get(name_of_upload):
            if content != "":
                raise ValueError(f"give {name} or {name_of_upload}, not both")
            return
        if self._converts_windows_text and isinstance(content, os.PathLike):
            content = _convert_windows_text(content)
        placed = self._inline_or_upload(content)
        if isinstance(data := placed, bytes):
            try:
                placed = data.decode()
            except UnicodeDecodeError:
                placed = self._store(data)
        del fields[name]
        fields[name_of_upload if isinstance(placed, Upload) else name] = placed

    def _inline_or_upload(self, content: object) -> object:
        if isinstance(content, bytearray | memoryview):
            content = bytes(content)
        if isinstance(content, os.PathLike):
            info = os.stat(content)
            if info.st_size > self._room or not stat.S_ISREG(info.st_mode):
                return self._store(content)
            with open(content, "rb") as file:
                content = file.read()
        if not isinstance(content, str | bytes):
            return content
        if isinstance(content, str) and not content.isascii() and _SURROGATE.search(content):
            # The server would put U+FFFD in its place.
            raise ValueError("an input holds a lone surrogate, which is not text; pass it as bytes")
        # JSON takes six bytes for a character that it escapes.
        size = len(content) if isinstance(content, bytes) else len(json.dumps(content))
        if size > self._room:
            return self._store(content.encode() if isinstance(content, str) else content)
        self._room -= size
        return content

    def _store(self, content: bytes | os.PathLike[str]) -> Upload:
        self.uploads.append(self._upload(content))
        return self.uploads[-1]


def _convert_windows_text(path: os.PathLike[str]) -> bytes | os.PathLike[str]:
    """As a batch reads a case's file: text with a byte order mark or CRLF becomes UTF-8 with LF."""
    if not os.path.isfile(path):
        return path  # A pipe can be read only once.
    with open(path, "rb") as file:
        start = end = file.readline(PIECE_BYTES)
        piece = start
        while piece and not piece.endswith(b"\n"):
            piece = file.readline(PIECE_BYTES)
            end = end[-1:] + piece
        is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not (is_utf16 or start.startswith(codecs.BOM_UTF8) or end.endswith(b"\r\n")):
            return path
        file.seek(0)
        try:
            text = file.read().decode("utf-16" if is_utf16 else "utf-8-sig")
        except UnicodeDecodeError:
            return path
    return path if "\0" in text else text.replace("\r\n", "\n").encode()


def _name_non_finite(value: object) -> object:
    """JSON has no NaN or infinity, so in a test a function's result has these objects for them."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$number": json.dumps(value)}
    if isinstance(value, Mapping):
        return {key: _name_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_name_non_finite(item) for item in value]
    return value


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _plain(value: object) -> object:
    if isinstance(value, Upload):
        return value.upload
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(
        f"a request cannot hold a {type(value).__name__}; use a list, a dict, a str or a number, "
        "or for stdin and files also bytes, a Path or an Upload"
    )


_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode
