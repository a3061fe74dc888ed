"""Chooses the function to give to a check(candidate) that test code never calls."""

import ast
from types import CodeType
from typing import Any

from .. import entry, stdlib
from ..failure import UsageError
from .source import Function, required_parameters, walk


def choose(names: dict[str, Any], named: str, check: Function, in_tests: set[str]) -> object:
    """Without an entry, it is the one function that nothing else uses."""
    if named:
        return entry.find(names, named)
    functions, parameter = entry.defined(names), required_parameters(check)[0]
    if parameter in functions:
        return entry.find(names, parameter)
    # A demonstration calls the function that is meant.
    own = {name: f for name, f in functions.items() if not _is_demonstration(name)} or functions
    calls = [n for n in walk(check) if isinstance(n, ast.Call)]
    calls = [call for call in calls if getattr(call.func, "id", "") == parameter]
    choices = [path for path in own if len(own) == 1 or _fits(path, own[path], calls)] or list(own)
    # What is only called by a function that cannot be meant may still be meant itself.
    mentions = {path: _names_in(own[path]) - {path.rpartition(".")[2]} for path in own}
    used: set[str] = set()
    pending = choices[:]
    while pending:
        fresh = mentions[pending.pop()] - used
        used |= fresh
        pending += [path for path in own if path.rpartition(".")[2] in fresh]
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


def _fits(path: str, function: Any, calls: list[ast.Call]) -> bool:
    """Say whether it takes the arguments of any call. A test may pass wrong ones on purpose."""
    try:
        signature = stdlib.load("inspect").signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return True
    first = next(iter(signature.parameters), "")
    bound = [None] if "." in path and first in ("self", "cls") else []
    for call in calls:
        keywords = {each.arg or "**": None for each in call.keywords}
        if "**" in keywords or any(isinstance(each, ast.Starred) for each in call.args):
            return _fits(path, function, [])
        # A method's first parameter may have any name.
        for own in (bound, [None]) if "." in path else ([],):
            try:
                signature.bind(*own, *call.args, **keywords)
                return True
            except TypeError:
                pass
    # Where the arguments are unknown, a demonstration is what takes none and prints.
    takes_some = len(signature.parameters) > len(bound)
    return not calls and (takes_some or "print" not in _names_in(function))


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
