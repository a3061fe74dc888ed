"""Starts the MCP server that the arguments name, and runs a program with the official client."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        reply = await session.call_tool("run_code", {"language": "python", "code": "print(6 * 7)"})
    assert reply.model_dump(by_alias=True)["structuredContent"]["stdout"] == "42\n", reply


asyncio.run(main())
