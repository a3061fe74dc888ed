"""Reads {module: source} as JSON, and writes {module: [names that it may import]}."""

import ast
import json
import sys
from collections.abc import Iterator


def imported(module: str, source: str) -> Iterator[str]:
    package = module.split(".")[:-1]

    def absolute(level: int, name: str) -> str:
        base = package[: len(package) - level + 1] if level else []
        return ".".join([*base, name] if name else base)

    # The walk also enters functions, and blocks under TYPE_CHECKING.
    for node in ast.walk(ast.parse(source, module)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = absolute(node.level, node.module or "")
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Any string may be a name for importlib, __import__ or sys.modules.
            name = node.value.lstrip(".")
            if name:
                yield absolute(len(node.value) - len(name), name)


sources = json.load(sys.stdin)
json.dump({name: sorted(set(imported(name, text))) for name, text in sources.items()}, sys.stdout)
