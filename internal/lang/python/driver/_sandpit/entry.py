"""Finds the function that a request's `entry` names."""

from .failure import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Names = dict[str, Any]

# LeetCode's class.
_SOLUTION = "Solution"
_MOST_LISTED = 20


def find(names: "Names", *entries: str) -> "Callable[..., Any]":
    """Give the first of entries that the program defines. Each is a name, or a path with dots."""
    for entry in entries:
        for path in entry, f"{_SOLUTION}.{entry}":
            first, *rest = path.split(".")
            value: Any = names.get(first)
            for name in rest:
                value = _member(value, name)
            if callable(value):
                return value  # type: ignore[no-any-return]
    raise UsageError(f"the program has no function {' or '.join(entries)}; {advice(names)}")


def _member(holder: "Any", name: str) -> object:
    if holder is None:
        return None
    if isinstance(holder, type):
        member = next((vars(c)[name] for c in holder.__mro__ if name in vars(c)), None)
        if member is None:
            return None
        if not isinstance(member, (staticmethod, classmethod, type)):
            holder = holder()
    return getattr(holder, name, None)


def defined(names: "Names") -> "dict[str, Any]":
    """Give the program's own functions and public methods, by their entries."""
    found = {}
    for name, value in list(names.items()):
        if not callable(value) or getattr(value, "__module__", "") not in _modules(names):
            continue
        if not isinstance(value, type):
            found[name] = value
            continue
        for method, member in vars(value).items():
            function = getattr(member, "__func__", member)
            if callable(function) and not method.startswith("_"):
                found[f"{name}.{method}"] = function
    return found


def _modules(names: "Names") -> "tuple[str, ...]":
    """A session's cells run under either name."""
    return "__main__", module_name(names)


def module_name(names: "Names") -> str:
    """Give the name by which the program's file would be imported."""
    return str(names.get("__file__", "main")).rpartition("/")[2].removesuffix(".py")


def advice(names: "Names") -> str:
    entries = list(defined(names))
    if not entries:
        return "it defines no function"
    more = ", ..." if len(entries) > _MOST_LISTED else ""
    return f"`entry` can name one that it defines: {', '.join(entries[:_MOST_LISTED])}{more}"
