"""Sends a file to the server, a piece at a time."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Protocol
from urllib.parse import quote

from ._decode import record_of
from ._reply import Reply
from ._results import Upload
from ._transport import BodyError, Request, Transport
from .errors import NotFoundError

PIECE_BYTES = 256 << 10


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Readable


def upload(transport: Transport, source: Source) -> Upload:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return upload(transport, file)
    if isinstance(source, bytes | bytearray | memoryview):
        source = io.BytesIO(source)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TypeError("upload takes a path, bytes or a file that is open in binary mode")
    body = _Body(source)
    # With the length, a file that is past the quota is refused before it is sent.
    headers = {"Content-Length": str(body.size)} if body.size else {}
    request = Request("POST", "/v1/uploads", headers, body, can_repeat=body.start is not None)
    return record_of(Upload, transport.call(request, Reply.read_json))


def delete_upload(transport: Transport, upload: Upload | str) -> None:
    # It has expired, or an attempt whose reply was lost has deleted it.
    with contextlib.suppress(NotFoundError):
        transport.call(deletion_of(upload), Reply.read)


def deletion_of(upload: Upload | str) -> Request:
    name = upload.upload if isinstance(upload, Upload) else upload
    return Request("DELETE", f"/v1/uploads/{quote(name, safe='')}")


class _Body:
    """A file from where it stands now. Only one that can seek can be sent again."""

    def __init__(self, file: Readable) -> None:
        self._file = file
        self.start: int | None = None
        # Zero is unknown: some files that have content claim it.
        self.size = 0
        if isinstance(file, io.IOBase) and file.seekable():
            self.start = file.tell()
            with contextlib.suppress(OSError, ValueError):
                self.size = max(0, file.seek(0, os.SEEK_END) - self.start)

    def __iter__(self) -> Iterator[bytes]:
        try:
            if self.start is not None and isinstance(self._file, io.IOBase):
                self._file.seek(self.start)
            if not self.size:
                while piece := self._file.read(PIECE_BYTES):
                    yield piece
            left = self.size
            while left:
                piece = self._file.read(min(left, PIECE_BYTES))
                if not piece:
                    raise OSError("the file shrank while it was being uploaded")
                left -= len(piece)
                yield piece
        except OSError as error:
            raise BodyError(error) from error
