"""Infers, from its syntax tree, which modules a program needs installed."""

import _ast
import os
import sys

from . import SOLUTION_MODULES, STANDARD_PATH, channel, stdlib
from .program import Program, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # A path, its source and its syntax tree.
    File = tuple[str, bytes, _ast.Module]

_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def _walk(root: _ast.AST) -> "Iterator[_ast.AST]":
    """Yield root and every node below it, as ast.walk does without its import."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, _ast.AST):
            yield node
            pending += vars(node).values()


def infer(program: Program, installed: str) -> list[str]:
    """List the dotted names that only the folder of installed packages could provide."""
    workspace = os.path.dirname(program.path)
    sources = [
        os.path.join(workspace, name)
        for name in channel.items(program.request, "sources")
        if name.endswith(".py")
    ]
    mounts = channel.items(program.request, "mounts")
    roots = [workspace, workspace + "/src", *mounts, *_added_folders(installed)]
    files = [(program.path, program.source, program.tree)]
    provided = {"__main__"}
    if program.tests:
        files.append(program.tests)
        provided.update(SOLUTION_MODULES)
    if program.rewritten:
        sources += filter(os.path.isfile, map(os.path.abspath, program.rewritten.scripts))
        roots += map(os.path.expanduser, program.rewritten.folders)
        for snippet in program.rewritten.snippets:
            files += _parse([program.path], snippet.encode())
    files += _parse(sources)
    for _, source, tree in files:
        if b"sys.path" in source:
            roots += map(os.path.dirname, sources + mounts)
            roots += _folders_named(tree)
    found: set[str] = set()
    seen = {program.path, *sources}
    while files:
        path, source, tree = files.pop()
        folder = os.path.dirname(path)
        # A file outside a package can be run as a script, and then sees its siblings.
        search = roots if os.path.exists(folder + "/__init__.py") else [folder, *roots]
        for name in set(_imported(tree.body, dynamic=b"import_" in source)):
            top = name.partition(".")[0]
            if top in stdlib.NAMES or (top in provided and not _has_module(workspace, top)):
                continue
            root = next((root for root in search if _has_module(root, top)), None)
            if root is not None:
                # A module in a mount, or one that an earlier cell wrote, has needs too.
                unseen = [file for file in _files_of(root, name) if file not in seen]
                seen.update(unseen)
                files += _parse(unseen)
            elif not _may_write_module(source, top):
                found.add(name)
    return sorted(name for name in found if not _importable(name, installed))


def _importable(name: str, installed: str) -> bool:
    """Say whether the module is elsewhere: in an image, among the host's, or put there by pip."""
    find_spec = sys.modules["_frozen_importlib"]._find_spec
    top, _, rest = name.partition(".")
    try:
        spec = find_spec(top, None)
        folders = list(spec.submodule_search_locations or ()) if spec else []
    except Exception:
        return False  # A package's own finder failed, as it will for the program.
    if spec is not None and spec.origin:
        return not spec.origin.startswith(installed)
    # Projects share a namespace package, so only what lies within it counts.
    folders = [folder for folder in folders if not folder.startswith(installed)]
    if not rest:
        # A bare import picks no project, so one that pip has installed is taken as meant.
        return any(folder.startswith(sys.prefix + os.sep) for folder in folders)
    return any(os.path.isfile(file) for folder in folders for file in _files_of(folder, rest))


def _files_of(root: str, name: str) -> "Iterator[str]":
    """Yield the files that importing name may run."""
    for part in name.split("."):
        root = os.path.join(root, part)
        yield from (root + ".py", root + "/__init__.py")


def _added_folders(installed: str) -> list[str]:
    """List what PYTHONPATH, or a session's earlier cells, have added to sys.path."""
    folders = [entry for entry in sys.path[1:] if isinstance(entry, str)]
    return [f or "." for f in folders if f not in STANDARD_PATH and not f.startswith(installed)]


def _may_write_module(source: bytes, module: str) -> bool:
    """A program that quotes a module's file name probably writes that module itself."""
    return f"'{module}.py'".encode() in source or f'"{module}.py"'.encode() in source


def _parse(paths: list[str], text: "bytes | None" = None) -> "Iterator[File]":
    """Parse each file, or the text that stands for it."""
    for path in paths:
        # A file's warnings and errors show when the program imports it.
        stderr, sys.stderr = sys.stderr, None
        try:
            with open(path, "rb") as file:
                source = file.read() if text is None else text
            tree = parse(source, path)
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        finally:
            sys.stderr = stderr
        yield path, source, tree


def _imported(body: list[_ast.stmt], dynamic: bool) -> "Iterator[str]":
    """Yield the absolute imports that the program cannot do without."""
    pending: list[_ast.AST] = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, _ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, _ast.ImportFrom):
            if node.module and not node.level:
                # In a namespace such as google.cloud, the last name picks the package.
                yield from (f"{node.module}.{a.name}".removesuffix(".*") for a in node.names)
        elif isinstance(node, _ast.Try) and _catches_import_error(node):
            tried = [name.partition(".")[0] for name in _imported(node.body, dynamic)]
            # A fallback for a standard module is never reached.
            if not stdlib.NAMES.issuperset(tried):
                pending += node.handlers
            pending += node.orelse + node.finalbody
        elif isinstance(node, _ast.With) and _suppresses_import_error(node):
            continue
        elif isinstance(node, _ast.If) and _name(node.test) == "TYPE_CHECKING":
            pending += node.orelse
        elif hasattr(node, "body") or hasattr(node, "cases"):
            for field in "body", "orelse", "handlers", "finalbody", "cases":
                pending += getattr(node, field, ())
        elif dynamic:
            yield from _imported_by_call(node)


def _imported_by_call(statement: _ast.AST) -> "Iterator[str]":
    for node in _walk(statement):
        if isinstance(node, _ast.Call) and _name(node.func) in ("import_module", "__import__"):
            name = getattr(node.args[0], "value", None) if node.args else None
            if isinstance(name, str) and all(part.isidentifier() for part in name.split(".")):
                yield name


def _name(node: _ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _names(node: "_ast.AST | None") -> set[str]:
    return set(map(_name, _walk(node))) if node else set()


def _catches_import_error(statement: _ast.Try) -> bool:
    return any(_names(clause.type) & _IMPORT_ERRORS for clause in statement.handlers)


def _suppresses_import_error(statement: _ast.With) -> bool:
    items = map(_names, statement.items)
    return any("suppress" in names and names & _IMPORT_ERRORS for names in items)


def _folders_named(tree: _ast.Module) -> list[str]:
    texts = {node.value for node in _walk(tree) if isinstance(node, _ast.Constant)}
    paths = [os.path.expanduser(t) for t in texts if isinstance(t, str) and t.isprintable()]
    return [path for path in paths if os.path.isdir(path)]


def _has_module(root: str, module: str) -> bool:
    """Say whether root has that module. A folder of data with its name is none."""
    path = os.path.join(root, module)
    if os.path.isfile(path + ".py"):
        return True
    return any(name.endswith(".py") for _, _, names in os.walk(path) for name in names)


def script_block(source: bytes) -> bytes:
    """Return the TOML of the source's PEP 723 block, if it has one."""
    lines = source.splitlines() if b"# /// script" in source else []
    if b"# /// script" not in lines:
        return b""
    block: list[bytes] = []
    end = 0
    for line in lines[lines.index(b"# /// script") + 1 :]:
        if line != b"#" and not line.startswith(b"# "):
            break
        if line == b"# ///":
            end = len(block)
        block.append(line[2:] + b"\n")
    return b"".join(block[:end])
