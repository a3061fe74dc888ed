"""Chooses the function to give to a check(candidate) that test code never calls."""

from types import CodeType
from typing import Any

from .. import entry
from ..failure import UsageError


def choose(names: dict[str, Any], named: str, parameter: str, in_tests: set[str]) -> object:
    """Without an entry, it is the one function that nothing else uses."""
    if named:
        return entry.find(names, named)
    functions = entry.defined(names)
    if parameter in functions:
        return entry.find(names, parameter)
    # A demonstration calls the function that is meant.
    own = {name: f for name, f in functions.items() if not _is_demonstration(name)} or functions
    used = {
        name
        for path, function in own.items()
        for name in _names_in(function)
        if name != path.rpartition(".")[2]
    }
    choices = list(own)
    for is_likely in (
        lambda path: path.startswith("Solution."),
        lambda path: "." not in path,
        lambda path: not path.startswith("_"),
        lambda path: path.rpartition(".")[2] not in used,
        lambda path: path not in in_tests,
    ):
        choices = list(filter(is_likely, choices)) or choices
    if len(choices) != 1:
        problem = f"test_code does not say which function is its {parameter}"
        raise UsageError(f"{problem}; {entry.advice(names)}")
    return entry.find(names, choices[0])


def _is_demonstration(name: str) -> bool:
    return name in ("main", "test") or name.startswith("test_")


def _names_in(function: Any) -> set[str]:
    pending = [getattr(getattr(function, "__wrapped__", function), "__code__", None)]
    names: set[str] = set()
    while pending:
        code = pending.pop()
        if isinstance(code, CodeType):
            names.update(code.co_names)
            pending += code.co_consts
    return names
