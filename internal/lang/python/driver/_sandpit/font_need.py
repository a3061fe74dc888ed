"""Tells, before a program starts, whether its charts may need a font that must be installed."""

import os

from . import channel, fonts, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from .program import Program

_TEXT_FILES = ".csv", ".tsv", ".txt", ".json", ".jsonl", ".py", ".xml", ".yaml", ".yml"
_WORKBOOKS = ".xlsx", ".xlsm"
_ENCODINGS = set(
    "gbk gb2312 gb18030 cp936 big5 cp950 shift_jis sjis cp932 euc_jp euc_kr cp949".split()
)
# How much is looked at: bytes of a file, files of a call, and entries of a folder.
_SAMPLE, _MOST_FILES, _MOST_ENTRIES = 64 << 10, 32, 256

# The files that have no such text, with when they were changed.
_plain: "set[object]" = set()


def is_needed(program: "Program", codes: "Iterable[object]") -> bool:
    """codes are those of the program and of the earlier cells that have not been looked at."""
    fonts.is_wanted = fonts.is_wanted or _has_evidence(program, list(_strings(codes)))
    return fonts.is_wanted and not fonts.was_requested and not fonts.find()


def _has_evidence(program: "Program", strings: list[str]) -> bool:
    request = program.request
    strings += channel.items(request, "args")
    given = request.get("params", b"")[:_SAMPLE] + request.get("stdin_sample", b"")
    if fonts.has_cjk("".join(strings)) or fonts.data_has_cjk(given.decode(errors="ignore")):
        return True
    names = [text for text in dict.fromkeys(strings) if 0 < len(text) < 256]
    encodings = "utf-8", *(name for name in names if name.lower().replace("-", "_") in _ENCODINGS)
    paths = [path for _, path in zip(range(_MOST_FILES), _data_files(program, names))]
    if "stdin" in request:
        paths.append(os.fsdecode(request["stdin"]))
    return any(_file_has_cjk(path, encodings) for path in paths)


def _strings(constants: "Iterable[Any]") -> "Iterator[str]":
    """Yield the code's strings. A comment is no label."""
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, (tuple, frozenset)):
            yield from _strings(constant)
        else:
            yield from _strings(getattr(constant, "co_consts", ()))


def _data_files(program: "Program", names: list[str]) -> "Iterator[str]":
    """Yield the files that the code names, the request's, and those in folders that it names."""
    kinds, workspace = _TEXT_FILES + _WORKBOOKS, os.path.dirname(program.path)
    mounts = channel.items(program.request, "mounts")
    folders = [name.partition("*")[0] for name in names if "/" in name][:_MOST_FILES]
    folders = [folder for folder in folders if folder.strip("/") and os.path.isdir(folder)]
    for name in names:
        if name.lower().endswith(kinds):
            paths = {os.path.join(folder, name) for folder in ("", *mounts, *folders)}
            yield from filter(os.path.isfile, paths)
    for name in channel.items(program.request, "sources"):
        if name.lower().endswith(kinds):
            yield os.path.join(workspace, name)
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                paths = {entry.path for _, entry in zip(range(_MOST_ENTRIES), entries)}
        except OSError:
            continue
        yield from (p for p in sorted(paths) if p.lower().endswith(kinds) and os.path.isfile(p))


def _file_has_cjk(path: str, encodings: "tuple[str, ...]") -> bool:
    try:
        version = path, os.stat(path).st_mtime_ns, encodings
        if version in _plain:
            return False
        sample = _sample(path)
        if any(fonts.data_has_cjk(sample.decode(name, "ignore")) for name in encodings):
            return True
        _plain.add(version)
    except Exception:
        pass  # The program will say what is wrong with its file.
    return False


def _sample(path: str) -> bytes:
    if not path.lower().endswith(_WORKBOOKS):
        with open(path, "rb") as file:
            return file.read(_SAMPLE)
    with stdlib.load("zipfile").ZipFile(path) as book:
        # Some writers put the text in the sheet, and as character references.
        parts = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"}.intersection(book.namelist())
        xml = b"".join(book.open(part).read(_SAMPLE) for part in parts)
    if b"&#" in xml:
        return bytes(stdlib.load("html").unescape(xml.decode(errors="ignore")).encode())
    return xml
