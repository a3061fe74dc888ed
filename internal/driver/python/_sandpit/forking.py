"""Forks a template into a waiting sandbox, and confines the fork as a guest confines its children.

A guest asks with one packet, which internal/guest/template_linux.go describes.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

_known = set(sys.modules)
import ctypes  # noqa: E402

# A program may have files of these names, as it may when Python starts afresh.
for _name in set(sys.modules) - _known:
    if not _name.startswith("_"):
        del sys.modules[_name]

_GUESTS = 6
_STREAMS = 6
_MOST_DESCRIPTORS = 16

_NEW_PID = 0x20000000
_NEW_OTHERS = 0x10000000 | 0x00020000 | 0x04000000 | 0x08000000  # user, mount, UTS, IPC
_NEW_NETWORK = 0x40000000
_SET_SECCOMP, _READ_BOUND, _DROP_BOUND, _NO_NEW_PRIVILEGES = 22, 23, 24, 38
_SET_FILTER, _NEW_LISTENER = 1, 8
_LANDLOCK_RESTRICT_SELF = 446
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
_setns, _prctl, _capset, _syscall = _libc.setns, _libc.prctl, _libc.capset, _libc.syscall
_setrlimit = _libc.setrlimit
_prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
_Words = ctypes.c_ulong * 2
_CAPABILITIES = [number for number in range(64) if _prctl(_READ_BOUND, number, 0, 0, 0) >= 0]
_HEADER = _CAPABILITY_VERSION.to_bytes(4, sys.byteorder) + bytes(4)


def _check(step: str, result: int) -> None:
    if result < 0:
        raise OSError(f"{step}: {os.strerror(ctypes.get_errno())}")


def _fork() -> int:
    try:
        return os.fork()
    except OSError:
        # The guest that asked reports it. Were the template to end, so would every run in it.
        return -1


def fork_for_each_guest() -> None:
    """Return only in a confined fork."""
    guests = _socket.socket(fileno=_GUESTS)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    while True:
        packet, control, _, _ = guests.recvmsg(1 << 17, _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS))
        if not packet:
            os._exit(0)
        descriptors = list(memoryview(control[0][2]).cast("i"))
        # This decides only where the next child is born. It fails when the guest has gone.
        if _setns(descriptors[_STREAMS + 1], _NEW_PID) == 0 and _fork() == 0:
            guests.detach()
            _become_child(packet.split(b"\0"), descriptors)
            return
        for descriptor in descriptors:
            os.close(descriptor)


def _become_child(fields: list[bytes], descriptors: list[int]) -> None:
    report = descriptors[_STREAMS]
    try:
        _confine(fields, descriptors[_STREAMS:])
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        # An orphan goes to the guest, which then knows its end as it knows any child's.
        if os.fork():
            os._exit(0)
        os.setsid()
        for number in range(_STREAMS):
            os.dup2(descriptors[number], number)
        os.write(report, b"%d" % os.getpid())
        os.closerange(_STREAMS, max(descriptors) + 1)
    except BaseException as error:
        try:
            os.write(report, str(error).encode())
        finally:
            os._exit(1)


def _confine(fields: list[bytes], descriptors: list[int]) -> None:
    flags, limits, program, folder, *variables = fields
    report, guest, *cgroups = descriptors
    ruleset = cgroups.pop() if b"landlock" in flags else None
    for cgroup in cgroups:
        os.write(cgroup, b"0")
    network = _NEW_NETWORK if b"network" in flags else 0
    _check("joining the namespaces", _setns(guest, _NEW_OTHERS | network))
    os.chdir(folder)
    for variable in variables:
        name, _, value = variable.partition(b"=")
        os.environb[name] = value
    for limit in limits.split():
        resource, most = map(int, limit.split(b"="))
        _check("setting a limit", _setrlimit(resource, _Words(most, most)))
    for capability in _CAPABILITIES:
        _check("dropping a capability", _prctl(_DROP_BOUND, capability, 0, 0, 0))
    _check("dropping capabilities", _capset(_HEADER, bytes(24)))
    _check("forbidding new privileges", _prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    if ruleset is not None:
        _check("applying Landlock", _syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0))
    if b"supervised=" in flags:
        _supervise(flags.partition(b"supervised=")[2], report)
    _code, header = _filter(program)
    _check("applying seccomp", _prctl(_SET_SECCOMP, 2, ctypes.addressof(header), 0, 0))


def _filter(program: bytes) -> "tuple[object, ctypes.Array[ctypes.c_ulong]]":
    """Return a filter's code, and a header that points to it and must not outlive it."""
    code = ctypes.create_string_buffer(bytes.fromhex(program.decode()))
    return code, _Words(len(code) // 8, ctypes.addressof(code))


def _supervise(setting: bytes, report: int) -> None:
    """Take on the filter whose calls the guest decides, and send the guest its listener."""
    seccomp, program = setting.split(b":")
    _code, header = _filter(program)
    listener = _syscall(int(seccomp), _SET_FILTER, _NEW_LISTENER, header)
    _check("making a seccomp listener", listener)
    guest = _socket.socket(fileno=report)
    try:
        guest.sendmsg(
            [b" "], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))]
        )
    finally:
        guest.detach()
        os.close(listener)
