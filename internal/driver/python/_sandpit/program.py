"""Runs one program as `python main.py` would."""

import _ast
import os
import sys

from . import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

STANDARD: frozenset[str] = getattr(sys, "stdlib_module_names", frozenset())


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
        try:
            if echo or b"import" in self.source or b"handler" in self.source or "params" in request:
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

    def get_packages(self) -> None:
        """Ask the host for packages, unless every import is plainly standard."""
        request = self.request
        if "_sandpit.common" in sys.modules:
            sys.modules["_sandpit.common"].yield_to(request, self.source)
        unexplained = self.source.count(b"import")
        for node in self.tree.body:
            if isinstance(node, _ast.Import):
                unexplained -= all(a.name.partition(".")[0] in STANDARD for a in node.names)
            elif isinstance(node, _ast.ImportFrom):
                unexplained -= (node.module or "").partition(".")[0] in STANDARD
        if unexplained or b"# /// script" in self.source or request.keys() & _NEED_PACKAGES:
            from . import packages

            packages.get(self)


_NEED_PACKAGES = {"sources", "ask"}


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


def run(request: channel.Message) -> int:
    """Run the request's program and return its exit code."""
    main = os.fsdecode(request["main"])
    path = os.path.join(sys.path[0], main)
    sys.argv = [main, *channel.items(request, "args")]
    names = new_main(path)
    started = False
    try:
        program = Program(request, path, path)
        program.get_packages()
        channel.send("start")
        started = True
        if "params" in request or "dialect" in request:
            from . import handler

            handler.run(program, names)
            return 0
        exec(program.code, names)
        value = program.last and eval(program.last, names)
        if value is not None or "handler" in names:
            from . import handler

            handler.conclude(program, names, value)
        return 0
    except BaseException as caught:
        error = caught
    if isinstance(error, SystemExit) and type(error.code) is int:
        return error.code & 255
    from . import failure

    return failure.report(error, started)
