"""Forks the fork server into a waiting sandbox, and confines the fork as a guest would.

A guest asks with one packet, which internal/guest/forkserver_linux.go describes.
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

# The descriptor of the socket on which guests ask.
_GUEST_SOCKET = 6
# A packet's descriptors are this many streams, a report socket, the guest's pidfd, and more.
_STREAMS = 6
_MOST_DESCRIPTORS = 16
_LARGEST_PACKET = 1 << 17

_CLONE_NEWPID = 0x20000000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNS = 0x00020000
_CLONE_NEWUTS = 0x04000000
_CLONE_NEWIPC = 0x08000000
_CLONE_NEWNET = 0x40000000
_PR_CAPBSET_READ = 23
_PR_CAPBSET_DROP = 24
_PR_SET_NO_NEW_PRIVS = 38
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
_LANDLOCK_RESTRICT_SELF = 446
_CAPABILITY_VERSION = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)
# Looked up once here, and not in every fork.
# This skips Python's own work after a fork, which the second fork does.
_bare_fork = ctypes.PyDLL(None).fork
_setns = _libc.setns
_prctl = _libc.prctl
_capset = _libc.capset
_syscall = _libc.syscall
_setrlimit = _libc.setrlimit
_prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
_Address = ctypes.c_ulong
_Words = _Address * 2
_CAPABILITIES = [number for number in range(64) if _prctl(_PR_CAPBSET_READ, number, 0, 0, 0) >= 0]
_CAPABILITY_HEADER = _CAPABILITY_VERSION.to_bytes(4, sys.byteorder) + bytes(4)
_VARIABLES = {name + b"=" + value for name, value in os.environb.items()}


def _check(step: str, result: int) -> None:
    if result < 0:
        raise OSError(f"{step}: {os.strerror(ctypes.get_errno())}")


def fork_for_each_guest() -> None:
    """Return only in a confined fork."""
    guests = _socket.socket(fileno=_GUEST_SOCKET)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    room = _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS)
    while True:
        packet, control, _, _ = guests.recvmsg(_LARGEST_PACKET, room)
        if not packet:
            os._exit(0)
        descriptors = memoryview(control[0][2]).cast("i").tolist()
        # This decides only where the next child is born. It fails when the guest has gone.
        # The guest reports that, and a fork that fails.
        if _setns(descriptors[_STREAMS + 1], _CLONE_NEWPID) == 0 and _bare_fork() == 0:
            _become_orphan(descriptors[_STREAMS])
            guests.detach()
            _become_program(packet.split(b"\0"), descriptors)
            return
        for descriptor in descriptors:
            os.close(descriptor)


def _become_orphan(report: int) -> None:
    """An orphan goes to the sandbox's first process, which knows its end as it knows any child's.

    Each page that the short-lived parent writes is copied, so it does as little as it can.
    """
    try:
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        if os.fork():
            os._exit(0)
    except BaseException as error:
        _fail(report, error)


def _become_program(fields: list[bytes], descriptors: list[int]) -> None:
    report = descriptors[_STREAMS]
    try:
        _confine(fields, descriptors[_STREAMS:])
        os.setsid()
        for number in range(_STREAMS):
            os.dup2(descriptors[number], number)
        os.write(report, b"%d" % os.getpid())
        os.closerange(_STREAMS, max(descriptors) + 1)
    except BaseException as error:
        _fail(report, error)


def _fail(report: int, error: BaseException) -> None:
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
    namespaces = _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWUTS | _CLONE_NEWIPC
    if b"network" in flags:
        namespaces |= _CLONE_NEWNET
    _check("joining the namespaces", _setns(guest, namespaces))
    os.chdir(folder)
    for variable in variables:
        if variable not in _VARIABLES:
            name, _, value = variable.partition(b"=")
            os.environb[name] = value
    for limit in limits.split():
        resource, most = map(int, limit.split(b"="))
        _check("setting a limit", _setrlimit(resource, _Words(most, most)))
    for capability in _CAPABILITIES:
        _check("dropping a capability", _prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0))
    _check("dropping capabilities", _capset(_CAPABILITY_HEADER, bytes(24)))
    _check("forbidding new privileges", _prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    if ruleset is not None:
        _check("applying Landlock", _syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0))
    _apply_filter(program, report if b"supervised" in flags else None)


def _apply_filter(setting: bytes, guest: "int | None") -> None:
    """Add to the fork server's filter. A guest is sent the listener for the calls it decides."""
    seccomp, program = setting.split(b":")
    code = bytes.fromhex(program.decode())
    header = _Words(len(code) // 8, _Address.from_buffer_copy(ctypes.c_char_p(code)).value)
    flags = 0 if guest is None else _SECCOMP_FILTER_FLAG_NEW_LISTENER
    listener = _syscall(int(seccomp), _SECCOMP_SET_MODE_FILTER, flags, header)
    _check("applying seccomp", listener)
    if guest is None:
        return
    report = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, guest)
    rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder)
    try:
        report.sendmsg([b" "], [rights])
    finally:
        report.detach()
        os.close(listener)
