"""Runs each input line as a cell in ipykernel, and prints its time and output as JSON."""

import json
import signal
import sys
import time
from typing import Any

from jupyter_client.manager import KernelManager


def main() -> None:
    """Serve cells until the input ends."""
    # The benchmark ends a server by closing its input too, and the kernel must be shut down first.
    signal.signal(signal.SIGTERM, lambda *_: None)
    manager = KernelManager(transport="ipc")
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        messages: list[dict[str, Any]] = []
        for code in sys.stdin:
            messages.clear()
            start = time.perf_counter_ns()
            client.execute_interactive(
                code, output_hook=messages.append, allow_stdin=False, timeout=60
            )
            took = time.perf_counter_ns() - start
            stdout = "".join(m["content"]["text"] for m in messages if m["msg_type"] == "stream")
            print(json.dumps({"nanoseconds": took, "stdout": stdout}), flush=True)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


main()
