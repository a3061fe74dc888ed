"""The policy keywords, against the real binary."""

import json
import re
import subprocess
import urllib.request
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import pytest

from sandpit._policy import Policy, settings
from sandpit._server import PrivateServer


def run(code, **policy):
    server = PrivateServer({"languages": "bash", **policy})
    body = json.dumps({"language": "bash", "code": code}).encode()
    headers = {"Authorization": f"Bearer {server.token}"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(f"{server.url}/v1/run", body, headers)) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def flags(binary):
    """Each policy flag as a keyword, with what the help calls its argument."""
    text = subprocess.check_output([binary, "serve", "--help"], text=True).split("Global Flags:")[1]
    found = re.findall(r"(?m)^ +--([\w-]+) (\S*)", text)
    return {name.replace("-", "_"): argument for name, argument in found}


def test_the_keywords_are_the_binarys_settings(flags):
    assert set(Policy.__annotations__) == set(flags)


def test_the_binary_takes_a_natural_value_for_every_keyword(flags, tmp_path):
    (tmp_path / "config").touch()
    (tmp_path / "mount").mkdir()
    by_argument = {
        "": True,
        "N": 4,
        "SIZE": 2**30,
        "DURATION": 1.5,
        "DATE": date(2025, 1, 31),
        "HOST[:PORT]": ["example.com"],
        "TIER": {"bash": "auto"},
        "MODE": "none",
        "LIST": ["bash"],
        "NAME": "name",
        "NAME[=VALUE]": {"A": "b"},
        "LANG=REF": {"bash": "bash:5"},
    }
    policy = {name: by_argument.get(argument, tmp_path / name) for name, argument in flags.items()}
    assert PrivateServer(policy).why_ended() is None


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("timeout", 2, ["2.000000000s"]),
        ("timeout", 1e-5, ["0.000010000s"]),
        ("max_timeout", timedelta(days=1), ["86400.000000000s"]),
        ("session_idle", "5m", ["5m"]),
        ("no_install", False, ["False"]),
        ("languages", "python", ["python"]),
        ("mount", Path("data"), ["data"]),
        ("mount", (name for name in ("a", "b:rw")), ["a", "b:rw"]),
        ("allow_package", [], []),
        ("isolation", ["landlock", "bash=none"], ["landlock", "bash=none"]),
        ("packages_as_of", date(2025, 1, 31), ["2025-01-31"]),
    ],
)
def test_values(name, value, expected):
    assert settings({name: value, "out": None}) == {name.replace("_", "-"): expected}


def test_a_time_with_no_zone_is_local():
    [text] = settings({"packages_as_of": datetime.fromtimestamp(86400)})["packages-as-of"]
    assert datetime.fromisoformat(text) == datetime(1970, 1, 2, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("policy", "error", "message"),
    [
        ({"memroy": "1GiB"}, TypeError, "'memroy'; did you mean 'memory'"),
        ({"listen": None}, TypeError, "'listen'"),
        ({"no_install": "no"}, TypeError, "no_install must be True or False"),
        ({"network": True}, TypeError, "network cannot be a bool"),
        ({"memory": ["1GiB"]}, TypeError, "memory cannot be a list"),
        ({"mount": {"a": "rw"}}, TypeError, "mount cannot be a dict"),
        ({"env": {"A": b"secret"}}, TypeError, r"^env\['A'\] cannot be a bytes$"),
        ({"env": {"A=B": "c"}}, ValueError, "keys of env"),
        ({"env": {"A": "\udc80"}}, ValueError, "not valid Unicode"),
        ({"env": {"A": "\0"}}, ValueError, "malformed"),
        ({"env": {"A": "x" * 2**22}}, ValueError, "at most 4 MiB"),
        ({"timeout": float("nan")}, ValueError, "timeout must be a number of seconds"),
        ({"languages": []}, ValueError, "languages is empty"),
        ({"languages": "bash,python"}, ValueError, '"bash,python"'),
        ({"memory": 512}, ValueError, "memory: .* needs a unit"),
        ({"network": "--help"}, ValueError, 'network: "--help" is not one of'),
        ({"mount": "/no/such/folder"}, ValueError, "cannot mount"),
        ({"config": "/no/such/file"}, ValueError, "reading the config file"),
        ({"audit_log": "/dev/stderr"}, ValueError, "name a file"),
    ],
)
def test_a_bad_policy_is_named(policy, error, message):
    with pytest.raises(error, match=message):
        PrivateServer(policy)


def test_values_stay_text(open_folder, monkeypatch):
    text = ' --memory=1,b=c\n"é" $HOME '
    folder = open_folder / "-a,b=c"
    folder.mkdir()
    (folder / "file").write_text("mounted")
    monkeypatch.chdir(open_folder)
    code = f'echo -n "$A"; cat "{folder}/file"'
    assert run(code, env={"A": text}, mount=folder.name)["stdout"] == text + "mounted"


def test_a_time_limits_programs():
    assert run("sleep 20", timeout=timedelta(milliseconds=100))["status"] == "timeout"


def test_a_keyword_beats_a_variable_which_beats_the_users_file(tmp_path, monkeypatch):
    config = tmp_path / "sandpit" / "config.toml"
    config.parent.mkdir()
    config.write_text('env = ["FROM=file"]')
    (tmp_path / "other.toml").write_text('env = ["FROM=other"]')
    monkeypatch.delenv("SANDPIT_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def source(**policy):
        return run("echo -n $FROM", **policy)["stdout"]

    assert source() == "file"
    assert source(config=tmp_path / "other.toml") == "other"
    assert source(config=False) == ""
    assert source(env={}) == ""
    monkeypatch.setenv("SANDPIT_ENV", "FROM=variable")
    assert source() == "variable"
    assert source(env={"FROM": "keyword"}) == "keyword"


def test_the_config_file_stays_hidden_beside_the_keyword_hide(open_folder):
    (open_folder / "config.toml").write_text("# secret")
    (open_folder / "other").write_text("shown")
    result = run(
        f"cat {open_folder}/*", config=open_folder / "config.toml", mount=open_folder, hide=[]
    )
    assert result["stdout"] == "shown"
