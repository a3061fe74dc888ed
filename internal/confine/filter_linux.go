package confine

import (
	"encoding/binary"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// An action is what seccomp does with a call.
type action uint32

const (
	allow     action = unix.SECCOMP_RET_ALLOW
	kill      action = unix.SECCOMP_RET_KILL_PROCESS
	askGuest  action = unix.SECCOMP_RET_USER_NOTIF
	forbidden        = unix.SECCOMP_RET_ERRNO | action(unix.EPERM)
	// notImplemented makes libraries fall back to an older call, whose arguments a filter can read.
	notImplemented = unix.SECCOMP_RET_ERRNO | action(unix.ENOSYS)
)

func failWith(errno unix.Errno) action { return unix.SECCOMP_RET_ERRNO | action(errno) }

// An argTest reads the low 32 bits of one argument. That is all the kernel reads of each that is tested.
type argTest struct {
	arg         int
	mask, value uint32
	negated     bool
}

func is(arg int, value uint32) argTest    { return argTest{arg, ^uint32(0), value, false} }
func isNot(arg int, value uint32) argTest { return argTest{arg, ^uint32(0), value, true} }
func hasAny(arg int, bits uint32) argTest { return argTest{arg, bits, 0, true} }

// maskedIs and maskedIsNot compare one field of an argument, such as the access mode among an open's flags.
func maskedIs(arg int, mask, value uint32) argTest    { return argTest{arg, mask, value, false} }
func maskedIsNot(arg int, mask, value uint32) argTest { return argTest{arg, mask, value, true} }

// filter holds each call's cases. The first whose tests all pass decides; with none the call is allowed.
type filter map[uint32][]filterCase

type filterCase struct {
	tests []argTest
	then  action
}

func (f filter) when(call uint32, then action, tests ...argTest) {
	f[call] = append(f[call], filterCase{tests, then})
}

func (f filter) always(then action, calls ...uint32) {
	for _, call := range calls {
		f.when(call, then)
	}
}

// beyond leaves out the calls that an earlier filter of the same process treats alike.
func (f filter) beyond(earlier filter) filter {
	maps.DeleteFunc(f, func(call uint32, cases []filterCase) bool { return reflect.DeepEqual(cases, earlier[call]) })
	return f
}

// Offsets in the kernel's struct seccomp_data.
const offsetCall, offsetArch, offsetArgs = 0, 4, 16

// newestCall is the last that has been reviewed here. Later ones, and those of the x32 ABI, get ENOSYS.
const newestCall = unix.SYS_MSEAL

func (f filter) assemble() []byte {
	program := append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: offsetArch, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArch, SkipTrue: 1},
		bpf.RetConstant{Val: uint32(kill)},
		bpf.LoadAbsolute{Off: offsetCall, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: newestCall, SkipFalse: 1},
		bpf.RetConstant{Val: uint32(notImplemented)},
	}, f.search(slices.Sorted(maps.Keys(f)))...)
	raw, err := bpf.Assemble(program)
	if err != nil {
		panic(err) // The instructions depend on no input.
	}
	var code []byte
	for _, instruction := range raw {
		code = append(binary.NativeEndian.AppendUint16(code, instruction.Op), instruction.Jt, instruction.Jf)
		code = binary.NativeEndian.AppendUint32(code, instruction.K)
	}
	return code
}

// search finds the loaded call among calls by halving. The kernel traces the
// filter for every call as it installs it, so short paths make a quick start.
func (f filter) search(calls []uint32) (program []bpf.Instruction) {
	if half := len(calls) / 2; half > 3 {
		below := f.search(calls[:half])
		return slices.Concat([]bpf.Instruction{
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: calls[half], SkipFalse: 1},
			bpf.Jump{Skip: uint32(len(below))},
		}, below, f.search(calls[half:]))
	}
	for _, call := range calls {
		// Every path through a call's cases returns, so a loaded argument is never taken for a call.
		cases := assembleCases(f[call])
		program = append(append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(cases))}), cases...)
	}
	return append(program, bpf.RetConstant{Val: uint32(allow)})
}

func assembleCases(cases []filterCase) (program []bpf.Instruction) {
	for _, c := range cases {
		for i, t := range c.tests {
			failed := bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: t.value, SkipTrue: uint8(3*(len(c.tests)-1-i) + 1)}
			if t.negated {
				failed.Cond = bpf.JumpEqual
			}
			program = append(program,
				bpf.LoadAbsolute{Off: uint32(offsetArgs + 8*t.arg), Size: 4},
				bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: t.mask},
				failed)
		}
		if program = append(program, bpf.RetConstant{Val: uint32(c.then)}); len(c.tests) == 0 {
			return program
		}
	}
	return append(program, bpf.RetConstant{Val: uint32(allow)})
}
