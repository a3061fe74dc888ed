package confine

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// runFilter runs a filter on one call. The machine of x/net/bpf loads big-endian words.
func runFilter(t interface{ Fatal(...any) }, code []byte, arch, call uint32, args ...uint32) action {
	var program []bpf.Instruction
	for ; len(code) > 0; code = code[8:] {
		raw := bpf.RawInstruction{Op: binary.NativeEndian.Uint16(code), Jt: code[2], Jf: code[3], K: binary.NativeEndian.Uint32(code[4:])}
		program = append(program, raw.Disassemble())
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data[offsetCall:], call)
	binary.BigEndian.PutUint32(data[offsetArch:], arch)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[offsetArgs+8*i:], arg)
	}
	result, err := vm.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return action(result)
}

func TestAssembledFilterAgreesWithItsCases(t *testing.T) {
	f := filter{}
	denyKernel(f)
	denySetID(f)
	denyHostProcesses(f, Exposure{ABI: 1})
	denyHostFiles(f, Exposure{ABI: 1})
	denyRareSockets(f)
	denyRareIoctls(f)
	code := f.assemble()
	interesting := []uint32{0, 1, 2, unix.CLONE_NEWUSER, unix.S_ISUID, unix.O_CREAT, unix.O_TRUNC, unix.TIOCSTI, unix.SYS_MOUNT, unix.AF_VSOCK, unix.AF_NETLINK}
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(rapid.SampledFrom(interesting), 6, 6).Draw(t, "args")
		for call := rapid.Uint32Range(0, 15).Draw(t, "first"); call <= newestCall; call += 16 {
			want := allow
		cases:
			for _, c := range f[call] {
				for _, test := range c.tests {
					if (args[test.arg]&test.mask == test.value) == test.negated {
						continue cases
					}
				}
				want = c.then
				break
			}
			if got := runFilter(t, code, nativeArch, call, args...); got != want {
				t.Fatalf("call %d: got %#x, want %#x", call, got, want)
			}
		}
	})
}

func TestOtherABIsAndUnknownCallsAreDenied(t *testing.T) {
	code := Seccomp(Exposure{})
	for name, c := range map[string]struct {
		arch, call uint32
		want       action
	}{
		"native": {nativeArch, unix.SYS_READ, allow},
		"i386":   {unix.AUDIT_ARCH_I386, 3, kill},
		"arm":    {unix.AUDIT_ARCH_ARM, 3, kill},
		"x32":    {nativeArch, 0x40000000 | unix.SYS_READ, notImplemented},
		"newer":  {nativeArch, unix.SYS_OPEN_TREE_ATTR, notImplemented},
	} {
		if got := runFilter(t, code, c.arch, c.call); got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}

func TestEachABIIsCoveredByLandlockOrBySeccomp(t *testing.T) {
	handled := map[int]uint64{1: 0x1fff, 2: 0x3fff, 3: 0x7fff, 4: 0x7fff, 5: 0xffff, 6: 0xffff, 7: 0xffff, 8: 0xffff, 9: 0x1ffff, 10: 0x1ffff, 99: 0x1ffff}
	for abi, want := range handled {
		plan := NewLandlock(abi, []Rule{{Path: "/w", Access: Write}}, true)
		if plan.Handled != want || plan.Rules[0].Access&^want != 0 {
			t.Errorf("ABI %d: handles %#x and allows %#x", abi, plan.Handled, plan.Rules[0].Access)
		}
		supervised := Supervised(abi, true, false)
		for name, by := range map[string][2]bool{
			"truncation":   {plan.Handled&unix.LANDLOCK_ACCESS_FS_TRUNCATE != 0, runFilter(t, supervised, nativeArch, unix.SYS_TRUNCATE) == askGuest},
			"signals":      {plan.Scoped&unix.LANDLOCK_SCOPE_SIGNAL != 0, runFilter(t, supervised, nativeArch, unix.SYS_KILL) == askGuest},
			"Unix sockets": {plan.Handled&unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX != 0, runFilter(t, supervised, nativeArch, unix.SYS_SOCKET, unix.AF_UNIX) == askGuest},
		} {
			if by[0] == by[1] {
				t.Errorf("ABI %d: %s by Landlock: %t, by seccomp: %t", abi, name, by[0], by[1])
			}
		}
	}
}

// stacked is the kernel's verdict from several filters, the oldest first: the lowest action, and among equals the newest's.
func stacked(t *rapid.T, call uint32, args []uint32, filters ...[]byte) action {
	verdict := allow
	for _, code := range filters {
		const kind = unix.SECCOMP_RET_ACTION_FULL
		if got := runFilter(t, code, nativeArch, call, args...); int32(got&kind) <= int32(verdict&kind) {
			verdict = got
		}
	}
	return verdict
}

func TestAFilterInPartsIsTheWholeFilter(t *testing.T) {
	interesting := []uint32{0, 1, 2, unix.CLONE_NEWUSER, unix.S_ISUID, unix.O_CREAT, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unix.AF_VSOCK}
	forkServer := Seccomp(Exposure{ForkServer: true})
	rapid.Check(t, func(t *rapid.T) {
		e := Exposure{WritableMounts: rapid.Bool().Draw(t, "writable")}
		e.Supervised = e.WritableMounts && rapid.Bool().Draw(t, "supervised")
		watched := Watched{SetID: e.Supervised, Sockets: rapid.Bool().Draw(t, "sockets")}
		watching, whole, fork := watched.Seccomp(), Seccomp(e), AddedSeccomp(e, watched, true)
		launcher, program := LauncherSeccomp(e), AddedSeccomp(e, watched, false)
		args := rapid.SliceOfN(rapid.SampledFrom(interesting), 6, 6).Draw(t, "args")
		for _, call := range []uint32{
			unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_SECCOMP, unix.SYS_MOUNT, unix.SYS_OPEN_TREE,
			unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR, unix.SYS_OPENAT2, unix.SYS_OPENAT, unix.SYS_FCHMOD, unix.SYS_SOCKET,
			unix.SYS_SOCKETPAIR, rapid.Uint32Range(0, newestCall+1).Draw(t, "call"),
		} {
			want := stacked(t, call, args, watching, whole)
			command, forked := stacked(t, call, args, launcher, program), stacked(t, call, args, forkServer, fork)
			if command != want || forked != want {
				t.Fatalf("call %d: a command gets %#x and a fork %#x, want %#x", call, command, forked, want)
			}
		}
	})
}
