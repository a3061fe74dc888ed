"""Compiles a request's program, and makes the module that it runs in."""

import _ast
import sys

from . import STANDARD_NAMES, channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    from .escapes import Rewritten

# A flag of the compiler, and the flag that it gives to code that awaits.
TOP_LEVEL_AWAIT = 0x2000
COROUTINE = 0x80

_SCHEDULES = {"create_task", "ensure_future"}
_RUNS_LOOP = {"run_until_complete", "run_forever"}
_NOTEBOOK_MARKS = b"!", b"%", b"?", b" install "


def parse(source: bytes, name: str, flags: int = 0) -> _ast.Module:
    tree: _ast.Module = compile(source, name, "exec", flags | _ast.PyCF_ONLY_AST)
    return tree


class Program:
    """A request's source, compiled, with its final bare expression apart."""

    # The path, source and tree of its test code, whose imports are installed with its own.
    tests: "tuple[str, bytes, _ast.Module] | None" = None

    def __init__(self, request: channel.Message, path: str, name: str, flags: int = 0) -> None:
        with open(path, "rb", 0) as file:
            self.source = source = file.read()
        self.request, self.path = request, path
        # Set if the source has a notebook's commands or magics.
        self.rewritten: Rewritten | None = None
        if "graded" in request:
            # A judge knows none of a notebook's habits.
            self._compile(source, name, flags)
            return
        try:
            self._compile(source, name, flags)
        except SyntaxError as caught:
            error = caught
        else:
            if b"get_ipython()." in source and _calls_magics(source):
                from . import notebook

                notebook.serve_exported()
            return
        if isinstance(error, IndentationError) or any(mark in source for mark in _NOTEBOOK_MARKS):
            from . import notebook

            self.rewritten = notebook.rewrite(source, "session" in request)
        if self.rewritten:
            source = self.rewritten.python.encode()
            # With this, a process that multiprocessing spawns does not try to run the file.
            sys.modules["__main__"].__spec__ = type(sys.__spec__)("__main__", None)
        elif b"await" not in source and b"async" not in source:
            raise error
        self._compile(source, name, flags | TOP_LEVEL_AWAIT)

    def _compile(self, source: bytes, name: str, flags: int) -> None:
        self.last: CodeType | None = None
        self.tree = _ast.Module([], [])
        echo = "echo" in self.request or "session" in self.request
        echo = echo and "graded" not in self.request
        try:
            if echo or b"import" in source or b"handler" in source or "params" in self.request:
                self.tree = parse(source, name, flags)
                body = self.tree.body
                last = body[-1] if echo and body else None
                if isinstance(last, _ast.Expr) and not _is_silenced(last, source):
                    self.last = compile(_ast.Expression(last.value), name, "eval", flags)
                    body = body[:-1]
                self.code: CodeType = compile(_ast.Module(body, []), name, "exec", flags)
                return
        except RecursionError:
            # The compiler takes deeper nesting from text than from a tree.
            self.last = None
        self.code = compile(source, name, "exec", flags)

    def needs_loop(self) -> bool:
        """Say whether its top level awaits, or schedules tasks on a loop that it does not run."""
        if "graded" in self.request:
            return False
        flags, names = self.code.co_flags, self.code.co_names
        if self.last:
            flags, names = flags | self.last.co_flags, names + self.last.co_names
        if flags & COROUTINE:
            return True
        return not _SCHEDULES.isdisjoint(names) and _RUNS_LOOP.isdisjoint(names)

    def forget_preimports(self) -> None:
        if "_sandpit.preimport" in sys.modules:
            sys.modules["_sandpit.preimport"].forget_if_shadowed(self.request, self.source)

    def may_need_packages(self) -> bool:
        """Say no only when every import is plainly standard."""
        if "sources" in self.request or "ask" in self.request or b"# /// script" in self.source:
            return True
        if self.rewritten:
            return True
        return self.source.count(b"import") != sum(map(_is_standard_import, self.tree.body))


def _calls_magics(source: bytes) -> bool:
    """Other uses of get_ipython ask whether there is a notebook, and must find none."""
    return any(b"get_ipython()." + call in source for call in (b"run_", b"system(", b"getoutput("))


def _is_silenced(last: _ast.stmt, source: bytes) -> bool:
    """In a notebook, a semicolon hides the value of the expression before it."""
    if b";" not in source:
        return False
    line = source.removeprefix(b"\xef\xbb\xbf").splitlines()[(last.end_lineno or 1) - 1]
    return line[last.end_col_offset :].lstrip().startswith(b";")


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
