"""Runs cells in a real ipykernel, and gives what a notebook would show of each."""

import ast

from jupyter_client.manager import KernelManager


def value_of(text):
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text


def run(client, code):
    shown = {"stdout": "", "error": "", "result": None, "pictures": 0}

    def note(message):
        kind, content = message["msg_type"], message["content"]
        data = content.get("data", {})
        rich = data.get("text/markdown") or data.get("text/latex")
        if data.get("text/plain", "").startswith("<"):
            rich = rich or data.get("text/html")
        if kind == "stream" and content["name"] == "stdout":
            # A shell command writes to a terminal.
            shown["stdout"] += content["text"].replace("\r\n", "\n")
        elif "image/png" in data or "image/svg+xml" in data:
            shown["pictures"] += 1
        elif kind == "display_data":
            shown["stdout"] += (rich or data["text/plain"]).removesuffix("\n") + "\n"
        elif kind == "execute_result":
            shown["result"] = rich or value_of(data["text/plain"])

    reply = client.execute_interactive(code, output_hook=note, allow_stdin=False, timeout=120)
    shown["error"] = reply["content"].get("ename", "")
    return shown


def handler(cells):
    manager = KernelManager(transport="ipc")
    manager.start_kernel()
    try:
        client = manager.client()
        client.start_channels()
        client.wait_for_ready(timeout=120)
        return [run(client, code) for code in cells]
    finally:
        manager.shutdown_kernel(now=True)
