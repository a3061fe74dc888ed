from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import PATIENCE_SECONDS

import sandpit

pytest_plugins = ["client_fixtures"]


def test_output_comes_while_the_program_runs_and_the_result_last(pit, hold):
    held, printed = hold(), ""
    stream = pit.stream(**held.request)
    with pytest.raises(RuntimeError):
        _ = stream.result
    for event in stream:
        printed += event.text if event.kind == "stdout" else ""
        held.release()
    assert (event.kind, event.result) == ("result", stream.result)
    assert printed == stream.result.stdout == "begun\nreleased\n"


def test_a_refusal_is_raised_at_once(pit):
    with pytest.raises(sandpit.RefusedError):
        pit.stream("x", "klingon")


def test_leaving_the_loop_stops_the_program(pit, hold):
    held = hold()
    for _ in pit.stream(**held.request):
        held.await_start()
        break
    held.await_end()


def test_another_thread_can_close_a_stream(pit, hold):
    held = hold()
    stream = pit.stream(**held.request)
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(list, stream)
        held.await_start()
        stream.close()
        assert "result" not in [event.kind for event in reading.result(PATIENCE_SECONDS)]
    held.await_end()
    assert pit.wait(stream.id).exit_code == 137


def test_with_wait_ms_the_program_outlasts_its_stream(pit, hold):
    held = hold()
    *_, last = pit.stream(**held.request, wait_ms=1)
    held.await_start()
    held.release()
    assert (last.result.status, pit.wait(last.result).status) == ("running", "ok")
