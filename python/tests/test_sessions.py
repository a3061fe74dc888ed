from concurrent.futures import ThreadPoolExecutor

import pytest

import sandpit

pytest_plugins = ["client_fixtures"]


def test_a_session_keeps_its_state_until_its_block_ends(pit):
    with pit.session() as session:
        assert session.id is None
        assert session.run("x = 6; 1 / 0").status == "error"
        session.run("echo kept > note", "bash")
        assert session.run("x * 7").result == 42
        assert session.download("note") == b"kept\n"
        assert pit.session(id=session.id).run("x").result == 6
        [listed] = pit.sessions()
        assert (listed.id, listed.languages) == (session.id, ["python", "bash"])
    assert pit.sessions() == []
    session.close()
    with pytest.raises(sandpit.ClosedError):
        session.run("x")
    with pytest.raises(sandpit.NotFoundError):
        pit.session(id=session.id).run("x")


def test_a_refused_first_call_leaves_the_session_usable(pit):
    with pit.session("bash") as session:
        with pytest.raises(sandpit.RefusedError):
            session.run("")
        assert session.run("echo 1").stdout == "1\n"


def test_first_calls_from_several_threads_open_one_session(pit):
    with pit.session() as session, ThreadPoolExecutor(4) as threads:
        results = list(threads.map(session.run, ["pass"] * 4))
    assert {result.session for result in results} == {session.id}


def test_closing_a_stream_interrupts_the_call_and_keeps_the_session(pit, hold):
    held = hold()
    with pit.session() as session:
        with session.stream("x = 1\n" + held.code, **held.options):
            held.await_start()
        held.await_end()
        assert session.run("x").result == 1
