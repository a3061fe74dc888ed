"""Runs each input line, a JSON list of programs, and prints their time and output as JSON."""

import asyncio
import http.client
import json
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from sandpit import AsyncSandpit, Sandpit

Run = Callable[[list[str]], Awaitable[list[str]]]


def bare(url: str, *, in_session: bool) -> Run:
    """Make each call as plainly as Python can, over one kept connection."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    request = {"language": "python", "session": "new" if in_session else ""}

    async def run(programs: list[str]) -> list[str]:
        connection.request("POST", "/v1/run", json.dumps({**request, "code": programs[0]}).encode())
        result = json.loads(connection.getresponse().read())
        request["session"] = result.get("session", "")
        return [result["stdout"]]

    return run


def single(client: Sandpit | AsyncSandpit, *, in_session: bool) -> Run:
    """Make each call through a client of the package."""
    runner: Any = client.session() if in_session else client

    async def run(programs: list[str]) -> list[str]:
        result = runner.run(programs[0])
        return [(await result if isinstance(client, AsyncSandpit) else result).stdout]

    return run


async def sync_map(programs: list[str]) -> list[str]:
    """Start a private server and map the programs, which is the work of a batch."""
    requests = ({"language": "python", "code": code} for code in programs)
    with Sandpit() as pit:
        return [result.to_dict()["stdout"] for result in pit.map(requests)]


async def async_map(programs: list[str]) -> list[str]:
    """Do the same with asyncio."""
    requests = ({"language": "python", "code": code} for code in programs)
    async with AsyncSandpit() as pit:
        results = pit.map(requests)
        return [result.to_dict()["stdout"] async for result in results]


async def main(way: str, url: str = "", place: str = "") -> None:
    """Serve lines until the input ends."""
    in_session = place == "session"
    ways: dict[str, Callable[[], Run]] = {
        "bare": lambda: bare(url, in_session=in_session),
        "sync": lambda: single(Sandpit(url), in_session=in_session),
        "async": lambda: single(AsyncSandpit(url), in_session=in_session),
        "sync-map": lambda: sync_map,
        "async-map": lambda: async_map,
    }
    run = ways[way]()
    for line in sys.stdin:
        programs = json.loads(line)
        start = time.perf_counter_ns()
        printed = await run(programs)
        took = time.perf_counter_ns() - start
        print(json.dumps({"nanoseconds": took, "printed": printed}), flush=True)


asyncio.run(main(*sys.argv[1:]))
