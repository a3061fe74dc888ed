"""Turns any value into JSON, by the table in docs/handlers.md."""

import sys

from . import stdlib
from .failure import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

quote: "Callable[[str], str]" = stdlib.load("_json").encode_basestring
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class Number(str):
    """The digits of a JSON number."""


def is_a(value: object, module: str, *names: str) -> bool:
    """Test for a library's class. No value has it unless the library is loaded."""
    kinds = (getattr(sys.modules.get(module), name, None) for name in names)
    return any(isinstance(kind, type) and isinstance(value, kind) for kind in kinds)


class Writer:
    """Encodes one value."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        # The keys from the result to the value that is being written.
        self._path: list[object] = []
        # For each container that is being written, the length of its path.
        self._open: dict[int, int] = {}

    def encode(self, value: object) -> str:
        try:
            self.write(value)
        except RecursionError:
            raise UsageError("the result is nested too deeply to return") from None
        return "".join(self._parts)

    def write(self, value: "Any") -> None:
        add = self._parts.append
        if isinstance(value, str):
            add(value if type(value) is Number else quote(value))
        elif value is None:
            add("null")
        elif value is True or value is False:
            add("true" if value else "false")
        elif isinstance(value, int):
            add(int.__repr__(value))
        elif isinstance(value, float):
            digits = float.__repr__(value)
            add(self.not_finite(_NOT_FINITE[digits]) if digits in _NOT_FINITE else digits)
        elif id(value) in self._open:
            here = self._name(len(self._path))
            there = self._name(self._open[id(value)])
            raise UsageError(f"the result has a cycle: {here} is {there}")
        else:
            self._open[id(value)] = len(self._path)
            if isinstance(value, dict):
                self._members("{", ((self._key(k), v) for k, v in value.items()), "}")
            elif isinstance(value, (list, tuple)):
                self._members("[", enumerate(value), "]")
            else:
                self.write(self.simplify(value))
            del self._open[id(value)]

    def simplify(self, value: object) -> object:
        simpler = as_data(value)
        if simpler is value:
            simpler = _fallback(value)
        return self.describe(value) if simpler is value else simpler

    def not_finite(self, name: str) -> str:
        return "null"

    def describe(self, value: object) -> object:
        """Give a value of which nothing is known in simpler terms."""
        has_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
        return (not has_text and _public_attributes(value)) or str(value)

    def _members(self, opening: str, members: "Iterable[tuple[Any, Any]]", closing: str) -> None:
        add, comma = self._parts.append, ""
        add(opening)
        for key, member in members:
            add(f"{comma}{quote(key)}:" if opening == "{" else comma)
            comma = ","
            self._path.append(key)
            self.write(member)
            self._path.pop()
        add(closing)

    def _key(self, key: object) -> str:
        if not isinstance(key, (str, int, float, tuple)):
            key = as_data(key)
        if isinstance(key, str):
            return key
        text = Writer().encode(key)
        return str(key) if text.startswith('"') else text

    def _name(self, depth: int) -> str:
        return "result" + "".join(
            f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{step!r}]"
            for step in self._path[:depth]
        )


class GradedWriter(Writer):
    """Lets nothing that JSON lacks pass for an expected null or string."""

    def not_finite(self, name: str) -> str:
        return f'{{"$number":"{name}"}}'

    def describe(self, value: object) -> object:
        return _public_attributes(value) or {"$object": type(value).__name__}

    def _key(self, key: object) -> str:
        text = super()._key(key)
        return _NOT_FINITE.get(float.__repr__(key), text) if isinstance(key, float) else text


def as_data(value: "Any") -> object:
    """Give a data value in simpler terms, and any other value back."""
    if isinstance(value, (set, frozenset)):
        # Sets compare as subsets, which is no order.
        members = [as_data(each) if isinstance(each, frozenset) else each for each in value]
        try:
            return sorted(members)  # type: ignore[type-var]
        except TypeError:
            return sorted(members, key=repr)
    if isinstance(value, (bytes, bytearray, memoryview)):
        try:
            return bytes(value).decode()
        except UnicodeDecodeError:
            return stdlib.load("binascii").b2a_base64(bytes(value), newline=False).decode()
    if isinstance(value, complex):
        return {"real": value.real, "imag": value.imag}
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if is_a(value, "datetime", "date", "time"):
        return value.isoformat()
    if is_a(value, "datetime", "timedelta"):
        return _duration(value)
    if is_a(value, "decimal", "Decimal"):
        return Number(value) if value.is_finite() else float("nan" if value.is_nan() else value)
    if is_a(value, "fractions", "Fraction"):
        return value.numerator if value.denominator == 1 else float(value)
    if is_a(value, "enum", "Enum"):
        return value.value
    if is_a(value, "uuid", "UUID") or is_a(value, "os", "PathLike"):
        return str(value)
    if hasattr(type(value), "__dataclass_fields__") and "dataclasses" in sys.modules:
        return {f.name: getattr(value, f.name) for f in sys.modules["dataclasses"].fields(value)}
    if is_a(value, "pydantic.main", "BaseModel"):
        return value.model_dump() if hasattr(value, "model_dump") else value.dict()
    if is_a(value, "numpy", "ndarray", "generic"):
        return _numpy(value)
    if is_a(value, "pandas", "DataFrame", "Series", "Index"):
        return _pandas(value)
    if is_a(value, "_collections_abc", "Mapping"):
        return dict(value)
    return value


def _fallback(value: "Any") -> object:
    """Give a value that is not data in simpler terms, or else back. An iterator is used up."""
    if isinstance(value, BaseException):
        return {"name": type(value).__name__, "message": str(value)}
    if is_a(value, "polars", "DataFrame"):
        return value.to_dicts()
    if hasattr(type(value), "tolist"):
        return value.tolist()
    if is_a(value, "collections", "UserString") or is_a(value, "io", "IOBase"):
        return str(value)
    if is_a(value, "_collections_abc", "Iterator", "Collection"):
        return list(value)
    return value


def _public_attributes(value: object) -> "dict[str, object]":
    fields = {} if callable(value) else getattr(value, "__dict__", {})
    return {k: v for k, v in fields.items() if not k.startswith("_")}


def _duration(span: "Any") -> str:
    sign, span = ("-", -span) if span.days < 0 else ("", span)
    whole = span.days * 86400 + span.seconds
    seconds = f"{whole}.{span.microseconds:06}".rstrip("0").rstrip(".")
    return f"{sign}PT{seconds}S"


def _numpy(value: "Any") -> object:
    kind, size = value.dtype.kind, value.dtype.itemsize
    # tolist gives fine times as integers, and short floats with digits that they never had.
    if kind in "mM" or (kind == "f" and size != 8):
        if value.ndim:
            return list(sys.modules["numpy"].asarray(value))
        if kind == "f":
            return float(str(value))
        if kind == "m":
            return value.astype("timedelta64[us]").tolist()
        return None if str(value) == "NaT" else str(value).replace(".000000000", "")
    return value.tolist()


def _pandas(value: "Any") -> object:
    if is_a(value, "pandas", "Index"):
        return value.tolist()
    index = value.index
    # Unnamed integers only number the rows. Any other index is data.
    numbered = index.name is None and (index.dtype.kind == "i" or index.empty)
    if value.ndim == 1:
        # In what value_counts gives, even such integers are the data.
        only_values = numbered and value.name not in ("count", "proportion")
        if only_values or not index.is_unique:
            return value.tolist()
        return dict(zip(index.tolist(), value.tolist()))
    columns = value.columns.tolist()
    rows = [dict(zip(columns, row)) for row in value.itertuples(index=False, name=None)]
    if numbered:
        return rows
    unnamed = "index" if index.nlevels == 1 else "level_{}"
    levels = [unnamed.format(n) if name is None else name for n, name in enumerate(index.names)]
    labels = index.tolist() if is_a(index, "pandas", "MultiIndex") else zip(index.tolist())
    return [{**dict(zip(levels, label)), **row} for label, row in zip(labels, rows)]
