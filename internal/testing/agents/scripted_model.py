"""A model on loopback that speaks OpenAI's Responses API and follows a script."""

import json
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from uuid import uuid4


@dataclass
class Seen:
    """What one request shows the model: the tools by name, and the last tool's output."""

    tools: dict[str, Any]
    text: str
    images: list[str]
    other_parts: list[str]


# A script yields tool calls, and is sent what the model sees after each. It returns the answer.
Script = Generator[tuple[str, dict[str, Any]], Seen, str]


def seen_in(request: dict[str, Any]) -> Seen:
    output = request["input"][-1]["output"]
    parts = [{"type": "input_text", "text": output}] if isinstance(output, str) else output
    return Seen(
        tools={tool["name"]: tool for tool in request["tools"]},
        text="".join(part["text"] for part in parts if part["type"] == "input_text"),
        images=[part["image_url"] for part in parts if part["type"] == "input_image"],
        other_parts=[p["type"] for p in parts if p["type"] not in ("input_text", "input_image")],
    )


def next_item(script: Script, request: dict[str, Any]) -> dict[str, Any]:
    turn = len(request["input"])
    try:
        name, arguments = next(script) if turn == 1 else script.send(seen_in(request))
    except StopIteration as end:
        content = [{"type": "output_text", "text": end.value, "annotations": []}]
        return {"type": "message", "id": "answer", "role": "assistant", "content": content}
    call = {"name": name, "arguments": json.dumps(arguments), "call_id": f"call_{turn}"}
    return {"type": "function_call", "id": f"item_{turn}", **call}


@contextmanager
def serve(script: Script) -> Iterator[str]:
    """Yields the model's base URL. A script that raises has its traceback printed."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                output = [{"status": "completed", **next_item(script, request)}]
            except Exception:
                self.send_error(400, "the script failed")  # Clients do not repeat after a 400.
                raise
            response = {"id": uuid4().hex, "object": "response", "created_at": 0, "model": "m"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({**response, "output": output}).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
