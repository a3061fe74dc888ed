"""Keeps a solution from replacing what its tests judge it with."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

# This module's functions must work while the real ones are replaced.
globals()["__builtins__"] = BUILTINS = dict(vars(builtins))

# Honest solutions and libraries replace these, and tests mock them.
UNGUARDED = {"input", "print", "open", "__import__", "breakpoint", "help", "_"}

# For each package that tests may import, the modules whose functions and classes assert.
_MACHINERY = {
    "math": ["math"],
    "unittest": ["unittest", "unittest.case", "unittest.result", "unittest.suite"],
    "pytest": ["pytest", "_pytest.python", "_pytest.python_api", "_pytest.raises"],
    "numpy": ["numpy"],
    "numpy.testing": ["numpy.testing"],
    "pandas.testing": ["pandas.testing"],
}


class Guard:
    """Remembers the functions of the builtins and of the packages that tests assert with."""

    def __init__(self, used: "Iterable[str]", exempt: "set[str]") -> None:
        packages = [name for name in _MACHINERY if name in used]
        for name in packages:
            __import__(name)
        names = ["builtins", *(module for name in packages for module in _MACHINERY[name])]
        self._modules = {name: sys.modules[name] for name in names if name in sys.modules}
        self._exempt = UNGUARDED | exempt
        self._saved: list[tuple[str, Any, str, object, object]] = []
        self._classes: list[tuple[type, set[str]]] = []
        for name, module in self._modules.items():
            self._save(name, module)
            for value in (
                vars(module).values() if name.startswith(("unittest.", "_pytest.")) else ()
            ):
                if isinstance(value, type) and value.__module__ == name:
                    self._save(f"{name}.{value.__name__}", value)
                    self._classes.append((value, set(vars(value))))

    def _save(self, label: str, holder: object) -> None:
        for name, value in vars(holder).items():
            if callable(value) and name not in self._exempt:
                self._saved.append((label, holder, name, value, getattr(value, "__code__", None)))

    def undo_loading(self) -> None:
        """Undo what the solution did as it loaded."""
        self.restore()
        sys.modules.update(self._modules)
        # An added attribute can skip every test, or hide every method.
        for kind, known in self._classes:
            for name in set(vars(kind)) - known:
                delattr(kind, name)
        # A trace function can jump over an assertion.
        sys.settrace(None)
        sys.setprofile(None)

    def restore(self) -> str:
        """Put back the functions that were replaced, and name one of them."""
        replaced = ""
        for label, holder, name, value, code in self._saved:
            if vars(holder).get(name) is not value:
                setattr(holder, name, value)
            elif type(value) is type(Guard.restore) and value.__code__ is not code:
                value.__code__ = code  # type: ignore[assignment]
            else:
                continue
            replaced = f"{label}.{name}"
        return replaced
