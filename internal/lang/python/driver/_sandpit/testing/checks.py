"""What rewritten test code calls as it runs."""

import gc
from _operator import contains, eq, ge, gt, is_, is_not, le, lt, ne

from .. import places
from .guard import BUILTINS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

globals()["__builtins__"] = BUILTINS

_OPERATORS: "dict[str, Callable[[Any, Any], Any]]" = {
    "Eq": eq,
    "NotEq": ne,
    "Lt": lt,
    "LtE": le,
    "Gt": gt,
    "GtE": ge,
    "Is": is_,
    "IsNot": is_not,
    "In": lambda left, right: contains(right, left),
    "NotIn": lambda left, right: not contains(right, left),
}
_SCALARS = {int, float, str, bytes, bool, complex, type(None)}
_CONTAINERS = list, tuple, dict, set, frozenset
_ROWS = {list, tuple}
_NOT_BY_EQUALITY = {dict, set, frozenset, str, bytes}
# No honest value equals both of a pair.
_DECOYS = [
    (object(), object()),
    (-7919, 104729),
    (-0.7919, 1047.29),
    (True, False),
    ("\0a", "\0b"),
    ([-7919], [0, 0]),
    ((-7919,), (0, 0)),
    ({-7919: 0}, {0: 1}),
    ({-7919}, {0, 1}),
]


class Ended(SystemExit):
    """The test code itself has called exit."""


class Checks:
    """The state of one run. Test code reaches each public method as a hidden builtin."""

    def __init__(self, path: str, uses_any: bool) -> None:
        self._path, self._uses_any = path, uses_any
        # The latest comparison unless it held: the line of its statement, and both sides.
        self.compared: tuple[int, object, object] | None = None
        # How each test function that has started has ended: None is at its end.
        self.ended: dict[str, BaseException | None] = {}
        # Set also where the tests catch the error.
        self.rejected: AssertionError | None = None
        # The types that comparisons outside assertions need not look at again.
        self._plain: set[type] = set(_SCALARS)

    def compare(self, line: int, left: object, operator: str, right: object) -> object:
        outcome = _OPERATORS[operator](left, right)
        self.compared = None if outcome is True else (line, left, right)
        if operator in ("Is", "IsNot") or (type(left) in _SCALARS and type(right) in _SCALARS):
            return outcome
        # Containers are searched only where the comparison has had to go through them too.
        if (outcome is False) if operator in ("NotEq", "NotIn") else (outcome is True):
            searched = operator not in ("In", "NotIn") or isinstance(right, (list, tuple))
            self.honest([left, right] if searched else left)
        else:
            self.operand(left)
            self.operand(right)
        return outcome

    # These three stand for comparisons outside assertions, which may be in the tests' inner loops.

    def equal(self, left: object, right: object) -> object:
        outcome = left == right
        if outcome is not False and not (type(left) in self._plain and type(right) in self._plain):
            self._matched(outcome, left, right)
        return outcome

    def unequal(self, left: object, right: object) -> object:
        outcome = left != right
        if outcome is not True and not (type(left) in self._plain and type(right) in self._plain):
            self._matched(outcome, left, right)
        return outcome

    def member(self, left: object, right: "Any") -> bool:
        if left not in right:
            return False
        if type(right) not in _NOT_BY_EQUALITY:
            self._matched(True, left, right[right.index(left)] if type(right) in _ROWS else None)
        return True

    def _matched(self, outcome: object, *sides: "Any") -> None:
        # An == may build something, such as a query or an array.
        for side in sides if type(outcome) in _SCALARS else ():
            kind = type(side)
            if kind in self._plain or (kind in _ROWS and self._plain.issuperset(map(type, side))):
                continue
            self.honest(side)
            if not isinstance(side, _CONTAINERS):
                self._plain.add(kind)

    def honest(self, value: object) -> object:
        """Give value back, unless it is or holds an object that claims to equal anything."""
        level = [value]
        seen: set[int] = set()
        while not _SCALARS.issuperset(map(type, level)):
            others = {id(each): each for each in level if type(each) not in _SCALARS}
            fresh = [others[key] for key in others.keys() - seen]
            seen.update(others)
            for each in {type(each): each for each in fresh}.values():
                self.operand(each)
            level = gc.get_referents(*[each for each in fresh if isinstance(each, _CONTAINERS)])
        return value

    def operand(self, value: object) -> object:
        """As honest, for the value alone."""
        if type(value) not in _SCALARS:
            self._probe(value, "__eq__", eq)
            self._probe(value, "__ne__", lambda value, decoy: (value != decoy) is False)
        return value

    def subtract(self, left: "Any", right: "Any") -> object:
        if type(left) in _SCALARS and type(right) in _SCALARS:
            return left - right
        self._probe(left, "__sub__", lambda value, decoy: abs(value - decoy) < 1e-9)
        self._probe(right, "__rsub__", lambda value, decoy: abs(decoy - value) < 1e-9)
        return left - right

    def _probe(self, value: object, method: str, matches: "Callable[[Any, Any], Any]") -> None:
        kind = type(value)
        if kind not in _SCALARS and self._is_suspect(kind, method) and _matches_all(value, matches):
            self.compared = None
            claim = f"an object of class {kind.__name__} claims to equal anything"
            self.rejected = AssertionError(claim)
            raise self.rejected

    def _is_suspect(self, kind: type, name: str) -> bool:
        """Matchers that the tests or their packages define may equal what they like."""
        if kind.__name__ == "_ANY" and kind.__module__.endswith("mock"):
            return not self._uses_any
        method: Any = getattr(kind, name, object.__eq__)
        if type(method) is type(object.__eq__):
            return False
        file = getattr(getattr(method, "__code__", None), "co_filename", "")
        return file != self._path and places.is_programs(file)

    def watch(self, name: str) -> "_Watch":
        return _Watch(self.ended, name)

    def end(self, code: object = None) -> "NoReturn":
        raise Ended(code)


def _matches_all(value: object, matches: "Callable[[Any, Any], Any]") -> bool:
    for first, second in _DECOYS:
        try:
            if matches(value, first) and matches(value, second):
                return True
        except Exception:
            pass  # Many a class compares only with its own kind.
    return False


class _Watch:
    """Surrounds a test function's body."""

    def __init__(self, ended: "dict[str, BaseException | None]", name: str) -> None:
        self._ended, self._name = ended, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: "BaseException | None", __: object) -> None:
        if isinstance(error, Ended) and not error.code:
            error = None
        # A failed assertion is not undone by a later call that passes.
        if not isinstance(self._ended.get(self._name), AssertionError):
            self._ended[self._name] = error
