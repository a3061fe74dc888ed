"""Reads the API's JSON, in which a program's value may be more than Python's parser takes."""

import json
import re
from typing import Any, TypeVar

from ._results import Record
from .errors import ProtocolError

# Well within the recursion limit of the parser, and of what may then print or copy the value.
MAX_DEPTH = 100

_Record = TypeVar("_Record", bound=Record)


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        pass
    try:
        try:
            return json.loads(content, parse_int=_parse_integer)
        except RecursionError:
            reply = json.loads(_cut_depth(content), parse_int=_parse_integer)
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"cannot read the reply {content[:100]!r}: {error}") from None
    if isinstance(reply, dict):
        note = (
            f"a value was too deep for Python, so None stands for what is past {MAX_DEPTH} levels"
        )
        reply.update(notes=[*reply.get("notes", []), note])
    return reply


def record_of(kind: type[_Record], reply: Any) -> _Record:
    try:
        return kind.from_dict(reply)
    except (TypeError, AttributeError) as error:
        raise ProtocolError(f"the reply is no {kind.__name__}: {error}") from None


def _parse_integer(digits: str) -> object:
    try:
        return int(digits)
    except ValueError:
        from decimal import Decimal

        # It has more digits than Python agrees to read. This equals it, and takes linear time.
        return Decimal(digits)


def _cut_depth(content: bytes) -> bytes:
    # Without escapes a string ends at the next quote. Each keeps its length.
    plain = content.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    kept, start, depth = bytearray(), 0, 0
    for token in re.finditer(rb'"[^"]*"|([\[{])|([\]}])', plain):
        if token[1]:
            depth += 1
            if depth == MAX_DEPTH + 1:
                kept += content[start : token.start()] + b"null"
        elif token[2]:
            if depth == MAX_DEPTH + 1:
                start = token.end()
            depth -= 1
    return bytes(kept) + content[start:]
