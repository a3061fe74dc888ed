"""Messages to and from the host, as internal/lang/message.go describes them."""

import _thread
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The program may have a select.py of its own.
del sys.modules["select"]

# Out of the way of the descriptors that a program expects to be free, and
# below 64, so that the kernel need not grow the table.
INPUT, OUTPUT, EXIT = 61, 62, 63

Message = dict[str, bytes]

# False in a process that the program forked.
connected = False
_lock = _thread.RLock()


def connect() -> None:
    """Take descriptors 3 to 5 and keep them from every child process."""
    global connected
    for given, kept in (3, INPUT), (4, OUTPUT), (5, EXIT):
        os.dup2(given, kept, inheritable=False)
        os.close(given)
    connected = True
    os.register_at_fork(after_in_child=_disconnect)


def _disconnect() -> None:
    global connected
    if connected:
        connected = False
        os.closerange(INPUT, EXIT + 1)


def send(kind: str, **fields: bytes) -> None:
    for name, value in fields.items():
        kind += f" {name}:{len(value)}"
    data = b"".join((kind.encode(), b"\n", *fields.values()))
    if connected:
        with _lock:
            while data:
                data = data[os.write(OUTPUT, data) :]


def has_input(seconds: float) -> bool:
    return bool(select.select([INPUT], [], [], seconds)[0])


def receive() -> Message:
    """Read one message. The host sends the next only after an answer."""
    return decode(lambda: os.read(INPUT, 1 << 16) or os._exit(0))


def decode(more: "Callable[[], bytes]") -> Message:
    data = bytearray(more())
    while (end := data.find(b"\n") + 1) == 0:
        data += more()
    message = {}
    for word in data[:end].decode().split()[1:]:
        name, _, size = word.partition(":")
        start, end = end, end + int(size)
        while len(data) < end:
            data += more()
        message[name] = bytes(data[start:end])
    return message


def items(message: Message, name: str) -> list[str]:
    return os.fsdecode(message.get(name, b"")).split("\0")[:-1]
