"""Recognises a thread, a process or an event loop that is a server waiting for clients."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LISTEN_STATE = "0A"


def in_selector(selector: "Any") -> set[int]:
    """List the listening sockets that a selector watches."""
    descriptors = list(selector.get_map() or ()) if selector else []
    return set(filter(_listens, descriptors))


def _listens(descriptor: int) -> bool:
    socket = sys.modules.get("_socket")
    if socket is None:
        return False
    try:
        borrowed = socket.socket(fileno=descriptor)
    except OSError:
        return False
    try:
        return bool(borrowed.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
    except OSError:
        return False
    finally:
        borrowed.detach()


def in_thread(identity: int) -> bool:
    frame = sys._current_frames().get(identity)
    if frame is None:
        return False
    place = frame.f_globals.get("__name__"), frame.f_code.co_name
    if place == ("selectors", "select"):
        return bool(in_selector(frame.f_locals["self"]))
    return place == ("socket", "accept")


def in_process(pid: int) -> bool:
    """Say no where /proc does not tell."""
    try:
        # A fork inherits the sockets of the servers in our own threads.
        owned = _open_files(pid) - _open_files(os.getpid())
        for table in "tcp", "tcp6":
            with open(f"/proc/{pid}/net/{table}") as file:
                for row in map(str.split, file):
                    if row[3] == _LISTEN_STATE and f"socket:[{row[9]}]" in owned:
                        return True
    except OSError:
        pass
    return False


def _open_files(pid: int) -> set[str]:
    # The folder is open while it is read, so its own descriptor is still there.
    return {os.readlink(entry.path) for entry in os.scandir(f"/proc/{pid}/fd")}
