"""Calls that a newcomer guesses either work, or fail with what to do."""

import asyncio
import inspect
import typing
from pathlib import Path

import pytest

import sandpit
from sandpit import AsyncSandpit, Sandpit

pytest_plugins = ["client_fixtures"]

MISTAKES = [
    (lambda pit: pit.run("python", "print(1)"), "code comes first"),
    (lambda pit: pit.session().run("bash", "echo 1"), "code comes first"),
    (lambda pit: pit.run(Path("main.py")), "read_text"),
    (lambda pit: pit.run("pass", cases=[{}]), "run_tests"),
    (lambda pit: pit.run("pass", session=pit.session()), "its own run"),
    (lambda pit: pit.run("pass", params={1}), "use a list"),
    (lambda pit: pit.run_tests("pass", [{}]), "cases="),
    (lambda pit: pit.run_tests("pass", cases=[("1", "1")]), "expected_stdout"),
    (lambda pit: pit.run_tests("pass", test_code=Path("test.py")), "read_text"),
    (lambda pit: pit.run_tests("pass", cases=[{}], checker={"code": Path("c.py")}), "read_text"),
    (lambda pit: pit.download("a", pit.run("pass")), "and then a file"),
    (lambda pit: Sandpit(pit.url, timeout=30), "timeout_ms"),
    (lambda pit: Sandpit(pit.url, api_key="key"), "token"),
    (lambda pit: Sandpit(network=True), '"public"'),
    (lambda pit: AsyncSandpit(mounts="."), "did you mean 'mount'"),
]


@pytest.mark.parametrize(("call", "advice"), MISTAKES)
def test_a_wrong_call_says_what_to_do(pit, call, advice):
    with pytest.raises(TypeError, match=advice):
        call(pit)


def test_a_setting_of_none_is_absent_with_a_url_too(pit):
    assert Sandpit(pit.url, pit.token, timeout=None).run("print(1)").stdout == "1\n"


def test_the_wrong_kind_of_with_names_the_right_one(pit):
    async def enter(manager):
        async with manager:
            pass

    with pit.stream("pass") as stream:
        for manager in (pit, pit.session(), stream):
            with pytest.raises(TypeError, match="use AsyncSandpit"):
                asyncio.run(enter(manager))
    apit = AsyncSandpit(pit.url, pit.token)
    for manager in (apit, apit.session(), apit.stream("pass")):
        with pytest.raises(TypeError, match="takes `async with`"), manager:
            pass


def test_a_session_and_a_stream_may_be_awaited(pit):
    async def main():
        async with AsyncSandpit(pit.url, pit.token) as apit, await apit.session() as session:
            stream = await session.stream("print(1)")
            assert stream.id
            return [event async for event in stream][-1].result.stdout

    assert asyncio.run(main()) == "1\n"


def test_map_defaults_to_python_and_its_errors_keep_their_cause(pit):
    requests = [{"code": "print(6 * 7)"}, {"code": "x", "language": "klingon"}]
    result, error = pit.map(requests, return_exceptions=True)
    assert result.stdout == "42\n"
    with pytest.raises(AttributeError, match=r"klingon.*isinstance"):
        _ = error.stdout


@pytest.mark.parametrize("name", ["Sandpit", "Session", "Stream"])
@pytest.mark.parametrize("prefix", ["", "Async"])
def test_methods_have_help_and_hints_that_can_be_read(prefix, name):
    for method, function in inspect.getmembers(getattr(sandpit, prefix + name), inspect.isfunction):
        if not method.startswith("_"):
            assert function.__doc__, method
            assert "return" in typing.get_type_hints(function), method
    assert typing.get_type_hints(getattr(sandpit, prefix + "Sandpit").__init__)["retries"] is int
