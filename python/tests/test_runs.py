import io
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import PATIENCE_SECONDS, start_python
from proxy import Proxy, rewrite

import sandpit
from sandpit import Sandpit

pytest_plugins = ["client_fixtures"]


def test_a_result_has_the_fields_of_the_reply(pit):
    result = pit.run("print(6 * 7)", language="python", tag={"n": [1]})
    assert (result.status, result.exit_code, result.stdout) == ("ok", 0, "42\n")
    assert (result.tag, result.files, result.error) == ({"n": [1]}, [], None)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_programs_failure_is_a_result(pit):
    assert pit.run("exit 3", "bash").exit_code == 3
    assert "ZeroDivisionError" in pit.run("1 / 0").stderr
    assert pit.run("while True: pass", timeout_ms=50).status == "timeout"


def test_a_refusal_is_an_exception(pit):
    with pytest.raises(sandpit.RefusedError, match="klingon") as raised:
        pit.run("x", language="klingon")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.http_status, error.retry) == ("refused", 400, False)
    with pytest.raises(sandpit.RefusedError, match="timeuot_ms"):
        pit.run("pass", timeuot_ms=1)
    with pytest.raises(sandpit.NotFoundError):
        pit.wait("no/such?run")
    with pytest.raises(sandpit.AuthenticationError):
        Sandpit(pit.url, token="wrong").run("pass")
    with pytest.raises(sandpit.RefusedError) as raised:
        pit.run("#" * (40 << 20))
    assert raised.value.http_status == 413


@pytest.mark.parametrize("value", [{"a": [1, None]}, [1, 2], "text", 0.0, False, 10**30])
def test_params_and_result_are_any_json_value(pit, value):
    result = pit.run("def main(x): return [x]", params=value, entry="main")
    assert result.result == [value]


@pytest.mark.parametrize("value", [0, "", float("nan")])
def test_params_that_would_not_arrive_are_an_error(pit, value):
    with pytest.raises(ValueError, match=r"params|JSON"):
        pit.run("def main(x): pass", params=value)


def test_a_null_result_differs_from_none_at_all(pit):
    null = pit.run("function main(x) { return null }", "javascript", params={})
    absent = pit.run("pass")
    assert (null.result, null.has_result) == (None, True)
    assert (absent.result, absent.has_result) == (None, False)


def test_a_huge_integer_does_not_break_the_reply(pit):
    result = pit.run("def main(x): return 10 ** 5000", params={"x": 1})
    assert result.result == 10**5000
    assert repr(result)


def test_a_value_too_deep_for_python_is_cut_with_a_note(proxy, proxied):
    def deepen(reply):
        deep = "[" * 200_000 + "]" * 200_000
        return json.dumps({**reply, "result": ["DEEP", 1]}).replace('"DEEP"', deep).encode()

    proxy.faults = [rewrite(deepen)]
    printed = '\\"' + "[" * 200 + "\\"
    result = proxied.run(f"print({printed!r}, end='')")
    assert (result.status, result.stdout, result.result[1]) == ("ok", printed, 1)
    assert "[None]" in repr(result.result)
    assert "too deep" in result.notes[0]


def test_a_newer_servers_fields_and_statuses_pass(proxy, proxied):
    def newer(reply):
        files = [{**file, "owner": "x"} for file in reply["files"]]
        return {**reply, "files": files, "energy": 3, "pictures": 1, "status": "paused"}

    proxy.faults = [rewrite(newer)]
    result = proxied.run("touch a", "bash")
    assert (result.status, result.files[0].path, result.to_dict()["energy"]) == ("paused", "a", 3)


def test_cases_take_json_text_or_plain_values(pit):
    cases = [
        {"call": '["3"]', "expected_result": '"3"'},
        {"call": "[3]", "expected_result": 3},
        {"call": ["3"], "expected_result": "3"},
        {"call": (None,), "expected_result": None},
        {"call": [3], "expected_result": "3"},
        {"call": [3], "expected_result": None},
    ]
    tests = pit.run_tests("def same(x): return x", entry="same", cases=cases)
    assert [case.passed for case in tests.cases] == [True] * 4 + [False] * 2
    assert (tests.status, tests.verdict, tests.failed) == ("error", "wrong_answer", 2)


def test_a_case_can_expect_nan_and_infinities(pit):
    inf, nan = float("inf"), float("nan")
    expected = [{"a": (inf, -inf, nan)}, {"a": [inf, inf, nan]}, {"a": [None] * 3}]
    tests = pit.run_tests(
        "def f(): return {'a': [float(x) for x in ('inf', '-inf', 'nan')]}",
        entry="f",
        cases=[{"call": [], "expected_result": value} for value in expected],
    )
    assert [case.passed for case in tests.cases] == [True, False, False]


def test_a_checker_takes_files_as_a_run_does(pit):
    checker = {"language": "bash", "code": 'cmp "$2" want', "files": {"want": b"1\n"}}
    tests = pit.run_tests("cat", "bash", cases=[{"stdin": b"1\n"}, {"stdin": "2"}], checker=checker)
    assert [case.verdict for case in tests.cases] == ["accepted", "wrong_answer"]


def test_a_long_run_is_waited_for_followed_and_stopped(pit, hold):
    first, second = hold(), hold()
    running = pit.run(first.code, wait_ms=1, **first.options)
    first.await_start()
    assert pit.wait(running, wait_ms=1).status == "running"
    with pit.follow(running) as stream:
        assert next(stream).text.startswith("begun")
    assert first.is_running()
    first.release()
    assert pit.wait(running.id).stdout == "begun\nreleased\n"

    tests = pit.run_tests(second.code, cases=[{}], wait_ms=1, **second.options)
    second.await_start()
    assert isinstance(pit.stop(tests), sandpit.TestResult)
    second.await_end()


def test_languages(pit):
    assert {language.id: language.available for language in pit.languages()}["python"] is True


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": "http://127.0.0.1:1", "network": "none"}, "network"),
        ({"token": "t"}, "need a url"),
        ({"url": "127.0.0.1:1"}, "http://"),
        ({"url": "http://me:secret@127.0.0.1:1"}, "token="),
        ({"url": "http://127.0.0.1:1", "token": "se\ncret"}, "one line"),
        ({"url": "http://127.0.0.1:1", "retries": -1}, "retries"),
    ],
)
@pytest.mark.parametrize("kind", ["Sandpit", "AsyncSandpit"])
def test_bad_arguments_are_errors_that_quote_no_secret(kind, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message) as raised:
        getattr(sandpit, kind)(**arguments)
    assert "cret" not in str(raised.value)


def test_proxy_variables_divert_nothing(pit, monkeypatch):
    with Proxy(pit.url) as trap:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, trap.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert Sandpit(pit.url, token=pit.token).run("print(1)").stdout == "1\n"
    assert trap.seen == []


def test_threads_share_a_client(pit):
    with ThreadPoolExecutor(8) as threads:
        printed = threads.map(lambda n: pit.run(f"print({n})").stdout, range(40))
        assert list(printed) == [f"{n}\n" for n in range(40)]


def test_a_fork_leaves_its_parents_connections_sessions_and_streams_alone(pit, hold):
    held = hold()
    child = start_python(
        pit,
        """
with pit, pit.session() as session, pit.stream(sys.argv[2], timeout_ms=300_000) as stream:
    session.run("x = 7")
    next(stream)
    pid = os.fork()
    for n in range(20):
        assert pit.run(f"print({pid}, {n})").stdout == f"{pid} {n}\\n"
    if pid == 0:
        sys.exit()
    assert os.wait()[1] == 0
    print(session.run("x").result, pit.wait(stream.id, 0).status)
""",
        held.code,
    )
    assert child.communicate(timeout=PATIENCE_SECONDS) == ("7 running\n", "")


@pytest.mark.parametrize(
    "call",
    [
        "pit.run(**request)",
        "pit.run_tests(**request, cases=[{}])",
        "pit.session().run(**request)",
        "list(pit.stream(**request))",
        "list(pit.map([request]))",
        "asyncio.run(sandpit.AsyncSandpit(pit.url, pit.token).run(**request))",
    ],
)
def test_ctrl_c_stops_the_program(pit, hold, call):
    held = hold()
    code = f"""
import asyncio, signal, warnings
# An interrupt can come between any two steps, and so leave a socket to the garbage collector.
warnings.simplefilter("ignore", ResourceWarning)
# Or a half-made object of http.client's, whose finalizer fails. Python 3.14 prints that.
sys.unraisablehook = lambda failure: (
    "finalizing file" in (failure.err_msg or "") or sys.__unraisablehook__(failure)
)
signal.signal(signal.SIGINT, signal.default_int_handler)
request = {held.request!r}
try:
    {call}
except KeyboardInterrupt:
    said = "interrupted"
print(said, flush=True)
input()
"""
    with start_python(pit, code) as child:
        held.await_start()
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "interrupted\n"
        held.await_end()
        assert child.communicate("\n", PATIENCE_SECONDS) == ("", "")
    for session in pit.sessions():
        pit.session(id=session.id).close()


def test_closing_a_client_stops_the_programs_that_its_threads_wait_for(pit, hold):
    held, client = hold(), Sandpit(pit.url, token=pit.token)
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(client.run, **held.request)
        held.await_start()
        client.close()
        assert isinstance(waiting.exception(PATIENCE_SECONDS), sandpit.ClosedError)
    held.await_end()
    with pytest.raises(sandpit.ClosedError):
        client.upload(io.BytesIO(b"x"))


def test_a_dead_private_server_is_named_and_not_retried():
    with Sandpit(retries=1000) as pit:
        assert pit.run("pass").status == "ok"
        os.kill(pit._transport.server._child.process.pid, signal.SIGKILL)
        with pytest.raises(sandpit.ServerEndedError, match="signal 9"):
            pit.run("pass")


def test_importing_loads_no_heavy_module():
    code = "import sys, sandpit; print({'asyncio', 'tqdm', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
