"""Finds and runs plain test functions, Test classes and unittest's cases."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

from .. import recursion, stdlib
from ..failure import UsageError

# It raises unless it passes.
Test = Callable[[], None]


def tests(defined: dict[str, Any]) -> Iterator[tuple[str, Test]]:
    """Yield the tests among what test code has defined, with their names."""
    unittest = sys.modules.get("unittest")
    classes = {name: value for name, value in defined.items() if isinstance(value, type)}
    cases = [kind for kind in classes.values() if unittest and issubclass(kind, unittest.TestCase)]
    mixins = {base for kind in cases for base in kind.__mro__}
    for name, value in defined.items():
        if name not in classes:
            if (
                name.startswith("test")
                and isinstance(value, FunctionType)
                and not is_skipped(value)
            ):
                yield name, plain(value)
        elif value in cases:
            for method in _methods(value):
                yield f"{name}.{method}", partial(_run_case, value, method)
        elif name.startswith("Test") and value not in mixins:
            for method in _methods(value):
                yield f"{name}.{method}", partial(_run_method, value, method)


def is_skipped(value: object) -> bool:
    marks = "__unittest_skip__", "__unittest_expecting_failure__"
    return any(getattr(value, mark, False) for mark in marks)


def _methods(kind: type) -> list[str]:
    names = dict.fromkeys(name for base in reversed(kind.__mro__) for name in vars(base))
    found = [name for name in names if name.startswith("test") and callable(getattr(kind, name))]
    if not found and "runTest" in names and not kind.__module__.startswith("unittest"):
        found = ["runTest"]
    return [name for name in found if not is_skipped(kind) and not is_skipped(getattr(kind, name))]


def plain(function: Callable[[], object]) -> Test:
    return partial(call, function)


def call(function: Callable[..., Any], *arguments: object) -> None:
    recursion.start_here()
    finish(function(*arguments))


def finish(returned: Any) -> None:
    """See a test function through, given what it returned."""
    kind = type(returned).__name__
    if kind == "coroutine":
        stdlib.asyncio().run(returned)
    elif kind in ("generator", "async_generator"):
        raise UsageError("a test that yields never runs; make it a plain function")


def _run_method(kind: type, method: str) -> None:
    call(getattr(kind(), method))


def _run_case(kind: type, method: str) -> None:
    unittest: Any = sys.modules["unittest"]
    case = kind(method)
    errors: list[BaseException] = []
    passed: list[object] = []
    if not hasattr(case, "asyncSetUp"):
        # A plain TestCase would pass an async test without running it.
        body = getattr(case, method)
        setattr(case, method, partial(call, body))

    def record(*arguments: Any) -> None:
        if arguments[-1]:
            errors.append(arguments[-1][1])

    result = unittest.TestResult()
    result.addError = result.addFailure = result.addSubTest = record
    result.addSkip = lambda _, reason: errors.append(unittest.SkipTest(reason))
    result.addSuccess = passed.append
    # A suite sets the class and the module up.
    unittest.TestSuite([case]).run(result)
    if errors:
        raise errors[0]
    if not passed:
        raise UsageError("the test did not run to its end")
