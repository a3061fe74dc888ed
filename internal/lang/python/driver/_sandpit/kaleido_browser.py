"""Starts and stops the browser of Kaleido 0.2.1, whose own start waits for ever if that hangs."""

import os

from . import stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def start(scope: "Any") -> None:
    """Give a PlotlyScope a browser that is ready, unless it has one."""
    if os.name != "posix" or (scope._proc and scope._proc.poll() is None):
        return
    command, tries, seconds = scope._build_proc_args(), 2, 12
    if lacks_proc():
        # Helper processes would fail. As one process, about two starts in five hang.
        command, tries, seconds = [*command, "--single-process", "--no-zygote"], 8, 3
    subprocess, select = stdlib.load("subprocess"), stdlib.load("select").select
    started: dict[Any, Any] = {}
    with stdlib.load("tempfile").TemporaryFile() as log:
        try:
            # The earlier ones stay in the race, since they may only be slow.
            for _ in range(tries):
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                browser = subprocess.Popen(command, start_new_session=True, **pipes)
                started[browser.stdout] = browser
                for output in select(list(started), [], [], seconds)[0]:
                    if b'"code": 0' in (answer := output.readline()):
                        scope._proc = started.pop(output)
                        return
                    log.seek(0)
                    said = (answer or log.read(1000)).decode(errors="replace")
                    raise RuntimeError(f"Kaleido's browser did not start: {said}")
            raise RuntimeError(f"Kaleido's browser did not start in {tries * seconds} s")
        finally:
            for browser in started.values():
                _kill(browser)


def stop(scope: "Any") -> None:
    if os.name == "posix" and scope._proc:
        _kill(scope._proc)
    scope._shutdown_kaleido()


def _kill(browser: "Any") -> None:
    """The process itself is a shell script."""
    try:
        os.killpg(browser.pid, 9)
    except OSError:
        pass  # It has ended.
    browser.wait()
    for pipe in browser.stdin.raw, browser.stdout:
        pipe.close()


def lacks_proc() -> bool:
    """The landlock tier denies it to all but the first process."""
    try:
        os.listdir("/proc")
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
