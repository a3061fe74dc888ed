"""What a notebook's `!command` and `%magic` lines do. docs/sessions.md lists them."""

import builtins
import io
import os
import sys

from . import commands, escapes, places, stdlib, timing
from .caller import Caller
from .failure import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # A magic gets the rest of its line, and the rest of the cell if it was called with %%.
    LineMagic = Callable[[Caller, str], object]
    CellMagic = Callable[[Caller, str, str], object]

# The `pip install` commands whose packages were installed before the program began.
_installed: set[str] = set()


class Notebook:
    """Has the methods of IPython's get_ipython() that rewritten and exported notebooks call."""

    def system(self, command: str) -> None:
        _system(Caller(sys._getframe(1)), command)

    def getoutput(self, command: str) -> commands.Lines:
        return _getoutput(Caller(sys._getframe(1)), command)

    def run_line_magic(self, name: str, line: str) -> object:
        if name not in _LINE_MAGICS:
            raise _unknown("%", name, list(_LINE_MAGICS))
        return _LINE_MAGICS[name](Caller(sys._getframe(1)), line)

    def run_cell_magic(self, name: str, line: str, body: str) -> object:
        if name not in _CELL_MAGICS:
            raise _unknown("%%", name, list(_CELL_MAGICS))
        return _CELL_MAGICS[name](Caller(sys._getframe(1)), line, body)


def install(installed: "dict[str, list[str]]") -> None:
    setattr(builtins, escapes.NOTEBOOK, Notebook())
    _installed.clear()
    _installed.update(installed)


def _unknown(mark: str, name: str, known: list[str]) -> UsageError:
    if name in ("conda", "mamba", "micromamba"):
        return UsageError(f"{mark}{name} is not available: add conda:NAME to `dependencies`")
    listed = " ".join(mark + each for each in sorted(known))
    return UsageError(f"the magic {mark}{name} is not available; these are: {listed}")


def _words(caller: Caller, line: str) -> list[str]:
    try:
        words = stdlib.load("shlex").split(caller.expand(line), comments=True)
    except ValueError as error:
        raise UsageError(f"{error}: {line}") from None
    return [os.path.expanduser(word) for word in words]


def _system(caller: Caller, command: str) -> None:
    is_done = " ".join(command.split()) in _installed
    code = 0 if is_done else commands.run(commands.shell(caller.expand(command)))
    caller.globals["_exit_code"] = code
    if code:
        print(f"exit code {code}: {command.strip()}", file=sys.stderr)


def _getoutput(caller: Caller, command: str) -> commands.Lines:
    lines, caller.globals["_exit_code"] = commands.capture(caller.expand(command))
    return lines


def _alias(command: str) -> "LineMagic":
    return lambda caller, line: _system(caller, f"{command} {line}")


def _change_folder(caller: Caller, line: str) -> None:
    words = _words(caller, line)
    folder = " ".join(word for word in words if word != "-q") or os.path.expanduser("~")
    previous = os.getcwd()
    os.chdir(os.environ.get("OLDPWD", previous) if folder == "-" else folder)
    os.environ["OLDPWD"] = previous
    places.import_from_current_folder()
    if "-q" not in words:
        print(os.getcwd())


def _variable(caller: Caller, line: str) -> object:
    line = caller.expand(line)
    if not line:
        return dict(os.environ)
    name, separator, value = line.partition("=" if "=" in line else " ")
    if separator:
        os.environ[name.strip()] = value.strip()
        print(f"env: {name.strip()}={value.strip()}")
        return None
    if name not in os.environ:
        raise UsageError(f"the environment has no variable {name}")
    return os.environ[name]


def _run_file(caller: Caller, line: str) -> None:
    """Run a script or a module as the main program, and keep the names that it defines."""
    words, options = _words(caller, line), set()
    while words and words[0] in ("-i", "-m"):
        options.add(words.pop(0))
    if not words or words[0].startswith("-") or words[0].endswith(".ipynb"):
        raise UsageError("%run takes -i or -m, a Python file or module, and its arguments")
    runpy, before = stdlib.load("runpy"), (sys.argv, sys.path[:])
    given = caller.globals if "-i" in options else None
    sys.argv = words[:]
    try:
        if "-m" in options:
            names = runpy.run_module(words[0], given, "__main__", alter_sys=True)
        else:
            path = words[0] if os.path.exists(words[0]) else words[0].removesuffix(".py") + ".py"
            sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
            names = runpy.run_path(path, given, "__main__")
        caller.globals.update((name, names[name]) for name in names if not name.startswith("__"))
    except SystemExit as leaving:
        if leaving.code:
            raise
    finally:
        sys.argv, sys.path[:] = before


def _own_names(caller: Caller) -> list[str]:
    return sorted(name for name in caller.globals if not name.startswith("_"))


def _list_names(caller: Caller, _: str) -> None:
    print("\t ".join(_own_names(caller)))


def _describe_names(caller: Caller, _: str) -> None:
    shorten = stdlib.load("reprlib").repr
    for name in _own_names(caller):
        value = caller.globals[name]
        print(name, type(value).__name__, shorten(value).replace("\n", " "), sep="\t")


def _reset(caller: Caller, _: str) -> None:
    for name in _own_names(caller):
        del caller.globals[name]


def _load_extension(_: Caller, line: str) -> None:
    if line != "autoreload":
        raise UsageError(f"the IPython extension {line} is not available")


def _autoreload(_: Caller, line: str) -> None:
    if line not in ("0", "off"):
        print("%autoreload has no effect: call importlib.reload after a change", file=sys.stderr)


def _help(caller: Caller, line: str) -> None:
    pydoc = stdlib.load("pydoc")
    print(pydoc.render_doc(eval(line, caller.names()), "%s", renderer=pydoc.plaintext))


def _write_file(caller: Caller, line: str, body: str) -> None:
    words = _words(caller, line)
    paths = [word for word in words if word not in ("-a", "--append")]
    if len(paths) != 1:
        raise UsageError("%%writefile takes one path, and -a to append")
    path, append = paths[0], len(words) > 1
    action = "Writing" if not os.path.exists(path) else "Appending to" if append else "Overwriting"
    with open(path, "a" if append else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
    print(action, path)


def _script(*command: str) -> "CellMagic":
    def run(caller: Caller, line: str, body: str) -> None:
        words = _words(caller, line)
        if options := {"--out", "--err", "--bg", "--proc"}.intersection(words):
            raise UsageError(f"{options.pop()} is not available: use subprocess, or x = !command")
        arguments = [*command, *(word for word in words if word != "--no-raise-error")]
        if not arguments:
            raise UsageError("%%script takes the command that is to read the cell")
        code = commands.run(arguments, body + "\n")
        if code and "--no-raise-error" not in words:
            raise stdlib.load("subprocess").CalledProcessError(code, arguments[0])

    return run


class _Captured:
    stdout = stderr = ""

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def __str__(self) -> str:
        return self.stdout


def _capture(caller: Caller, line: str, body: str) -> None:
    words, captured = line.split(), _Captured()
    held = {name: io.StringIO() for name in ("stdout", "stderr") if f"--no-{name}" not in words}
    before = {name: getattr(sys, name) for name in held}
    vars(sys).update(held)
    try:
        caller.compile(body, below=True)()
    finally:
        vars(sys).update(before)
        vars(captured).update((name, text.getvalue()) for name, text in held.items())
        caller.globals.update((word, captured) for word in words if word.isidentifier())


def _show(mime_type: str) -> "CellMagic":
    def show(_: Caller, __: str, body: str) -> None:
        from . import display

        display.display({mime_type: body}, raw=True)

    return show


_MEASURES = {"time": timing.time_once, "timeit": timing.time_many, "prun": timing.profile}

_LINE_MAGICS: "dict[str, LineMagic]" = {
    **_MEASURES,
    **{name: _alias(name) for name in ("pip", "uv", "cat", "cp", "mkdir", "mv", "rm", "rmdir")},
    "ls": _alias("ls -F"),
    "sx": _getoutput,
    "cd": _change_folder,
    "pwd": lambda *_: os.getcwd(),
    "env": _variable,
    "set_env": _variable,
    "run": _run_file,
    "who": _list_names,
    "whos": _describe_names,
    "reset": _reset,
    "pinfo": _help,
    "load_ext": _load_extension,
    "reload_ext": _load_extension,
    "autoreload": _autoreload,
    # Figures always come back as pictures.
    "matplotlib": lambda *_: None,
    "config": lambda *_: None,
}

_CELL_MAGICS: "dict[str, CellMagic]" = {
    **_MEASURES,
    "capture": _capture,
    "writefile": _write_file,
    "file": _write_file,
    "script": _script(),
    **{name: _script(name) for name in ("bash", "sh", "python", "python3")},
    "html": _show("text/html"),
    "markdown": _show("text/markdown"),
    "latex": _show("text/latex"),
    "svg": _show("image/svg+xml"),
}
