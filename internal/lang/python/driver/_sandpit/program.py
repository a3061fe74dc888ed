"""Compiles a request's program, and makes the module that it runs in."""

import _ast
import sys

from . import STANDARD_NAMES, channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType


def parse(source: bytes, name: str, flags: int = 0) -> _ast.Module:
    tree: _ast.Module = compile(source, name, "exec", flags | _ast.PyCF_ONLY_AST)
    return tree


class Program:
    """A request's source, compiled, with its final bare expression apart."""

    def __init__(self, request: channel.Message, path: str, name: str, flags: int = 0) -> None:
        with open(path, "rb", 0) as file:
            self.source = file.read()
        self.request, self.path = request, path
        self.last: CodeType | None = None
        self.tree = _ast.Module([], [])
        echo = "echo" in request or "session" in request
        mentions = b"import" in self.source or b"handler" in self.source
        try:
            if echo or mentions or "params" in request:
                self.tree = parse(self.source, name, flags)
                body = self.tree.body
                if echo and body and isinstance(body[-1], _ast.Expr):
                    self.last = compile(_ast.Expression(body[-1].value), name, "eval", flags)
                    body = body[:-1]
                self.code: CodeType = compile(_ast.Module(body, []), name, "exec", flags)
                return
        except RecursionError:
            # The compiler takes deeper nesting from text than from a tree.
            self.last = None
        self.code = compile(self.source, name, "exec", flags)

    def forget_preimports(self) -> None:
        if "_sandpit.preimport" in sys.modules:
            sys.modules["_sandpit.preimport"].forget_if_shadowed(self.request, self.source)

    def may_need_packages(self) -> bool:
        """Say no only when every import is plainly standard."""
        if "sources" in self.request or "ask" in self.request or b"# /// script" in self.source:
            return True
        return self.source.count(b"import") != sum(map(_is_standard_import, self.tree.body))


def _is_standard_import(node: _ast.stmt) -> bool:
    if isinstance(node, _ast.Import):
        return all(alias.name.partition(".")[0] in STANDARD_NAMES for alias in node.names)
    if isinstance(node, _ast.ImportFrom):
        return (node.module or "").partition(".")[0] in STANDARD_NAMES
    return False


def new_main(path: str) -> "dict[str, object]":
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module).update(
        __file__=path,
        __cached__=None,
        __annotations__={},
        __builtins__=sys.modules["builtins"],
        __loader__=sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path),
    )
    return vars(module)
