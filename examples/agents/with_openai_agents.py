"""Gives an agent of openai-agents a Sandpit of its own.

python with_openai_agents.py "Plot the first 20 primes" --out results
"""

import asyncio
import os
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def ask(question: str, flags: list[str]) -> str:
    async with MCPServerStdio(
        # Without env the server gets neither your SANDPIT_* settings nor your package indexes.
        params={
            "command": os.environ.get("SANDPIT", "sandpit"),
            "args": ["mcp", *flags],
            "env": dict(os.environ),
        },
        # The default is 5 s, which a first install passes. Sandpit has time limits of its own.
        client_session_timeout_seconds=1080,
        cache_tools_list=True,
    ) as sandpit:
        result = await Runner.run(Agent(name="analyst", mcp_servers=[sandpit]), question)
        return str(result.final_output)


if __name__ == "__main__":
    print(asyncio.run(ask(sys.argv[1], sys.argv[2:])))
