import asyncio
import inspect
import threading

import pytest
from programs import PATIENCE_SECONDS, start_python

import sandpit
from sandpit import AsyncSandpit

pytest_plugins = ["client_fixtures"]


@pytest.fixture
def apit(pit):
    client = AsyncSandpit(pit.url, token=pit.token, max_runs=4)
    yield client
    asyncio.run(client.close())


def signatures(kind):
    return {
        name: [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_") and name != "aclose"
    }


@pytest.mark.parametrize("name", ["Sandpit", "Session", "Stream"])
def test_both_clients_have_the_same_methods(name):
    assert signatures(getattr(sandpit, "Async" + name)) == signatures(getattr(sandpit, name))


def test_every_call_on_a_private_server(tmp_path):
    async def main():
        async with AsyncSandpit(timeout=300) as pit:
            upload = await pit.upload(b"content")
            result = await pit.run("cp a b", "bash", files={"a": upload})
            assert await pit.download(result, "b") == b"content"
            assert await pit.download_all(result, tmp_path) == [tmp_path / "b"]
            await pit.delete_upload(upload)
            assert (await pit.run_tests("x = 1", test_code="assert x == 1")).passed == 1
            assert "python" in [language.id for language in await pit.languages()]

            running = await pit.run("echo 1; sleep 300", "bash", wait_ms=1)
            async with pit.follow(running) as stream:
                assert (await anext(stream)).text == "1\n"
            assert (await pit.wait(running, 1)).status == "running"
            assert (await pit.stop(running)).exit_code == 137

            async with pit.session() as session:
                await session.run("x = []")
                await asyncio.gather(*(session.run(f"x.append({n})") for n in range(9)))
                events = [event async for event in session.stream("open('f', 'w').close(); x")]
                assert events[-1].result.result == list(range(9))
                assert await session.download("f") == b""
                assert [listed.id for listed in await pit.sessions()] == [session.id]
            assert await pit.sessions() == []
        with pytest.raises(sandpit.ClosedError):
            await pit.run("pass")

    asyncio.run(main())


def test_many_tasks_and_several_loops_share_a_client(apit):
    async def main():
        return await asyncio.gather(*(apit.run(f"print({n})") for n in range(20)))

    for _ in range(2):
        assert [int(result.stdout) for result in asyncio.run(main())] == list(range(20))


async def drain(iterator):
    return [item async for item in iterator]


CALLS = {
    "run": lambda pit, request: pit.run(**request),
    "run_tests": lambda pit, request: pit.run_tests(**request, cases=[{}]),
    "stream": lambda pit, request: drain(pit.stream(**request)),
    "map": lambda pit, request: drain(pit.map([request])),
}


async def cancel_once_started(call, held):
    task = asyncio.create_task(call)
    await asyncio.to_thread(held.await_start)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    held.await_end()


@pytest.mark.parametrize("call", CALLS)
def test_cancelling_a_task_stops_its_program(apit, hold, call):
    held = hold()
    asyncio.run(cancel_once_started(CALLS[call](apit, held.request), held))


def test_a_cancelled_first_call_keeps_its_session_and_leaks_none(apit, hold):
    async def main():
        held = hold()
        async with apit.session() as session:
            await cancel_once_started(session.run("x = 1\n" + held.code, **held.options), held)
            assert (await session.run("x")).result == 1
        assert await apit.sessions() == []

    asyncio.run(main())


def test_leaving_a_loop_stops_the_program(apit, hold):
    async def main():
        held = hold()
        async for _ in apit.stream(**held.request):
            held.await_start()
            break
        await asyncio.to_thread(held.await_end)
        held = hold()
        async for _ in apit.map([{}, held.request], return_exceptions=True):
            held.await_start()
            break
        await asyncio.to_thread(held.await_end)

    asyncio.run(main())


def test_map_gives_results_while_its_source_waits(apit):
    async def main():
        given, tags = asyncio.Queue(), []

        async def source():
            for n in range(3):
                yield {"language": "python", "code": "pass" if n else "", "tag": n}
                await given.get()
            raise KeyError("source")

        with pytest.raises(KeyError):
            async for result in apit.map(source(), return_exceptions=True):
                tags.append((result.tag, result.status))
                given.put_nowait(None)
        assert tags == [(0, "refused"), (1, "ok"), (2, "ok")]

    asyncio.run(asyncio.wait_for(main(), 60))


def test_an_exit_with_a_call_in_flight_stops_its_program(pit, hold):
    held = hold()
    code = f"""
import asyncio, threading
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
call = sandpit.AsyncSandpit(pit.url, pit.token).run(**{held.request!r})
running = asyncio.run_coroutine_threadsafe(call, loop)
input()
"""
    child = start_python(pit, code)
    held.await_start()
    child.communicate("\n", PATIENCE_SECONDS)
    assert child.returncode == 0
    held.await_end()


def test_a_loop_that_ends_in_the_midst_of_a_map_stops_it_quietly(apit, hold, caplog):
    held = hold()
    results = apit.map([{}, held.request], return_exceptions=True)

    async def main():
        await anext(results)
        await asyncio.to_thread(held.await_start)

    asyncio.run(main())
    held.await_end()
    assert caplog.text == ""


@pytest.mark.parametrize("closes", [True, False])
def test_threads_end_with_their_client(pit, closes):
    client, before = AsyncSandpit(pit.url, pit.token, max_runs=3), set(threading.enumerate())

    async def main(client):
        await asyncio.gather(*(client.run("pass") for _ in range(9)))

    asyncio.run(main(client))
    started = [t for t in set(threading.enumerate()) - before if t.name == "sandpit"]
    assert 1 <= len(started) <= 3
    if closes:
        asyncio.run(client.close())
    else:
        del client
    for thread in started:
        thread.join(PATIENCE_SECONDS)
        assert not thread.is_alive()
