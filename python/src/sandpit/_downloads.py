"""Fetches the files that programs made, and saves them where the caller says and nowhere else."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from ._notebook import PICTURE_TYPES
from ._reply import Reply
from ._results import FileInfo, Result
from ._transport import Request, Transport
from .errors import ProtocolError, SandpitError

PIECE_BYTES = 256 << 10
MAX_PICTURES = 20
MAX_PICTURE_BYTES = 16 << 20

StrPath = str | os.PathLike[str]


def download(
    transport: Transport, source: Result | str, file: FileInfo | str, to: StrPath | None
) -> bytes | Path:
    if to is None:
        return transport.call(_request(source, file), Reply.read)
    if os.path.isdir(to) or os.fspath(to).endswith(("/", os.sep)):
        return _save_within(transport, source, file, Path(to), overwrite=False)
    target = Path(os.path.realpath(to))
    if target.exists() and not target.is_file():
        raise ValueError(f"{to} is not a regular file")
    _save(transport, _request(source, file), lambda _: target)
    return Path(to)


def save_all(transport: Transport, result: Result, folder: StrPath, overwrite: bool) -> list[Path]:
    return [_save_within(transport, result, file, Path(folder), overwrite) for file in result.files]


def fetch_pictures(transport: Transport, result: Result) -> None:
    """Later the server may be gone, or a session's next call may have drawn over the file."""
    room = MAX_PICTURE_BYTES
    for file in result.files:
        if file.mime_type in PICTURE_TYPES and file.size <= room:
            if len(result.pictures) == MAX_PICTURES:
                return
            request = _request(result, file)._replace(headers={"Range": f"bytes=0-{room}"})
            try:
                # The range holds a file that a session's background work is still writing.
                content = transport.call(request, Reply.read) if file.size else b""
            except SandpitError as error:
                # The program has run, so its result must not be lost for a picture.
                result.notes = [*result.notes, f"the pictures could not all be fetched: {error}"]
                return
            if 0 < len(content) <= room:
                result.pictures[file.path] = content
                room -= len(content)


def _request(source: Result | str, file: FileInfo | str) -> Request:
    if not isinstance(source, Result | str) or not isinstance(file, FileInfo | str | os.PathLike):
        raise TypeError("download takes the Result of a run or its id, and then a file or its path")
    holder = source if isinstance(source, str) else source.id or source.session
    if not holder:
        raise ValueError("this result has no id, so the server keeps no files for it")
    path = file.path if isinstance(file, FileInfo) else os.fspath(file)
    return Request("GET", f"/v1/files/{quote(holder, safe='')}?path={quote(path, safe='')}")


def _save_within(
    transport: Transport, source: Result | str, file: FileInfo | str, folder: Path, overwrite: bool
) -> Path:
    def choose(reply: Reply) -> Path:
        # The server has the list of the names that editors, agents and shells obey.
        name = reply.response.getheader("Sandpit-Save-As")
        if not name:
            raise ProtocolError("this server is too old to save to a folder; name each file")
        target = _place_within(folder, unquote(name))
        if not overwrite and os.path.lexists(target):
            raise FileExistsError(f"{target} exists; name the file itself, or pass overwrite=True")
        return target

    return _save(transport, _request(source, file), choose)


def _place_within(folder: Path, name: str) -> Path:
    parts = name.split("/")
    if any(part in ("", ".", "..") or (os.name == "nt" and _is_special(part)) for part in parts):
        raise ValueError(f"the path {name!r} cannot be saved within a folder")
    target = folder.joinpath(*parts)
    if Path(os.path.realpath(target)) != Path(os.path.realpath(folder), *parts):
        raise ValueError(f"{target} is reached through a link, so it was not saved")
    return target


def _is_special(name: str) -> bool:
    """Whether Windows reads a drive, a folder, a stream or a device in the name."""
    device = r"^(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)"
    return re.search(rf"[:\\]|[. ]$|{device}", name, re.IGNORECASE) is not None


def _save(transport: Transport, request: Request, choose: Callable[[Reply], Path]) -> Path:
    """A file that is there stays whole until the new one is."""

    def write(reply: Reply) -> Path:
        target = choose(reply)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".sandpit-{os.urandom(8).hex()}.part")
        try:
            with open(partial, "xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, partial)
                while piece := reply.read_some(PIECE_BYTES):
                    file.write(piece)
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
        return target

    return transport.call(request, write)
