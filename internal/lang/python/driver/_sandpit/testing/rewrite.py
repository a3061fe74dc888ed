"""Rewrites test code to show what it compared, and to be out of the solution's reach."""

import ast
from types import CodeType
from typing import Any

from .guard import BUILTINS, UNGUARDED
from .source import Function, Source, is_assertion_call, is_data, last_name

_EXITS = "sys.exit", "exit", "quit", "os._exit"
# As in abs(got - expected) < 1e-6.
_DISTANCES = "abs", "math.fabs"
_EQUALITIES = {ast.Eq: "equal", ast.NotEq: "unequal", ast.In: "member", ast.NotIn: "member"}
# Tests often lean on the solution's import of these.
MODULES = {"math", "unittest", "pytest"}


def hidden_names(source: Source) -> set[str]:
    """Give the names whose meaning the solution must not choose, and that get an "@"."""
    if "*" in source.binds:
        return set()
    # The compiler knows super by its name.
    names = {name for name in BUILTINS if name[0] != "_"} - UNGUARDED - {"super"}
    return (names | MODULES) & (source.reads - source.binds - source.patched)


class Rewriter(ast.NodeTransformer):
    def __init__(self, source: Source) -> None:
        self._source = source
        self._hidden = hidden_names(source) | ({"check"} if source.check else set())
        # The first line of the assertion that is being visited.
        self._line = 0
        # The name of the function that is being visited.
        self._function = ""
        # The lines that each statement spans, the outer ones first.
        self.spans: list[tuple[int, int]] = []

    def compile(self, node: ast.stmt) -> CodeType:
        module = ast.Module([self.visit(node)], [])
        # Assertions stay on whatever the interpreter's flags.
        code: CodeType = compile(module, self._source.path, "exec", self._source.flags, optimize=0)
        return code

    def visit(self, node: ast.AST) -> Any:
        if type(node) is ast.Constant or is_data(node):
            return node
        if isinstance(node, ast.stmt):
            if self._source.only_starts_runner(node):
                return ast.copy_location(ast.Pass(), node)
            if not hasattr(node, "body"):
                self.spans.append((node.lineno, node.end_lineno or node.lineno))
        return super().visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        # An annotation may be kept as text, which has to parse.
        kept: dict[str, Any] = {
            name: vars(node).pop(name) for name in ("annotation", "returns") if name in vars(node)
        }
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if type(node.ctx) is ast.Load and node.id == "__name__":
            return ast.copy_location(ast.Constant("__main__"), node)
        if node.id in self._hidden:
            node.id = "@" + node.id
        return node

    def _as_assertion(self, line: int, node: Any) -> Any:
        outer, self._line = self._line, line
        node = self.visit(node)
        self._line = outer
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._as_assertion(node.lineno, node.test)
        node.msg = node.msg and self.visit(node.msg)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """A condition that leads to a raise is an assertion too."""
        raises = any(isinstance(each, ast.Raise) for each in node.body + node.orelse)
        node.test = self._as_assertion(node.lineno if raises else 0, node.test)
        node.body = [self.visit(each) for each in node.body]
        node.orelse = [self.visit(each) for each in node.orelse]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if not self._line and _EQUALITIES.keys().isdisjoint(map(type, node.ops)):
            return node
        # An __eq__ may recurse, and a frame between its levels would cost it depth.
        if len(node.ops) > 1 or (not self._line and self._function == "__eq__"):
            node.left, *node.comparators = (
                _call("operand", each, each) for each in (node.left, *node.comparators)
            )
            return node
        kind, right = type(node.ops[0]), node.comparators[0]
        if self._line:
            return _call("compare", node, self._line, node.left, kind.__name__, right)
        call = _call(_EQUALITIES[kind], node, node.left, right)
        return ast.copy_location(ast.UnaryOp(ast.Not(), call), node) if kind is ast.NotIn else call

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = self._source.dotted(node.func)
        if name == "pytest.main":
            return ast.copy_location(ast.Constant(0), node)
        if name in _EXITS and name not in self._source.binds - self._source.imported.keys():
            return _call("end", node, *map(self.visit, node.args))
        if not is_assertion_call(node):
            self.generic_visit(node)
            inner = node.args[0] if node.args and name in _DISTANCES else None
            if isinstance(inner, ast.BinOp) and type(inner.op) is ast.Sub:
                node.args[0] = _call("subtract", inner, inner.left, inner.right)
            return node
        compares = "equal" in last_name(node.func).lower()
        outer, self._line = self._line, node.lineno
        self.generic_visit(node)
        self._line = outer
        for at, each in enumerate(node.args[:2] if compares else ()):
            if not isinstance(each, ast.Starred):
                node.args[at] = _call("honest", each, each)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if node.exc and last_name(getattr(node.exc, "func", node.exc)) == "SystemExit":
            node.exc = _call("end", node, *map(self.visit, getattr(node.exc, "args", ())))
            return node
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        outer, self._function = self._function, node.name
        self.generic_visit(node)
        self._function = outer
        at = 0 if ast.get_docstring(node, clean=False) is None else 1
        if (node.name.startswith("test") or node.name == "check") and node.body[at:]:
            first = node.body[at]
            watched = ast.With([ast.withitem(_call("watch", first, node.name))], node.body[at:])
            node.body[at:] = [ast.copy_location(watched, first)]
        return node

    visit_AsyncFunctionDef = visit_FunctionDef


def _call(method: str, place: ast.AST, *arguments: "ast.expr | str | int") -> ast.expr:
    """Make a call of a method of Checks."""
    nodes = [
        each if isinstance(each, ast.AST) else ast.copy_location(ast.Constant(each), place)
        for each in arguments
    ]
    name = ast.copy_location(ast.Name("@" + method, ast.Load()), place)
    return ast.copy_location(ast.Call(name, nodes, []), place)
