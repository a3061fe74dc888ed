"""Gives a LangChain agent the tools of a running `sandpit serve`.

python with_langchain.py "Plot the first 20 primes" http://127.0.0.1:8787/mcp
"""

import asyncio
import os
import sys
from datetime import timedelta

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI


async def ask(question: str, url: str) -> str:
    token = os.environ.get("SANDPIT_TOKEN")
    # On stdio, get_tools() starts a server for each call, so no session would last.
    client = MultiServerMCPClient(
        {
            "sandpit": {
                "transport": "streamable_http",
                "url": url,
                "headers": {"Authorization": f"Bearer {token}"} if token else {},
                "sse_read_timeout": timedelta(seconds=1080),
            }
        }
    )
    # Chat Completions takes no pictures from tools.
    model = ChatOpenAI(model="gpt-5.5", use_responses_api=True)
    agent = create_agent(model, await client.get_tools())
    result = await agent.ainvoke({"messages": [{"role": "user", "content": question}]})
    return str(result["messages"][-1].text)


if __name__ == "__main__":
    print(asyncio.run(ask(sys.argv[1], sys.argv[2])))
