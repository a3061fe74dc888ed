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


def _check(step: str, result: int) -> None:
    if result < 0:
        raise OSError(f"{step}: {os.strerror(ctypes.get_errno())}")


def _fork() -> int:
    try:
        return os.fork()
    except OSError:
        # The guest that asked reports it. Were the fork server to end, so would all its runs.
        return -1


def fork_for_each_guest() -> None:
    """Return only in a confined fork."""
    guests = _socket.socket(fileno=_GUEST_SOCKET)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    while True:
        packet, control, _, _ = guests.recvmsg(1 << 17, _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS))
        if not packet:
            os._exit(0)
        descriptors = list(memoryview(control[0][2]).cast("i"))
        # This decides only where the next child is born. It fails when the guest has gone.
        if _setns(descriptors[_STREAMS + 1], _CLONE_NEWPID) == 0 and _fork() == 0:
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
    namespaces = _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWUTS | _CLONE_NEWIPC
    if b"network" in flags:
        namespaces |= _CLONE_NEWNET
    _check("joining the namespaces", _setns(guest, namespaces))
    os.chdir(folder)
    for variable in variables:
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
    """Add to the fork server's filter. With guest, send it the listener for the calls that it decides."""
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
