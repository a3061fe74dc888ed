"""The private server: who can call it, and what ends it."""

import gc
import http.client
import json
import os
import pwd
import secrets
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from sandpit import ServerStartError
from sandpit._server import PrivateServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests read /proc")


def send(url, token, code):
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    body = json.dumps({"language": "bash", "code": code, "timeout_ms": 300_000})
    connection.request("POST", "/v1/run", body, {"Authorization": f"Bearer {token}"})
    return connection


def run(server, code="echo $((6 * 7))"):
    connection = send(server.url, server.token, code)
    try:
        return json.load(connection.getresponse())["stdout"]
    finally:
        connection.close()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def read(path):
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


def alive(pid):
    """A zombie has no command line. It may stay, since not every first process reaps."""
    return read(f"/proc/{pid}/cmdline") != b""


def pid_of(server):
    return server._child.process.pid


class LongProgram:
    """A program that runs for longer than any test waits."""

    def __init__(self, url, token):
        seconds = f"240.{secrets.randbelow(10**12)}"
        self.connection = send(url, token, f"sleep {seconds}")
        wanted = f"sleep\0{seconds}\0".encode()
        processes = Path("/proc").glob
        self.pid = wait_for(
            lambda: [p.name for p in processes("[0-9]*") if read(p / "cmdline") == wanted]
        )[0]
        own = read("/proc/self/cgroup").decode().splitlines()
        self.cgroups = [
            Path("/sys/fs/cgroup", *line.replace(":/", ":").split(":")[1:])
            for line in read(f"/proc/{self.pid}/cgroup").decode().splitlines()
            if line not in own
        ]

    def assert_gone(self):
        self.connection.close()
        assert not alive(self.pid)
        assert [group for group in self.cgroups if group.exists()] == []


@pytest.fixture
def server():
    server = PrivateServer({"languages": "bash"})
    yield server
    server.close()


@pytest.fixture
def parent():
    """Starts a Python that makes a server, does `then`, and waits for the end of its input."""
    started = []

    def start(then="", **env):
        source = (
            "import os, signal, subprocess, sys\n"
            "from sandpit._server import PrivateServer\n"
            "server = PrivateServer({'languages': 'bash'})\n"
            f"{then}\n"
            "print(server.url, server.token, server._child.process.pid, flush=True)\n"
            "sys.stdin.read()\n"
        )
        process = subprocess.Popen(
            [sys.executable, "-c", source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **env},
            start_new_session=True,
        )
        started.append(process)
        process.url, process.token, process.server = process.stdout.readline().split()
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def test_another_user_can_neither_find_the_secrets_nor_call():
    if os.getuid() != 0:
        pytest.skip("only root can act as another user")
    nobody = pwd.getpwnam("nobody")

    def as_nobody(script, *args):
        ids = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        return subprocess.run(["bash", "-c", script, *args], capture_output=True, cwd="/", **ids)

    secret = secrets.token_hex()
    server = PrivateServer({"languages": "bash", "env": {"KEY": secret}})
    assert run(server, "echo $KEY") == secret + "\n"
    seen = as_nobody("cat /proc/$0/{cmdline,environ,fd/*}", str(pid_of(server))).stdout
    assert seen.endswith(b"\0serve\0--private\0")
    everywhere = b"".join(map(read, Path("/proc").glob("[0-9]*/cmdline")))
    everywhere += read(f"/proc/{pid_of(server)}/environ")
    assert secret.encode() not in everywhere
    assert server.token.encode() not in everywhere

    call = """curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "$0/v1/run" \\
        -H "Authorization: Bearer $1" -d '{"language": "bash", "code": "true"}'"""
    assert as_nobody(call, server.url, "").stdout == b"401"
    assert as_nobody(call, server.url, server.token).stdout == b"200"
    metrics = "curl -s --noproxy '*' -o /dev/null -w '%{http_code}' $0/metrics"
    assert as_nobody(metrics, server.url).stdout == b"401"


def test_each_server_has_its_own_token(server):
    other = PrivateServer({"languages": "bash"})
    connection = send(other.url, server.token, "true")
    assert connection.getresponse().status == 401
    connection.close()


@pytest.mark.parametrize(
    "survivor",
    [
        "",
        "if os.fork() == 0: sys.stdin.read(); os._exit(0)",
        "subprocess.Popen(['cat'], close_fds=False)",
    ],
    ids=["alone", "fork", "subprocess"],
)
def test_sigkill_of_the_parent_leaves_nothing(parent, survivor, open_folder):
    # The landlock tier makes its folders in TMPDIR.
    process = parent(survivor, TMPDIR=str(open_folder))
    program = LongProgram(process.url, process.token)
    process.kill()
    wait_for(lambda: not alive(process.server))
    program.assert_gone()
    assert os.listdir(open_folder) == []


def test_the_parent_ends_it_before_it_exits(parent):
    process = parent()
    program = LongProgram(process.url, process.token)
    process.stdin.close()
    assert process.wait() == 0
    assert not alive(process.server)
    program.assert_gone()


def test_close_ends_programs_and_can_be_repeated(server):
    program = LongProgram(server.url, server.token)
    assert server.why_ended() is None
    server.close()
    program.assert_gone()
    server.close()
    assert server.why_ended() == "exit status 0"


def test_close_does_not_wait_for_a_fork(parent):
    process = parent(
        "if os.fork() == 0: sys.stdin.read(); os._exit(0)\n"
        "server.close(); assert server.why_ended() == 'exit status 0'"
    )
    assert not alive(process.server)


def test_garbage_collection_ends_it():
    server = PrivateServer({"languages": "bash"})
    pid = pid_of(server)
    assert alive(pid)
    del server
    gc.collect()
    assert not alive(pid)


def test_it_outlives_the_thread_that_started_it():
    made = []
    thread = threading.Thread(target=lambda: made.append(PrivateServer({"languages": "bash"})))
    thread.start()
    thread.join()
    wait_for(lambda: not os.path.exists(f"/proc/self/task/{thread.native_id}"))
    # The server looks for its parent several times meanwhile.
    assert run(made[0], "sleep 0.3; echo alive") == "alive\n"


def test_it_outlives_an_interrupt(parent):
    # Python's handler would miss a signal that comes just before a read. The wakeup byte does not.
    process = parent(
        "signal.signal(signal.SIGINT, lambda *_: None)\n"
        "os.set_blocking(1, False); signal.set_wakeup_fd(1)"
    )
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.read(1) == chr(signal.SIGINT)
    assert run(process, "sleep 0.1; echo alive") == "alive\n"


def test_it_outlives_a_fork_that_closes_it_and_exits(parent):
    process = parent(
        "if os.fork() == 0: assert server.why_ended() is None; server.close(); sys.exit()\n"
        "assert os.wait()[1] == 0"
    )
    assert run(process, "sleep 0.1; echo alive") == "alive\n"


def test_runs_add_nothing_to_its_log(server):
    assert run(server) == "42\n"
    server.close()
    assert server.why_ended() == "exit status 0"


def test_why_ended_has_the_status_and_the_log(server):
    # On this signal Go prints its stacks, and then the registers.
    os.kill(pid_of(server), signal.SIGQUIT)
    why = wait_for(server.why_ended)
    assert why.startswith("exit status 2: ")
    assert 1000 < len(why) < 5000


def test_other_servers_settings_do_not_reach_it(monkeypatch, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(
        '[caller.alice]\nservice = ["gone"]\n[caller.SANDPIT_TOKEN]\nenv = ["WHO=caller"]\n'
    )
    for name in ("TOKEN", "TOKEN_FILE", "LISTEN", "TLS_CERT", "CLUSTER_SECRET", "API"):
        monkeypatch.setenv(f"SANDPIT_{name}", "ambient")
    server = PrivateServer({"languages": "bash", "config": config})
    assert server.url.startswith("http://127.0.0.1:")
    assert run(server, "echo ${WHO:-nobody}") == "nobody\n"
    connection = send(server.url, "ambient", "true")
    assert connection.getresponse().status == 401
    connection.close()


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo broken >&2; exit 3", "exit status 3: broken"), ("echo 42", "exit status 0")],
)
def test_a_failed_start_says_why(monkeypatch, tmp_path, script, message):
    binary = tmp_path / "sandpit"
    monkeypatch.setenv("SANDPIT_BIN", str(binary))
    with pytest.raises(ServerStartError, match="No such file"):
        PrivateServer({})
    binary.write_text(f"#!/bin/sh\n{script}\n")
    binary.chmod(0o755)
    with pytest.raises(ServerStartError, match=message):
        PrivateServer({})
