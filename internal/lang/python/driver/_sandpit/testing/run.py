"""One run of test code: a test's, or the first, for the bare assertions and the list of tests."""

import ast
import builtins
import gc
import os
import sys
from typing import Any, NoReturn

from .. import SOLUTION_MODULES, channel, failure, handler, output, places
from ..failure import UsageError
from ..program import Program
from . import collect, report, rewrite, threads
from .checks import Checks, Ended
from .guard import BUILTINS, Guard
from .source import DEFINITIONS, Source

globals()["__builtins__"] = BUILTINS


def serve(program: Program, names: dict[str, Any]) -> NoReturn:
    """Raises only before the solution starts, such as for a syntax error."""
    token, chosen = report.read_request()
    destination = os.path.join(places.workspace, ".sandpit-test-report")
    # Each collection would go through a large syntax tree again.
    gc.disable()
    run = _Run(program, names)
    gc.freeze()
    gc.enable()
    channel.send("start")
    run.perform(chosen)
    report.send(destination, token, *run.conclude(chosen))


class _Run:
    def __init__(self, program: Program, names: dict[str, Any]) -> None:
        self._program, self._names = program, names
        path = os.path.join(places.workspace, os.fsdecode(program.request["tests"]))
        with open(path, "rb") as file:
            self._source = source = Source(path, file.read())
        # It holds the answers.
        os.unlink(path)
        if program.may_need_packages() or source.may_need_packages():
            self._get_packages()
        self._entry = program.request.get("entry", b"none").decode()
        self._checks = Checks(path, b"ANY" in source.text)
        self._uncalled = source.uncalled_checks()
        self._rewriter = rewrite.Rewriter(source)
        self._codes = [self._rewriter.compile(each.node) for each in source.statements]
        self._guard: Guard | None = None
        # The globals as the solution left them, and those that the tests have defined since.
        self._solution: dict[str, Any] = {}
        self._defined: dict[str, Any] = {}
        self._tests: list[str] = []
        self._error: BaseException | None = None
        self._message = ""

    def _get_packages(self) -> None:
        from .. import packages

        source = self._source
        body = source.tree.body[:]
        if "pytest" in source.modules:
            body.append(ast.Import([ast.alias("pytest")]))
        self._program.tests = source.path, source.text, ast.Module(body, [])
        packages.get(self._program)

    def perform(self, chosen: str) -> None:
        try:
            self._load_solution()
            self._run_top_level()
            if chosen:
                # The first run has reported what failed there.
                self._error = None
                self._run_test(chosen)
            else:
                self._run_checks()
                self._tests = self._list_tests()
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if self._error is None and not (isinstance(error, Ended) and not error.code):
            self._error = error
            self._message = report.describe(error, self._source, self._rewriter.spans, self._checks)

    def _load_solution(self) -> None:
        source, hidden = self._source, vars(builtins)
        for method in vars(Checks):
            if not method.startswith("_"):
                hidden["@" + method] = getattr(self._checks, method)
        self._guard = Guard(source.modules, source.patched)
        real = {
            name: __import__(name) if name in rewrite.MODULES else BUILTINS[name]
            for name in rewrite.hidden_names(source)
        }
        files = channel.items(self._program.request, "sources")
        for name in SOLUTION_MODULES:
            if not any(file == name + ".py" or file.startswith(name + "/") for file in files):
                sys.modules[name] = sys.modules["__main__"]
        try:
            handler.load_as_module(self._program, self._names)
        finally:
            self._guard.undo_loading()
        threads.watch(source.path)
        self._solution = solution = dict(self._names)
        # A task may be to write sum. Otherwise a solution's own abs is no business of the tests'.
        others = (source.reads - source.binds - real.keys()) & solution.keys()
        is_plain = others or self._uncalled or source.modules.intersection(SOLUTION_MODULES)
        subjects = source.subjects | {self._entry} if is_plain else real.keys() - rewrite.MODULES
        for name, value in real.items():
            hidden["@" + name] = solution.get(name, value) if name in subjects else value
        if b"inspect" in source.text:
            failure.cache_lines(source.path, source.text)

    def _run_top_level(self) -> None:
        """After a failure it asserts no more, and goes on only to define the tests."""
        names, statements, has_ended = self._names, self._source.statements, False
        last = max((at for at, each in enumerate(statements) if each.defines), default=-1)
        for at, (statement, code) in enumerate(zip(statements, self._codes)):
            if self._error and at > last:
                break
            is_over = has_ended or (self._error and statement.asserts)
            if is_over and not isinstance(statement.node, DEFINITIONS):
                continue
            try:
                exec(code, names)
            except BaseException as error:
                has_ended = has_ended or (isinstance(error, Ended) and not error.code)
                self._fail(error)
            self._defined.update(
                (n.name, names[n.name]) for n in statement.defines if n.name in names
            )
            if statement.node is self._source.check:
                vars(builtins)["@check"] = names.get("check")
                if "check" in self._solution:
                    names["check"] = self._solution["check"]
        for name, value in list(names.items()):
            if name not in self._solution or self._solution[name] is not value:
                self._defined[name] = value

    def _run_checks(self) -> None:
        """Call each check(candidate) that the tests left uncalled."""
        try:
            for function in () if self._error else self._uncalled:
                from . import candidate

                named = "" if self._entry == "none" else self._entry
                meant = candidate.choose(self._solution, named, function, self._source.reads)
                collect.call(self._defined[function.name], meant)
            # The tests may have caught it only to print it.
            if isinstance(caught := self._checks.ended.get("check"), AssertionError):
                raise caught
        except BaseException as error:
            self._fail(error)

    def _find(self, chosen: str) -> "dict[str, collect.Test | None]":
        """Give the tests by name. Those of pytest's are None, and it has run the chosen one."""
        source = self._source
        others = {name: self._defined[name] for name in source.uncalled_others()}
        tests: dict[str, collect.Test | None] = {}
        if chosen not in others:
            defined = {
                name: value
                for name, value in self._defined.items()
                if not (name.startswith("test") and _is_function(value) and source.is_helper(name))
            }
            if "pytest" in source.modules:
                from . import with_pytest

                has_conftest = "conftest.py" in channel.items(self._program.request, "sources")
                tests.update(
                    dict.fromkeys(with_pytest.tests(defined, source.path, has_conftest, chosen))
                )
            else:
                tests.update(collect.tests(defined))
        return tests | {name: collect.plain(function) for name, function in others.items()}

    def _list_tests(self) -> list[str]:
        """A test function that the top level has seen to its end belongs to the bare assertions."""
        ended = self._checks.ended
        done = {name for name in ended if ended[name] is None or ended[name] is self._error}
        return [name for name in self._find("") if name not in done]

    def _run_test(self, chosen: str) -> None:
        self._checks.ended.clear()
        self._checks.rejected = None
        threads.failures.clear()
        tests = self._find(chosen)
        if chosen not in tests:
            raise UsageError(
                f"test_code did not define {chosen} again; its tests' names must repeat"
            )
        if test := tests[chosen]:
            test()
        # unittest takes some exceptions of its own for success.
        if stopped := self._checks.ended.get(chosen.partition("[")[0].rpartition(".")[2]):
            raise stopped

    def conclude(self, chosen: str) -> tuple[str, list[str], str]:
        """Give the outcome, the names of the tests and the message."""
        if self._checks.rejected:
            self._fail(self._checks.rejected)
        for error in list(threads.failures.values()):
            self._fail(error)
        if self._guard and (replaced := self._guard.restore()):
            self._fail(AssertionError(f"the program replaced {replaced}, which the tests rely on"))
        output.flush()
        if self._error:
            is_own = isinstance(self._error, Ended) or self._source.has_raised(self._error)
            is_assertion = self._solution and (is_own or isinstance(self._error, AssertionError))
            self._print(self._error)
            return "failed" if is_assertion else "error", self._tests, self._message
        bare = self._source.bare_statements()
        is_case = chosen or self._uncalled or any(each.asserts for each in bare)
        # Without named tests, a call may assert in another file.
        is_case = is_case or (not self._tests and any(each.acts for each in bare))
        return "passed" if is_case else "loaded", self._tests, ""

    def _print(self, error: BaseException) -> None:
        try:
            failure.cache_lines(self._source.path, self._source.text)
            _hide_runner_frames(error, (self._source.path, self._program.path))
            failure.report(error, True, failure.print_cached)
        except BaseException:
            pass  # The solution has broken stderr. The report still says what failed.


def _is_function(value: object) -> bool:
    return type(value) is type(_is_function)


def _hide_runner_frames(error: BaseException, files: tuple[str, ...]) -> None:
    """Start the traceback in the caller's code, below unittest or pytest."""
    entry = error.__traceback__
    while entry and entry.tb_frame.f_code.co_filename not in files:
        entry = entry.tb_next
    error.__traceback__ = entry or error.__traceback__
