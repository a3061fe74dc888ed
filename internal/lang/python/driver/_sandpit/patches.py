"""Changes a library as the program imports it, so that one which is not used costs nothing."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_waiting: "dict[str, Callable[[Any], None]]" = {}


def after_import(name: str, patch: "Callable[[Any], None]") -> None:
    """Call patch with the module of that name: now if it is loaded, or else once it is."""
    if name in sys.modules:
        patch(sys.modules[name])
        return
    _waiting[name] = patch
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


class _PatchingFinder:
    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name not in _waiting:
            return None
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path, target)
        if spec and hasattr(spec.loader, "get_data"):
            execute = spec.loader.exec_module

            def execute_and_patch(module: "Any") -> None:
                execute(module)
                if name in _waiting:
                    _waiting.pop(name)(module)

            spec.loader.exec_module = execute_and_patch
        return spec


_FINDER = _PatchingFinder()
