"""Turns a request with Python's values into the API's JSON. The server judges what it says."""

import base64
import json
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._results import Json, Upload

# As base64 or escaped text this much still fits in a request. What is past it is uploaded.
INLINE_BYTES = 8 << 20


class Encoder:
    """Encodes one request. `uploads` has those that it made, for the caller to delete."""

    def __init__(self, upload: Callable[[bytes | os.PathLike[str]], Upload]) -> None:
        self._upload = upload
        self._room = INLINE_BYTES
        self.uploads: list[Upload] = []

    def request(self, request: Mapping[str, Any]) -> bytes:
        fields = self._program(request)
        if type(params := fields.get("params")) in (int, str) and not params:
            raise ValueError(f"the API reads params={params!r} as none; put it in a list or a dict")
        self._place_text(fields, "stdin", "stdin_upload")
        for name in ("checker", "interactor"):
            if isinstance(fields.get(name), Mapping):
                fields[name] = self._program(fields[name])
        if _is_list(fields.get("cases")):
            fields["cases"] = [self._case(case) for case in fields["cases"]]
        return _to_json(fields).encode()

    def _program(self, program: Mapping[str, Any]) -> Json:
        fields = {name: value for name, value in program.items() if value is not None}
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
            return case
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
                fields["expected_result"] = _to_json(expected)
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
        # JSON takes six bytes for a character that it escapes.
        size = len(content) if isinstance(content, bytes) else len(json.dumps(content))
        if size > self._room:
            return self._store(content.encode() if isinstance(content, str) else content)
        self._room -= size
        return content

    def _store(self, content: bytes | os.PathLike[str]) -> Upload:
        self.uploads.append(self._upload(content))
        return self.uploads[-1]


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _plain(value: object) -> object:
    if isinstance(value, Upload):
        return value.upload
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a request cannot hold a {type(value).__name__}, which JSON has no form for")


_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain).encode
