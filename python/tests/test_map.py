import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import PATIENCE_SECONDS, start_python
from proxy import passes

import sandpit
from sandpit import Sandpit, _map

pytest_plugins = ["client_fixtures"]


def printing(n):
    return {"language": "python", "code": f"print({n})", "tag": n}


def test_results_come_in_order_and_a_bad_request_loses_no_other(pit, tmp_path):
    requests = [
        {"language": "bash", "code": "sleep 0.1; echo slow", "wait_ms": 1},
        {"language": "python", "code": "", "tag": "empty"},
        {"language": "bash", "code": "cat", "cases": [{"stdin": "a", "expected_stdout": "a"}]},
        {**printing(3), "params": object()},
        {**printing(4), "files": {"a": tmp_path / "missing"}},
        "print(5)",
        {**printing(6), "cases": None, "test_code": "", "stop_on_failure": False},
    ]
    slow, empty, tests, *unsendable, last = pit.map(requests, return_exceptions=True)
    assert (slow.stdout, tests.passed, last.stdout) == ("slow\n", 1, "6\n")
    for error, tag in zip([empty, *unsendable], ["empty", 3, 4, None], strict=True):
        assert isinstance(error, sandpit.RefusedError)
        assert (error.status, error.tag) == ("refused", tag)

    results = pit.map(requests)
    assert next(results).stdout == "slow\n"
    with pytest.raises(sandpit.RefusedError):
        next(results)


def test_what_would_fail_every_request_is_raised(pit):
    with pytest.raises(sandpit.AuthenticationError):
        next(Sandpit(pit.url, token="wrong").map([printing(1)]))
    with pytest.raises(TypeError):
        pit.map(printing(1))
    with pytest.raises(ValueError, match="concurrency"):
        pit.map([], concurrency=0)


def test_an_error_of_the_source_comes_after_the_earlier_results(pit):
    def source():
        request = {}
        for n in range(3):
            request.update(printing(n))
            yield request
        raise KeyError("source")

    tags = []
    with pytest.raises(KeyError):
        tags.extend(result.tag for result in pit.map(source()))
    assert tags == [0, 1, 2]


def test_concurrency_is_reached_and_not_passed(proxy, proxied):
    together, places, too_many = threading.Barrier(3), threading.Semaphore(3), []

    def count(exchange):
        too_many.append(not places.acquire(blocking=False))
        together.wait(PATIENCE_SECONDS)
        response = exchange.forward()
        places.release()
        exchange.relay(response)

    proxy.faults = [count] * 12
    results = proxied.map(map(printing, range(12)), concurrency=3)
    assert [result.tag for result in results] == list(range(12))
    assert too_many == [False] * 12


@pytest.mark.parametrize(("limit", "value"), [("MAX_WAITING", 20), ("MAX_WAITING_BYTES", 6000)])
def test_the_rest_pass_a_slow_request_but_only_so_far(
    proxy, proxied, hold, monkeypatch, limit, value
):
    monkeypatch.setattr(_map, limit, value)
    held, taken, answered = hold(), itertools.count(), threading.Semaphore(0)
    proxy.faults = [lambda exchange: (passes(exchange), answered.release())] * 1000
    endless = itertools.chain([held.request], map(printing, taken))
    results = proxied.map(endless, concurrency=2)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(next, results)
        ahead = 0
        while answered.acquire(timeout=PATIENCE_SECONDS if ahead < 15 else 0.3) and ahead < 100:
            ahead += 1
        held.release()
        assert first.result().status == "ok"
    results.close()
    assert 15 <= ahead < 40


def test_leaving_the_loop_stops_the_programs_and_starts_no_more(pit, hold, shared):
    first, *running = hold(), hold(), hold()

    def requests():
        yield from (held.request for held in [first, *running])
        first.release()
        yield from itertools.repeat({"language": "bash", "code": f"touch {shared}/too-late"})

    for _ in pit.map(requests(), concurrency=2):
        for held in running:
            held.await_start()
        break
    for held in running:
        held.await_end()
    assert not (shared / "too-late").exists()


def test_an_exit_in_the_midst_of_a_map_stops_its_programs(pit, hold):
    first, held = hold(), hold()
    code = f"results = pit.map({[first.request, held.request]}); next(results)"
    with start_python(pit, code) as child:
        held.await_start()
        first.release()
        assert child.communicate(timeout=PATIENCE_SECONDS) == ("", "")
    held.await_end()


def test_the_progress_bar_counts_every_request(pit):
    code = f"list(pit.map({[printing(0), printing(1), {}]}, progress=True, return_exceptions=True))"
    assert "3/3" in start_python(pit, code).communicate(timeout=PATIENCE_SECONDS)[1]
    without = start_python(pit, "sys.modules['tqdm'] = None\n" + code)
    assert "pip install tqdm" in without.communicate(timeout=PATIENCE_SECONDS)[1]
