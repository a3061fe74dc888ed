"""Finds a program's entry function, calls it and sends its value."""

import _ast
import sys

from . import channel, entry, recursion, result, stdlib
from .failure import UsageError
from .program import COROUTINE, Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine
    from typing import Any

    Names = dict[str, Any]
    Awaiter = Callable[[Coroutine[Any, Any, object]], object]

_ENTRIES = "handler", "main"
# A flag of a code object, as in inspect.
_VARARGS = 0x04


def _run_in_new_loop(coroutine: "Coroutine[Any, Any, object]") -> object:
    return stdlib.asyncio().run(coroutine)


def run(program: Program, names: "Names", wait: "Awaiter" = _run_in_new_loop) -> object:
    """Run any program but the plainest, and give the value of its final expression."""
    request = program.request
    params = result.parse(request["params"]) if "params" in request else {}
    if "call" in request or request.get("entry", b"none") != b"none":
        _run_entry(program, names, params, wait)
        return None
    if request.get("dialect") == b"script-runner":
        from . import script_runner

        script_runner.install(names, program.source)
        _execute(program, names, wait)
        params = script_runner.wrap_params(params)
    elif params != {}:
        load_as_module(program, names, wait)
        if not any(callable(names.get(name)) for name in _ENTRIES):
            raise UsageError(
                "params were given, but the program has no entry function: "
                "define handler(params) or main(params)"
            )
    else:
        last = _execute(program, names, wait)
        send_result(program, names, last, wait)
        return last
    for name in _ENTRIES:
        if callable(names.get(name)):
            result.send(_call(names[name], params, wait), "graded" in request)
            break
    return None


def _run_entry(program: Program, names: "Names", params: object, wait: "Awaiter") -> None:
    """Call the function that the request names, or that a test case's arguments go to."""
    request = program.request
    arguments = result.parse(request.get("call", b"[]"))
    depth = sys.getrecursionlimit()
    load_as_module(program, names, wait)
    function = entry.find(names, *([request["entry"].decode()] if "entry" in request else _ENTRIES))
    if "params" in request and "call" not in request:
        value = _call(function, params, wait)
    else:
        value = _awaited(function(*arguments), wait)
    if "graded" in request and type(value).__name__ != "generator":
        # At the prelude's depth, the encoder could overflow the stack.
        sys.setrecursionlimit(depth)
    result.send(value, "graded" in request)


def send_result(
    program: Program, names: "Names", last: object, wait: "Awaiter" = _run_in_new_loop
) -> None:
    """After a run as the main program, call an entry function that it did not, or echo last."""
    request = program.request
    entries: tuple[str, ...] = ("handler",)
    if "entry" in request:
        entries = ()  # It is "none".
    elif "params" in request:
        entries = _ENTRIES
    elif "session" in request or ("graded" in request and not _only_defines(program.tree)):
        entries = ()
    for name in entries:
        value = names.get(name)
        if channel.connected and callable(value) and _is_never_called(program.tree, name, value):
            result.send(_call(value, {}, wait), "graded" in request)
            return
    if last is not None:
        result.echo(last)


def _execute(program: Program, names: "Names", wait: "Awaiter") -> object:
    parts = [code for code in (program.code, program.last) if code]

    async def in_loop() -> object:
        for code in parts:
            value = await eval(code, names) if code.co_flags & COROUTINE else eval(code, names)
        return value

    recursion.start_here()
    # If only the final expression awaits, the lines before it need the loop too.
    if any(code.co_flags & COROUTINE for code in parts):
        return wait(in_loop())
    exec(program.code, names)
    return program.last and eval(program.last, names)


def load_as_module(program: Program, names: "Names", wait: "Awaiter" = _run_in_new_loop) -> None:
    """Run the code as `import main` would, so that a main guard stays off."""
    request = program.request
    is_judged = "entry" in request or "tests" in request
    if "call" in request or (is_judged and b"class Solution" in program.source):
        from . import prelude

        prelude.install(program)
    names["__name__"] = name = entry.module_name(names)
    sys.modules[name] = sys.modules["__main__"]
    try:
        _execute(program, names, wait)
    finally:
        if "session" in request:
            names["__name__"] = "__main__"


def _only_defines(tree: _ast.Module) -> bool:
    """Say whether the program can do its work only if a function of its own is called."""
    acts = _ast.Expr, _ast.If, _ast.For, _ast.While, _ast.With, _ast.Try
    return not any(
        isinstance(node, acts) and not isinstance(getattr(node, "value", None), _ast.Constant)
        for node in tree.body
    )


def _is_never_called(tree: _ast.Module, name: str, value: object) -> bool:
    """Say whether the program defines name as a function and never mentions it again."""
    defined = False
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)) and node.name == name:
            defined = True  # Its body is passed over: recursion is not a call from outside.
        elif isinstance(node, _ast.Name) and node.id == name:
            if not isinstance(node.ctx, _ast.Store):
                return False
            defined = defined or type(value).__name__ in ("function", "partial")
        elif isinstance(node, _ast.AST):
            pending += vars(node).values()
        elif isinstance(node, list):
            pending += node
    return defined


def _call(function: "Callable[..., Any]", params: object, wait: "Awaiter") -> object:
    return _awaited(function(params) if _takes_argument(function) else function(), wait)


def _awaited(value: "Any", wait: "Awaiter") -> object:
    return wait(value) if type(value).__name__ == "coroutine" else value


def _takes_argument(function: "Any") -> bool:
    if type(function) is type(_call) and not hasattr(function, "__wrapped__"):
        return bool(function.__code__.co_argcount or function.__code__.co_flags & _VARARGS)
    try:
        stdlib.load("inspect").signature(function).bind_partial(None)
    except TypeError:
        return False
    except ValueError:
        pass  # A built-in with no signature.
    return True
