"""The policy keywords of a private server, and how they become the binary's settings."""

import difflib
import math
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from typing import Literal, TypedDict, get_type_hints

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
Names = str | Iterable[str]
# Bytes, or text such as "512MiB".
Size = int | str
# Seconds, or text such as "500ms".
Duration = float | timedelta | str


class Policy(TypedDict, total=False):
    """What a private server's programs may do: the settings of docs/configuration.md.

    A keyword beats its SANDPIT_* variable, which beats the config file. None leaves it to those.
    """

    # The config file in place of the user's own, or False for none.
    config: StrPath | Literal[False] | None

    isolation: Names | Mapping[str, str] | None
    network: str | None
    allow_host: Names | None
    mount: Paths | None
    hide: Paths | None
    env: Names | Mapping[str, StrPath | float] | None
    audit_log: StrPath | None
    out: StrPath | None

    memory: Size | None
    processes: int | None
    disk: Size | None
    cpus: float | None
    timeout: Duration | None
    max_timeout: Duration | None
    build_timeout: Duration | None
    install_timeout: Duration | None
    concurrency: int | None
    max_sessions: int | None
    session_idle: Duration | None
    upload_quota: Size | None
    max_uploads: int | None
    upload_lifetime: Duration | None

    languages: Names | None
    no_install: bool | None
    no_run_install: bool | None
    packages_as_of: date | str | None
    allow_package: Names | None
    host_packages: bool | None
    import_host: Names | None
    image: Names | Mapping[str, str] | None
    container_runtime: str | None
    guest_binary: StrPath | None
    cache_dir: StrPath | None
    cache_size: Size | None
    data_dir: StrPath | None


_TYPES = get_type_hints(Policy)
_DURATIONS = {name for name, kind in _TYPES.items() if kind == Duration | None}
_SWITCHES = {name for name, kind in _TYPES.items() if kind == bool | None}
_TABLES = {"isolation", "env", "image"}
_LISTS = _TABLES | {name for name, kind in _TYPES.items() if kind in (Names | None, Paths | None)}


def check_names(policy: Mapping[str, object]) -> None:
    for name in policy:
        if name not in _TYPES:
            nearest = difflib.get_close_matches(name, _TYPES, n=1)
            others = "the keywords are url, token and those of help(sandpit.Policy)"
            hint = f"did you mean {nearest[0]!r}?" if nearest else others
            raise TypeError(f"unexpected keyword argument {name!r}; {hint}")


def settings(policy: Mapping[str, object]) -> dict[str, list[str]]:
    """The policy as `sandpit serve --private` reads it. The binary judges the values."""
    check_names(policy)
    given = {name: value for name, value in policy.items() if value is not None}
    return {name.replace("_", "-"): _values(name, value) for name, value in given.items()}


def _values(name: str, value: object) -> list[str]:
    if name == "config" and value is False:
        return []
    if name == "network" and isinstance(value, bool):
        raise TypeError('network cannot be a bool; it takes "none", "public" or "host"')
    if name in _SWITCHES:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
        return [str(value)]
    if isinstance(value, Mapping):
        if name not in _TABLES:
            raise TypeError(f"{name} cannot be a {type(value).__name__}")
        return [_pair(name, key, item) for key, item in value.items()]
    if name in _LISTS and isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = [_text(name, item) for item in value]
        if name == "languages" and not items:
            raise ValueError("languages is empty; leave it out to offer every language")
        return items
    if name in _DURATIONS and isinstance(value, timedelta):
        value = value.total_seconds()
    if name in _DURATIONS and isinstance(value, int | float) and not isinstance(value, bool):
        if not 0 <= value < math.inf:
            raise ValueError(f"{name} must be a number of seconds, not {value}")
        return [f"{value:.9f}s"]
    if name == "packages_as_of" and isinstance(value, date):
        # As elsewhere in Python, a time with no zone is local.
        return [(value.astimezone() if isinstance(value, datetime) else value).isoformat()]
    return [_text(name, value)]


def _pair(name: str, key: object, value: object) -> str:
    if not isinstance(key, str) or "=" in key:
        raise ValueError(f"the keys of {name} must be strings with no '='")
    return f"{_text(name, key)}={_text(f'{name}[{key!r}]', value)}"


def _text(name: str, value: object) -> str:
    """No error quotes the value, which may be a secret."""
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError(f"{name} cannot be a {type(value).__name__}")
    text = value if isinstance(value, str) else str(value)
    # JSON would bring the binary another character in place of a surrogate.
    if re.search(r"[\ud800-\udfff]", text):
        raise ValueError(f"{name} is not valid Unicode")
    return text
