import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from proxy import answer, busy, cut_after, cut_while_running, drop, lose_reply, passes, rewrite

import sandpit
from sandpit import Sandpit, _transport

pytest_plugins = ["client_fixtures"]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses that the client asked for, which take no time."""
    asked = []
    monkeypatch.setattr(_transport.Transport, "sleep", lambda _, __, time: asked.append(time))
    return asked


FAULTS = {
    "dropped": drop,
    "reply lost": lose_reply,
    "reply cut": cut_after(b'"status"'),
    "busy": busy,
    "gateway": answer(502, b"<h1>Bad Gateway</h1>"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_request_is_sent_again_as_it_was_and_runs_once(proxy, proxied, tmp_path, shared, fault):
    count = shared / tmp_path.name
    proxy.faults = [FAULTS[fault]] * 2
    assert proxied.run(f"echo x >> {count}; echo done", "bash").stdout == "done\n"
    assert count.read_text() == "x\n"
    assert len(proxy.seen) == 3
    assert len({(seen.key, seen.body) for seen in proxy.seen}) == 1
    proxied.run("pass")
    assert proxy.seen[-1].key not in (None, proxy.seen[0].key)


def test_a_retry_joins_the_program_that_is_running(proxy, proxied, hold):
    held = hold()

    def join(exchange):
        assert held.is_running()
        held.release()
        passes(exchange)

    proxy.faults = [cut_while_running(held.await_start), join]
    assert proxied.run(**held.request).stdout == "begun\nreleased\n"
    held.await_end()


def test_a_session_opens_once_and_each_call_runs_once(pit, proxy, proxied):
    proxy.faults = [lose_reply, passes] * 3
    with proxied.session() as session:
        session.run("calls = 0")
        assert session.run("calls += 1; calls").result == 1
        assert [listed.id for listed in pit.sessions()] == [session.id]
    assert pit.sessions() == []


def test_retries_back_off_and_end(proxy, proxied, pauses):
    proxy.faults = [busy, busy, answer(429, b"slow down", Retry_After="3"), busy]
    with pytest.raises(sandpit.BusyError, match="busy: full"):
        proxied.run("pass")
    assert len(proxy.seen) == 4
    assert 0.1 <= pauses[0] < 0.2 <= pauses[1] < 3 <= pauses[2]


def test_a_client_that_gives_up_on_its_connection_stops_the_program(proxy, proxied, hold):
    held = hold()
    proxy.faults = [cut_while_running(held.await_start), drop, busy, busy]
    with pytest.raises(sandpit.ConnectionFailedError, match="may have had the request"):
        proxied.run(**held.request)
    held.await_end()


def test_a_request_that_arrives_after_its_stop_does_not_run(pit, proxy):
    stopped, arrived, codes = threading.Event(), threading.Event(), []

    def delay(exchange):
        exchange.connection.shutdown(socket.SHUT_RDWR)
        stopped.wait(60)
        codes.append(exchange.forward().status)
        arrived.set()

    proxy.faults = [delay]
    with pytest.raises(sandpit.ConnectionFailedError):
        Sandpit(proxy.url, token=pit.token, retries=0).run("pass")
    stopped.set()
    assert arrived.wait(60)
    assert codes == [404]


def test_a_proxy_that_cuts_long_connections_costs_no_retries(proxy, proxied, monkeypatch):
    monkeypatch.setattr(_transport, "HEALTHY_SECONDS", 0)
    proxy.faults = [answer(504, b"timeout")] * 10
    assert proxied.run("print(1)").stdout == "1\n"


def test_waiting_behind_the_clients_own_programs_costs_no_retries(proxy, proxied):
    def busy_with_another(exchange):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(proxied.run, "pass").result()
        busy(exchange)

    proxy.faults = [busy_with_another, passes] * 6
    assert proxied.run("print(1)").stdout == "1\n"


def test_a_server_that_was_never_there_is_not_waited_for(pauses):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Sandpit(f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(sandpit.ConnectionFailedError, match="cannot reach"):
            client.run("pass")
    assert sum(pauses) < 2


@pytest.mark.parametrize("code", [500, 503, 507])
def test_a_hosts_failure_is_raised_and_not_repeated(proxy, proxied, code):
    proxy.faults = [answer(code, {"status": "refused", "error": "no ruby", "retry": True})]
    with pytest.raises(sandpit.HostError, match="no ruby") as raised:
        proxied.run("pass")
    assert (raised.value.http_status, len(proxy.seen)) == (code, 1)


def test_a_result_with_retry_is_no_verdict(proxy, proxied):
    proxy.faults = [rewrite(lambda reply: {**reply, "retry": True, "notes": ["disk full"]})] * 2
    with pytest.raises(sandpit.HostError, match="disk full") as raised:
        proxied.run("print(1)")
    assert raised.value.result.stdout == "1\n"
    with pytest.raises(sandpit.HostError):
        proxied.run_tests("print(1)", cases=[{}])


@pytest.mark.parametrize(
    "fault", [answer(200, b"<html>"), answer(200, {"a": 1}), answer(404, b"?"), answer(302, b"")]
)
def test_another_kind_of_server_is_a_protocol_error(proxy, proxied, fault):
    proxy.faults = [fault]
    with pytest.raises(sandpit.ProtocolError):
        proxied.run("pass")


def test_a_stream_that_is_cut_goes_on_where_it_was(proxy, proxied):
    code = (
        "import sys, time\nfor n in 'é世c':\n print(n); print(n, file=sys.stderr); time.sleep(.05)"
    )
    proxy.faults = [lose_reply, passes, cut_after(b'"\n\n'), cut_after("世".encode()), lose_reply]
    events = list(proxied.stream(code))
    for kind in ("stdout", "stderr"):
        assert "".join(event.text for event in events if event.kind == kind) == "é\n世\nc\n"
    assert proxy.faults == []


def test_uploads_and_downloads_start_again(proxy, proxied, tmp_path):
    source = io.BytesIO(b"skip-content")
    source.seek(5)
    proxy.faults = [drop, passes, passes, cut_after(b"con")]
    result = proxied.run("cp a b", "bash", files={"a": proxied.upload(source)})
    assert proxied.download(result, "b", tmp_path / "b").read_bytes() == b"content"

    proxy.faults = [cut_after(b"con")] * 4
    with pytest.raises(sandpit.ConnectionFailedError):
        proxied.download(result, "b", tmp_path / "b")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("b", b"content")]


def test_a_file_that_cannot_be_read_again_is_not_sent_again(proxy, proxied):
    class Once:
        read = io.BytesIO(b"content").read

    proxy.faults = [drop]
    with pytest.raises(sandpit.ConnectionFailedError):
        proxied.upload(Once())
    assert len(proxy.seen) == 1
