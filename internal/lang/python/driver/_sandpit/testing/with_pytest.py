"""Has pytest list or run the tests of code that is already loaded."""

import inspect
import os
from collections.abc import Generator
from types import ModuleType
from typing import Any

import pytest  # type: ignore[import-not-found, unused-ignore]
from _pytest import skipping  # type: ignore[import-not-found, unused-ignore]

from ..failure import UsageError
from . import collect

_api: Any = pytest


def tests(defined: dict[str, Any], path: str, has_conftest: bool, chosen: str) -> list[str]:
    """List the tests, and run the chosen one if there is one. That raises unless it passes."""
    # pytest sees only what the test code defined, and no settings that the solution may have left.
    module = ModuleType("test_code")
    vars(module).update(defined, __file__=path)
    for name in "PYTEST_ADDOPTS", "PYTEST_PLUGINS":
        os.environ.pop(name, None)
    with open(path, "w"):
        pass
    options = ["-c", os.devnull, "--rootdir", os.path.dirname(path), "--assert=plain", "-s"]
    # Otherwise it lists the folders above, which a tier may not allow.
    options += ["--confcutdir", os.path.dirname(path)]
    if not has_conftest:
        options.append("--noconftest")
    for name in "terminal", "cacheprovider", "faulthandler", "threadexception":
        options += ["-p", "no:" + name]
    plugin = _Plugin(module, chosen)
    code = _api.main([*options, path], [plugin])
    if plugin.errors:
        raise plugin.errors[0]
    if not plugin.has_collected:
        raise UsageError(f"pytest ended with code {int(code)} before it found the tests")
    if chosen in plugin.names and not plugin.has_passed:
        raise UsageError("the test did not run to its end")
    return plugin.names


class _Plugin:
    def __init__(self, module: ModuleType, chosen: str) -> None:
        self._module, self._chosen = module, chosen
        self.names: list[str] = []
        self.errors: list[BaseException] = []
        self.has_collected = self.has_passed = False

    def pytest_configure(self, config: Any) -> None:
        config.addinivalue_line("markers", "asyncio: runs in an event loop")

    def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> Any:
        collector = _api.Module.from_parent(parent, path=module_path)
        collector._getobj = lambda: self._module
        return collector

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.errors.append(UsageError(f"pytest cannot collect the tests: {report.longrepr}"))

    @_api.hookimpl(trylast=True)  # type: ignore[misc, untyped-decorator, unused-ignore]
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        named = {".".join(each.nodeid.split("::", 2)[1:]): each for each in items}
        self.names = [name for name, item in named.items() if not _is_skipped(item)]
        items[:] = [named[self._chosen]] if self._chosen in self.names else []
        self.has_collected = True

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> "bool | None":
        """Run an async test that no plug-in has taken."""
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        names = pyfuncitem._fixtureinfo.argnames
        collect.finish(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
        return True

    @_api.hookimpl(hookwrapper=True)  # type: ignore[misc, untyped-decorator, unused-ignore]
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo:
            self.errors.append(_plain(call.excinfo.value))
        elif not report.passed:
            self.errors.append(UsageError(f"the test {report.outcome}: {report.longrepr}"))
        elif call.when == "call" and type(report).__name__ == "TestReport":
            self.has_passed = True


def _is_skipped(item: Any) -> bool:
    if collect.is_skipped(getattr(item, "obj", None)) or collect.is_skipped(
        getattr(item, "cls", None)
    ):
        return True
    return bool(skipping.evaluate_skip_marks(item) or skipping.evaluate_xfail_marks(item))


def _plain(error: BaseException) -> BaseException:
    """Give pytest's own exceptions the meaning that they have to it."""
    if type(error) is _api.fail.Exception:
        return AssertionError(str(error)).with_traceback(error.__traceback__)
    if isinstance(error, _api.FixtureLookupError):
        return UsageError(f"test_code has no fixture {vars(error)['argname']}")
    return error
