package bare

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Script lists system calls. They are made in order, up to the first that fails.
type Script struct {
	calls []*Call
	// used is how much of the arena is taken.
	used uintptr
	err  error
}

// A Call is one of a script's.
type Call struct {
	// Result is set once the script has been made. A later call takes it as an argument if it is given the Call.
	Result int
	name   string
	call   *call
}

// A Pointer is an argument that points to a script's own copy of a value.
type Pointer uintptr

// inUse is held from a script's first call until its results have been read.
var inUse sync.Mutex

var mapShared = sync.OnceValue(func() error {
	const flags = unix.MAP_SHARED | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	mapping, err := unix.MmapPtr(-1, 0, nil, unsafe.Sizeof(memory{}), unix.PROT_READ|unix.PROT_WRITE, flags)
	shared = (*memory)(mapping)
	return os.NewSyscallError("mmap", err)
})

// withScript has plan list the calls, and then has run see them made.
func withScript(plan func(*Script), run func() error) error {
	if err := mapShared(); err != nil {
		return err
	}
	inUse.Lock()
	defer inUse.Unlock()
	shared.first, shared.starts, shared.failed = nil, false, 0
	s := &Script{}
	defer s.erase()
	if plan(s); s.err != nil {
		return s.err
	}
	if err := run(); err != nil {
		return err
	}
	for _, c := range s.calls {
		c.Result = int(c.call.result)
	}
	if shared.failed != 0 {
		return fmt.Errorf("%s: %w", s.calls[shared.failed-1].name, shared.errno)
	}
	return nil
}

// erase leaves nothing of one run's command for the next.
func (s *Script) erase() {
	const usual = 64 << 10
	clear(shared.arena[:s.used])
	if s.used > usual {
		grown.Store(true)
	}
}

var grown atomic.Bool

// HasGrown says that a long script has added to the memory of the launcher, and so of every later init and child.
func HasGrown() bool { return grown.Load() }

// Run makes a script's calls in this process.
func Run(plan func(*Script)) error { return withScript(plan, runHere) }

func runHere() error {
	if shared.starts {
		// The new process must never run one of Go's signal handlers.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		all, before := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
		if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
			return os.NewSyscallError("sigprocmask", err)
		}
		defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	}
	runScript()
	return nil
}

// Add adds a call, whose name begins its error. An argument is a number, a Pointer,
// an earlier Call, or a string or a list of them, which is passed as C takes it.
func (s *Script) Add(name string, trap int, args ...any) *Call {
	c := (*call)(s.allocate(unsafe.Sizeof(call{})))
	added := &Call{name: name, call: c}
	if c == nil {
		added.call = new(call)
		return added
	}
	c.number, c.trap = len(s.calls)+1, trap
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			c.args[i] = uintptr(arg)
		case uintptr:
			c.args[i] = arg
		case Pointer:
			c.args[i] = uintptr(arg)
		case *Call:
			c.from[i] = arg.call
		case string:
			c.args[i] = s.text(arg)
		case []string:
			c.args[i] = s.texts(arg)
		default:
			panic(fmt.Sprintf("%s has an argument of type %T", name, arg))
		}
	}
	if len(s.calls) == 0 {
		shared.first = c
	} else {
		s.calls[len(s.calls)-1].call.next = c
	}
	s.calls = append(s.calls, added)
	return added
}

// Tolerate has the script go on after that error.
func (c *Call) Tolerate(errno unix.Errno) { c.call.tolerated = errno }

// Copy puts a value, which holds no Go pointer, in the script.
func Copy[T any](s *Script, value T) Pointer {
	return s.Bytes(unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)))
}

// Bytes puts data in the script, followed by a NUL.
func (s *Script) Bytes(data []byte) Pointer {
	room := s.allocate(uintptr(len(data)) + 1)
	if room != nil {
		copy(unsafe.Slice((*byte)(room), len(data)), data)
	}
	return Pointer(room)
}

func (s *Script) text(text string) uintptr {
	if strings.IndexByte(text, 0) >= 0 {
		s.err = cmp.Or(s.err, fmt.Errorf("an argument or a variable holds a NUL: %w", unix.EINVAL))
	}
	return uintptr(s.Bytes(unsafe.Slice(unsafe.StringData(text), len(text))))
}

func (s *Script) texts(texts []string) uintptr {
	list := s.allocate(uintptr(len(texts)+1) * unsafe.Sizeof(uintptr(0)))
	if list != nil {
		for i, text := range texts {
			unsafe.Slice((*uintptr)(list), len(texts))[i] = s.text(text)
		}
	}
	return uintptr(list)
}

// allocate returns zeroed room, or nil.
func (s *Script) allocate(size uintptr) unsafe.Pointer {
	const alignment = 8
	end := (s.used + size + alignment - 1) &^ (alignment - 1)
	if end > uintptr(len(shared.arena)) {
		s.err = cmp.Or(s.err, error(unix.E2BIG))
		return nil
	}
	room := unsafe.Pointer(&shared.arena[s.used])
	s.used = end
	return room
}
