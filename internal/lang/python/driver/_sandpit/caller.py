"""The place in a program from which a magic was called, where its Python is evaluated."""

import _ast
import sys

from . import FUTURES, stdlib
from .escapes import Rewritten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

# $name or $name.attribute, outside single quotes.
_VARIABLE = stdlib.load("re").compile(r"'[^']*'|\$(\$?[\w.]+)")


class Caller:
    def __init__(self, frame: "FrameType") -> None:
        self.globals, self.locals = frame.f_globals, frame.f_locals
        self._file, self._line = frame.f_code.co_filename, frame.f_lineno
        self._flags = frame.f_code.co_flags & FUTURES

    def parse(self, code: str, below: bool) -> _ast.Module:
        """Parse code that lies on the caller's line, or starts on the next."""
        python = Rewritten(code, self._line + below).python
        tree: Any = compile(python, self._file, "exec", _ast.PyCF_ONLY_AST)
        if not below:
            # A traceback marks columns of the line as it was written.
            written = stdlib.load("linecache").getline(self._file, self._line)
            shift = max(written.encode().rfind(code.encode()), 0)
            for node in stdlib.load("ast").walk(tree):
                if hasattr(node, "col_offset"):
                    node.col_offset += shift
                    node.end_col_offset += shift
        return _ast.Module(tree.body, [])

    def compile(self, code: str, below: bool) -> "Callable[[], object]":
        """Give a function that runs code and returns the value of its final expression."""
        body = self.parse(code, below).body
        last: _ast.expr = _ast.Constant(None, lineno=self._line, col_offset=0)
        if body and isinstance(body[-1], _ast.Expr) and not code.rstrip().endswith(";"):
            last, body = body[-1].value, body[:-1]
        statements = compile(_ast.Module(body, []), self._file, "exec", self._flags)
        expression = compile(_ast.Expression(last), self._file, "eval")
        # A comprehension sees only globals, so a function's variables are put among them.
        names = self.names()

        def run() -> object:
            exec(statements, names, self.locals)
            return eval(expression, names, self.locals)

        return run

    def names(self) -> "dict[str, Any]":
        return self.globals if self.locals is self.globals else {**self.globals, **self.locals}

    def expand(self, text: str) -> str:
        """Fill in {expression} and $name. As in IPython, one that fails leaves all of them."""
        if "{" not in text and "$" not in text:
            return text
        # `!{sys.executable} -m pip` is written with and without an import.
        names = {"sys": sys, **self.names()}

        def variable(match: "Any") -> str:
            if match[1] is None:
                return str(match[0])
            return match[1] if match[1].startswith("$") else str(eval(match[1], names))

        parts = []
        try:
            for literal, field, layout, conversion in stdlib.load("_string").formatter_parser(text):
                parts.append(_VARIABLE.sub(variable, literal))
                if field is not None:
                    value = eval(field, names)
                    parts.append(format(repr(value) if conversion == "r" else value, layout))
        except Exception:
            return text
        return "".join(parts)
