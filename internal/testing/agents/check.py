"""Drives a session through each program in examples/agents, and checks what its model is sent.

Both must be importable, and $SANDPIT must name the binary.
"""

import asyncio
import base64
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scripted_model import Script, Seen, serve

CHART = "import matplotlib.pyplot as plt\nplt.bar(list(sales), sales.values())\nplt.show()"
SOUND = """import wave
with wave.open("beep.wav", "w") as sound:
    sound.setparams((1, 1, 8000, 0, "NONE", ""))
    sound.writeframes(bytes(8000))
print("recorded")"""


def find(pattern: str, seen: Seen) -> str:
    match = re.search(pattern, seen.text, re.MULTILINE)
    assert match, f"no {pattern!r} in:\n{seen.text[:2000]}"
    return match[match.lastindex or 0]


def analyse() -> Script:
    code = "sales = {'north': 19, 'south': 23}"
    seen = yield "run_code", {"language": "python", "session": "new", "code": code}
    session = find(r"^session: (\S+)", seen)
    # Neither library shows the server's instructions.
    run_code = seen.tools["run_code"]
    assert 'session "new"' in run_code["description"], run_code
    assert "at most 600000" in run_code["parameters"]["properties"]["timeout_ms"]["description"]

    def cell(code: str) -> tuple[str, dict[str, Any]]:
        return "run_code", {"language": "python", "session": session, "code": code}

    seen = yield cell(CHART)
    find(r"^figure-1\.png \(image/png", seen)
    assert len(seen.images) == 1, seen.text
    kind, picture = seen.images[0].split(",")
    assert kind == "data:image/png;base64" and base64.b64decode(picture).startswith(b"\x89PNG")

    seen = yield cell(SOUND)
    find(r"^recorded$", seen)
    assert Path(find(r"^beep\.wav .* saved as (.+)", seen)).read_bytes().startswith(b"RIFF")
    assert len(seen.text) < 1000 and not seen.other_parts, seen
    seen = yield "read_file", {"id": session, "path": "beep.wav"}
    find(r"not sent: .* saved under", seen)
    assert len(seen.text) < 1000 and not seen.other_parts, seen

    seen = yield cell("print('.' * 9000, 'total', sum(sales.values()), '.' * 9000)")
    assert "total" not in seen.text
    find(r"read_file .*:stdout", seen)
    seen = yield "read_file", {"id": find(r"^id: (\S+)", seen), "path": ":stdout"}
    total = find(r"total (\d+)", seen)

    seen = yield "close_session", {"session": session}
    find(r"^closed", seen)
    return total


def check(name: str, ask: Callable[[str], Coroutine[None, None, str]]) -> None:
    with serve(analyse()) as url:
        os.environ["OPENAI_BASE_URL"] = url
        answer = asyncio.run(ask("Chart the sales, and add them up."))
    assert answer == "42", answer
    print(name, "passed")


@contextmanager
def sandpit_serve(flags: list[str]) -> Iterator[str]:
    command = [os.environ["SANDPIT"], "serve", "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            line = server.stderr.readline()
            address = re.search(r"127\.0\.0\.1:\d+", line)
            assert address, line
            yield f"http://{address[0]}/mcp"
        finally:
            server.terminate()


def stay_on_loopback(event: str, args: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        host = args[1][0] if event == "socket.connect" else args[0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise PermissionError(f"a library tried to reach {host!r}")


def main() -> None:
    sys.addaudithook(stay_on_loopback)
    os.environ.update(
        OPENAI_API_KEY="scripted",
        OPENAI_AGENTS_DISABLE_TRACING="1",
        LANGSMITH_TRACING="false",
        no_proxy=os.environ.get("no_proxy", os.environ.get("NO_PROXY", "")) + ",127.0.0.1",
    )
    import with_langchain
    import with_openai_agents

    with tempfile.TemporaryDirectory() as out:
        flags = ["--out", out]
        check("openai-agents", lambda question: with_openai_agents.ask(question, flags))
        with sandpit_serve(flags) as url:
            check("LangChain", lambda question: with_langchain.ask(question, url))


if __name__ == "__main__":
    main()
