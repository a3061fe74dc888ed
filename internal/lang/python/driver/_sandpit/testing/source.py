"""Reads test code: what it defines, what it mentions, and which of its statements assert."""

import ast
from collections.abc import Iterator
from typing import Union

from .. import FUTURES, SOLUTION_MODULES, stdlib
from ..program import parse
from .guard import BUILTINS

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef
DEFINITIONS = *FUNCTIONS, ast.ClassDef

RUNNERS = "unittest.main", "pytest.main"
# The names of the hooks that only pytest calls start so.
_PYTEST_HOOKS = "setup_", "teardown_"
_LONG = 32


def walk(root: ast.AST, into_definitions: bool = True) -> Iterator[ast.AST]:
    """Yield root and the nodes below it, but for data, of which a table has millions."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += [each for each in reversed(node) if type(each) is not ast.Constant]
        elif isinstance(node, ast.AST) and not is_data(node):
            yield node
            if into_definitions or not isinstance(node, DEFINITIONS):
                pending += vars(node).values()


def is_data(node: ast.AST) -> bool:
    """Say whether it is a long literal with no name in it. The compiler is quickest to tell."""
    if not isinstance(node, (ast.List, ast.Tuple)) or len(node.elts) < _LONG:
        return False
    if "is_data" not in vars(node):
        try:
            code = compile(ast.Expression(node), "", "eval")
            has_names = code.co_names or type(code) in map(type, code.co_consts)
        except (SyntaxError, ValueError):
            has_names = True  # It awaits, or is assigned to.
        vars(node)["is_data"] = not has_names
    return bool(vars(node)["is_data"])


def last_name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def is_assertion_call(node: ast.AST) -> bool:
    name = last_name(node.func) if isinstance(node, ast.Call) else ""
    return name.startswith("assert") or name in ("raises", "fail")


def required_parameters(function: Function) -> list[str]:
    positional = function.args.posonlyargs + function.args.args
    return [each.arg for each in positional[: len(positional) - len(function.args.defaults)]]


class Statement:
    """One statement of the top level."""

    def __init__(self, node: ast.stmt) -> None:
        self.node = node
        self.reads: set[str] = set()
        # Source adds those that assert through a function of the test code's.
        self.asserts = False
        # It calls something other than print for its effect.
        self.acts = False
        self.defines = [n for n in walk(node, False) if isinstance(n, DEFINITIONS)]


class Source:
    def __init__(self, path: str, text: bytes) -> None:
        self.path, self.text = path, text
        self.tree = parse(text, path)
        futures = [node for node in self.tree.body if getattr(node, "module", "") == "__future__"]
        self.flags = compile(ast.Module(futures, []), path, "exec").co_flags & FUTURES
        # What each imported name stands for.
        self.imported: dict[str, str] = {}
        self.modules: set[str] = set()
        # The attributes that the tests may replace themselves.
        self.patched: set[str] = set()
        # The builtins in assertions that have no other name, and so must be about them.
        self.subjects: set[str] = set()
        # Each binding of a name, in any scope.
        self._bindings: list[str] = []
        # The lines of its raise statements.
        self._raises: set[int] = set()
        body = _without_main_guard(self.tree.body)
        self.functions = {node.name: node for node in body if isinstance(node, FUNCTIONS)}
        self.statements = [self._read(node) for node in body]
        self._drop_final_calls()
        self.reads = {name for each in self.statements for name in each.reads}
        self.binds = set(self._bindings)
        self.modules.update({"math", "unittest", "pytest"} & (self.reads - self.binds))
        # The solution may have a helper called check. If it can, the tests' own gets a hidden name.
        self.check = self.functions.get("check") if self._bindings.count("check") == 1 else None
        self._asserting = self._follow_assertions()
        # A function's mention of itself is no call from outside.
        self._mentioned = {
            name for s in self.statements for name in s.reads if name != getattr(s.node, "name", "")
        }
        if any(self._needs_pytest(node) for s in self.statements for node in s.defines):
            self.modules.add("pytest")

    def _read(self, root: ast.stmt) -> Statement:
        statement, bind = Statement(root), self._bindings.append
        for node in () if self.only_starts_runner(root) else walk(root):
            if isinstance(node, ast.Name):
                (statement.reads.add if type(node.ctx) is ast.Load else bind)(node.id)
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                self._bindings += self._read_import(node)
            elif isinstance(node, ast.arg):
                bind(node.arg)
            elif isinstance(getattr(node, "name", None), str) and not isinstance(node, ast.alias):
                bind(vars(node)["name"])
            elif isinstance(node, ast.Attribute):
                if type(node.ctx) is ast.Store:
                    self.patched.add(node.attr)
                elif node.attr == "testing":
                    self.modules.add(self.dotted(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                statement.acts |= last_name(node.value.func) != "print"
            elif isinstance(node, ast.Assert) or is_assertion_call(node):
                statement.asserts = True
                self.subjects.update(_only_builtins(node))
            elif isinstance(node, ast.Raise):
                statement.asserts = True
                self._raises.add(node.lineno)
            elif isinstance(node, ast.Call) and "patch" in self.dotted(node.func):
                texts = (each.value for each in node.args if isinstance(each, ast.Constant))
                self.patched.update(str(text).rpartition(".")[2] for text in texts)
        return statement

    def _read_import(self, node: "ast.Import | ast.ImportFrom") -> Iterator[str]:
        for alias in node.names:
            if isinstance(node, ast.Import):
                full, name = alias.name, alias.asname or alias.name.partition(".")[0]
                self.imported[name] = full if alias.asname else name
            else:
                full, name = f"{node.module}.{alias.name}", alias.asname or alias.name
                self.imported[name] = full
            parts = full.split(".")
            self.modules.update((parts[0], ".".join(parts[:2])))
            if name != "*" or parts[0] not in SOLUTION_MODULES:
                yield name

    def dotted(self, node: ast.AST) -> str:
        """Give the full name of what an expression such as ut.main stands for."""
        if isinstance(node, ast.Attribute):
            return f"{self.dotted(node.value)}.{node.attr}"
        return self.imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def only_starts_runner(self, node: ast.AST) -> bool:
        """Say whether it is unittest.main(), sys.exit(pytest.main()) or the like."""
        call = node.value if isinstance(node, ast.Expr) else getattr(node, "exc", None)
        calls = [call, *call.args[:1]] if isinstance(call, ast.Call) else []
        return any(isinstance(c, ast.Call) and self.dotted(c.func) in RUNNERS for c in calls)

    def _drop_final_calls(self) -> None:
        """Where the code ends by calling its tests one by one, leave each to a run of its own."""
        for at in reversed(range(len(self.statements))):
            node = self.statements[at].node
            call = node.value if isinstance(node, ast.Expr) else None
            if isinstance(call, ast.Call) and self.dotted(call.func) == "asyncio.run" and call.args:
                call = call.args[0]
            if not isinstance(call, ast.Call):
                return
            name = getattr(call.func, "id", "")
            if (
                name.startswith("test")
                and name in self.functions
                and not (call.args or call.keywords)
            ):
                del self.statements[at:]
            elif name != "print" or self.statements[at].reads != {"print"}:
                return

    def _follow_assertions(self) -> set[str]:
        """Give the functions that assert, themselves or through others."""
        readers: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.reads:
                readers.setdefault(name, []).append(statement)
        pending, found = [each for each in self.statements if each.asserts], set()
        while pending:
            node = pending.pop().node
            if isinstance(node, FUNCTIONS):
                found.add(node.name)
                fresh = [each for each in readers.get(node.name, ()) if not each.asserts]
                for each in fresh:
                    each.asserts = True
                pending += fresh
        return found

    def _needs_pytest(self, node: "Function | ast.ClassDef") -> bool:
        """Say whether it asks for fixtures or hooks, which take no import of pytest."""
        if isinstance(node, ast.ClassDef):
            is_plain = node.name.startswith("Test") and not node.bases
            methods = [each for each in node.body if is_plain and isinstance(each, FUNCTIONS)]
            return any(
                each.name.startswith(_PYTEST_HOOKS)
                or (each.name.startswith("test") and len(required_parameters(each)) > 1)
                for each in methods
            )
        if node.name in self._mentioned or self._takes_candidate(node):
            return False
        wants_fixtures = node.name.startswith("test") and bool(required_parameters(node))
        return wants_fixtures or node.name.startswith(_PYTEST_HOOKS)

    def _takes_candidate(self, function: Function) -> bool:
        parameters = required_parameters(function)
        return len(parameters) == 1 and (function.name == "check" or parameters == ["candidate"])

    def _uncalled(self) -> list[Function]:
        found = (f for name, f in self.functions.items() if name not in self._mentioned)
        return [function for function in found if not function.decorator_list]

    def uncalled_checks(self) -> list[Function]:
        """List the functions like HumanEval's check(candidate) that the code never calls."""
        return [function for function in self._uncalled() if self._takes_candidate(function)]

    def uncalled_others(self) -> list[str]:
        """List the functions that assert, are never called and lack a test's name, such as main."""
        return [
            function.name
            for function in self._uncalled()
            if function.name in self._asserting
            and not required_parameters(function)
            and not function.name.lower().startswith(("test", "setup", "teardown"))
        ]

    def is_helper(self, name: str) -> bool:
        """Say whether a function with a test's name is there to be given arguments."""
        function = self.functions.get(name)
        if function is None:
            return name in self._mentioned
        if function.decorator_list or not required_parameters(function):
            return False
        return name in self._mentioned or self._takes_candidate(function)

    def has_raised(self, error: BaseException) -> bool:
        """Say whether error comes from a raise of its own, and not through the solution."""
        entry, line = error.__traceback__, 0
        while entry:
            if entry.tb_frame.f_code.co_filename == self.path:
                line = entry.tb_lineno
            elif line:
                return False
            entry = entry.tb_next
        return line in self._raises and "Skip" not in type(error).__name__

    def bare_statements(self) -> list[Statement]:
        return [each for each in self.statements if not isinstance(each.node, DEFINITIONS)]

    def may_need_packages(self) -> bool:
        tops = {name.partition(".")[0] for name in self.modules}
        return b"import_" in self.text or bool(tops - stdlib.NAMES - {"", *SOLUTION_MODULES})


def _without_main_guard(body: list[ast.stmt]) -> list[ast.stmt]:
    flat: list[ast.stmt] = []
    for node in body:
        test = node.test if isinstance(node, ast.If) else None
        is_equality = isinstance(test, ast.Compare) and type(test.ops[0]) is ast.Eq
        sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else []
        words = [getattr(side, "id", None) or getattr(side, "value", None) for side in sides]
        is_guard = is_equality and "__name__" in words and "__main__" in words
        flat += node.body if is_guard and isinstance(node, ast.If) else [node]
    return flat


def _only_builtins(assertion: ast.AST) -> set[str]:
    read: set[str] = set()
    bound = {"self"}
    for node in walk(assertion):
        if isinstance(node, ast.Name):
            (read if type(node.ctx) is ast.Load else bound).add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
    # In assertRaises(ValueError), the name is not what is being tested.
    functions = {name for name in read - bound if name.islower()}
    return functions if read - bound <= BUILTINS.keys() else set()
