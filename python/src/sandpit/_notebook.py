"""How a result looks in a notebook. All that a program wrote stays text."""

from __future__ import annotations

import base64
import html
import reprlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Result, TestResult

# What a browser shows. In an <img>, an SVG's scripts do not run.
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
MAX_CHARACTERS = 20_000
MAX_LISTED = 50


def show_result(result: Result) -> dict[str, str]:
    parts = [result.between_calls, result.stdout, result.stderr]
    if result.has_result:
        parts.append(_show_value(result.result))
    parts.append(_status_line(result))
    parts += result.notes
    others = [file for file in result.files if file.path not in result.pictures]
    parts.append(_show_list([f"{file.path} ({file.size:,} bytes)" for file in others]))
    bundle = _bundle(parts)
    for file in result.files:
        if file.path in result.pictures and file.mime_type in PICTURE_TYPES:
            data = base64.b64encode(result.pictures[file.path]).decode()
            name = html.escape(file.path)
            bundle["text/html"] += f'<img src="data:{file.mime_type};base64,{data}" alt="{name}">'
            if file.mime_type in ("image/png", "image/jpeg"):
                # For viewers that show no HTML. A bundle has room for one of a type.
                bundle.setdefault(file.mime_type, data)
    return bundle


def show_tests(tests: TestResult) -> dict[str, str]:
    failures = [
        f"{case.name or f'cases[{index}]'}: {case.verdict}: {case.error}"
        for index, case in enumerate(tests.cases)
        if not case.passed
    ]
    counts = f"{tests.passed} passed, {tests.failed} failed"
    return _bundle([_status_line(tests), counts, _show_list(failures), tests.stderr, *tests.notes])


def _status_line(result: Result | TestResult) -> str:
    return f"[{result.status}] {result.error or ''}".rstrip()


def _show_value(value: object) -> str:
    short = reprlib.Repr()
    short.maxlist = short.maxdict = MAX_LISTED
    short.maxstring = short.maxlong = short.maxother = MAX_CHARACTERS
    # A session gives the text of a value that is not JSON, such as a table.
    return value if isinstance(value, str) else short.repr(value)


def _show_list(lines: list[str]) -> str:
    more = [f"[... {len(lines) - MAX_LISTED:,} more ...]"] if len(lines) > MAX_LISTED else []
    return "\n".join(lines[:MAX_LISTED] + more)


def _bundle(parts: list[str]) -> dict[str, str]:
    text = "\n".join(_shorten(part).removesuffix("\n") for part in parts if part)
    # A JavaScript string can hold half a character, which no notebook could be saved with.
    text = text.encode(errors="replace").decode()
    return {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>"}


def _shorten(text: str) -> str:
    cut, half = len(text) - MAX_CHARACTERS, MAX_CHARACTERS // 2
    if cut <= 0:
        return text
    return f"{text[:half]}\n[... {cut:,} characters not shown ...]\n{text[-half:]}"
