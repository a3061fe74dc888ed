"""Errors for calls that are easy to get wrong, where Python's or the server's would not help."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

from ._requests import ONLY_OF_TESTS


class Blocking:
    """The base of the blocking client's context managers."""

    # A type checker must still find the mistake.
    if not TYPE_CHECKING:

        def __aenter__(self, *_: object) -> NoReturn:
            raise TypeError(f"a {type(self).__name__} takes `with`; for asyncio, use AsyncSandpit")

        __aexit__ = __aenter__


class ForAsyncio:
    """The base of the asyncio client's context managers."""

    if not TYPE_CHECKING:

        def __enter__(self, *_: object) -> NoReturn:
            name = type(self).__name__
            raise TypeError(f"an {name} takes `async with`; without asyncio, use Sandpit")

        __exit__ = __enter__


def check_order(code: object, language: object) -> None:
    if not isinstance(language, str | None):
        raise TypeError("the second argument is the language; pass the others by name, as cases=")
    is_a_name = isinstance(code, str) and re.fullmatch(r"[a-z+#]+", code)
    if is_a_name and re.search(r"[\s(]", language or ""):
        raise TypeError(f"the code comes first; pass it, and then language={code!r}")


def check_no_tests(options: Mapping[str, object]) -> None:
    if names := [name for name in options if name in ONLY_OF_TESTS and options[name] is not None]:
        raise TypeError(f"{names[0]} is an argument of Sandpit.run_tests")
