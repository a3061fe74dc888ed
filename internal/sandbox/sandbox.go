// Package sandbox is the host's side of a sandbox. A Backend starts a confined
// guest and hands over its stream; a Box does everything else through that stream.
package sandbox

import (
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
)

// Spec is all that one sandbox may see and use. Its zero value shows nothing but
// the system's programs and libraries.
type Spec struct {
	Mounts []Mount
	// Hidden are host paths that no mount may reveal, unless it is Own.
	Hidden []string
	// OthersWritable, when set, gives the real folders that other sandboxes can write. No link in one is followed.
	OthersWritable func() []string
	// HostNetwork shares the host's network. Otherwise there is at most a private loopback.
	HostNetwork bool
	// Proxy, when set, serves each connection that a program makes to the
	// proxy address in its environment. It closes the connection.
	Proxy func(io.ReadWriteCloser)
	// Forwards are the addresses of the host's loopback that Proxy allows. Port zero is every port.
	Forwards []netip.AddrPort
	// Services, when set, are open to programs whatever their network.
	Services Services
	// Limits must all be set, apart from CPUs.
	Limits Limits
	// Image is the container image. Native tiers ignore it.
	Image string
	// ShowSelf lets a Command start Sandpit's own binary, as Box.Dirs.Self, for
	// steps such as esbuild that run none of a caller's code.
	ShowSelf bool
	// Outputs asks for the OutputFolders, which need Traits.OwnRoot. Dirs.Outputs says which there are.
	Outputs bool
	// WorkInData asks for the working folder to be DataFolder, which needs Traits.OwnRoot too. See WorkspaceName.
	WorkInData bool
	// ForkServer lets sandboxes of the same Spec start Within this one. They inherit its root,
	// and its one process, if it has any, forks into them. Both need Traits.ForkServers.
	ForkServer bool
	Within     *Box
	// Brief says that a sandbox Within another will probably be gone in moments, and make no socket. Its network namespace
	// can then serve again. The price is that a signal can interrupt the making of a socket, which it cannot outside.
	Brief bool
}

// WithMounts returns the spec with those mounts first, apart from any that it has already.
func (s Spec) WithMounts(mounts []Mount) Spec {
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m Mount) bool { return slices.Contains(s.Mounts, m) })
	s.Mounts = append(mounts, s.Mounts...)
	return s
}

// HasOperatorMounts says whether any of its mounts is a --mount.
func (s Spec) HasOperatorMounts() bool {
	return slices.ContainsFunc(s.Mounts, func(mount Mount) bool { return mount.Kind == Operator })
}

// Key is a hash of the whole spec. Of Proxy, Services and Within it covers only whether they are set.
func (s Spec) Key() string {
	proxied, served, within := s.Proxy != nil, s.Services != nil, s.Within != nil
	s.Proxy, s.Services, s.Within = nil, nil, nil
	s.OthersWritable = nil // It decides only whether a sandbox starts.
	forwards := fmt.Sprint(s.Forwards)
	s.Forwards = nil
	return cache.Key(fmt.Sprintf("%#v", s), fmt.Sprint(proxied, served, within), forwards)
}

// Mount shows a host file or folder at Backend.Path(Source).
type Mount struct {
	Source   string
	Writable bool
	Kind     MountKind
	// Copy shows an Operator's folder as a Copy, which programs may change. It is not Writable, since the host's files are not.
	Copy bool
}

// MountKind says whose a mount is.
type MountKind int

const (
	// Toolchain is a folder that anyone may read.
	Toolchain MountKind = iota
	// Own is a folder of Sandpit's, such as the package store or an installer's
	// target. A root server may change the owner of a writable one.
	Own
	// Operator is a --mount. The program reaches it as its owner does, and one
	// under the user's home is also under the sandbox's.
	Operator
)

// Limits bound a sandbox's whole process tree.
type Limits struct {
	Memory, Disk int64
	Processes    int
	// CPUs is a number of cores, perhaps fractional. Zero means all.
	CPUs float64
}

// Dirs are paths inside a sandbox. The folders are writable and share the disk limit.
type Dirs struct {
	Workspace, Home, Tmp string
	// Private holds drivers and built programs, so that they stay out of the workspace.
	Private string
	// ForkServer is set in a fork server's sandbox. The sandboxes within it see this folder too, read-only.
	ForkServer string
	// Self is set with Spec.ShowSelf.
	Self string
	// Outputs are the folders whose files count as the workspace's in Exit.Files and Fetch. See AddOutputs.
	Outputs, OutputMounts []string
	// Inputs are the InputFolders that the sandbox has to itself.
	Inputs []string
}

// File is a file to put in a sandbox, with a slash-separated relative path.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	// Link makes it a symbolic link to Data.
	Link bool
	// Optional makes a link or a small file only where nothing is in its way.
	Optional bool
	// Unshared says that nothing else refers to Data, so whoever is given the file may change it in place.
	Unshared bool
}

// FileInfo describes a regular file in a sandbox. Its path is relative and clean, and need not be UTF-8.
type FileInfo struct {
	Path       string
	Size       int64
	Executable bool
}

// Command is a process to start in a sandbox.
type Command struct {
	// Args[0] is an absolute path, or a name to find on the PATH in Env.
	Args []string
	// Env adds to the sandbox's base (HOME, TMPDIR, PATH, LANG, USER). Later entries win.
	Env []string
	// Dir defaults to the workspace.
	Dir string
	// Stdout and Stderr receive output in order, one write at a time. Nil leaves it to Box.SetBackground.
	Stdout, Stderr io.Writer
	// Channel gives the process three more pipes: it reads the host on
	// descriptor 3 and writes to the host on 4, and one byte on 5 says that it
	// has finished with that exit code, so that nobody waits for its teardown.
	Channel bool
	// Linger leaves the process's descendants running when it ends, as a
	// session needs. Otherwise its end is the end of every process in the sandbox.
	Linger bool
	// Fork takes a fork of the fork server in place of Args, in a sandbox within one. It needs Channel.
	Fork bool
	// InputFile makes its standard input the file of Box.NewInput, in place of a pipe from Process.Stdin.
	InputFile bool
	// MergeOutput gives it one pipe for both streams, since the order of writes to two cannot be told. Stderr then gets nothing.
	MergeOutput bool
	// Announce has Process.Heard wait for the guest's word, and starts nothing after a Put that failed since the last Sync.
	// Unlisted leaves Exit.Files empty.
	Announce, Unlisted bool
	// Stack is the bytes that its main thread's stack may take, up to Box.MaxStack. Zero
	// leaves the system's size, and a fork has that of its fork server.
	Stack int64
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit code, or 128 plus Signal.
	Code, Signal int
	// Files are the workspace's files that were made or changed since they were put or last listed.
	Files []FileInfo
	// Omitted is what else was made or changed there, and is not in Files.
	Omitted Omitted
	// Tidying is how long after the end the guest spent on the rest of the tree, the output and the files.
	Tidying time.Duration
	Usage
}

// Usage is what a sandbox's processes have used since Box.Begin.
type Usage struct {
	CPU time.Duration
	// PeakMemory does not count files, and nor does the memory limit.
	PeakMemory int64
	// OutOfMemory says that the tree passed the memory limit. A process was killed, unless it had already let go.
	OutOfMemory bool
	// OutOfProcesses and OutOfDisk say that a process was killed for passing that
	// limit. Where the kernel keeps the limit, the system call fails instead.
	OutOfProcesses, OutOfDisk bool
}

// A Meter enforces a sandbox's limits from outside, as a cgroup does. Where a sandbox has none, its guest polls.
type Meter interface {
	// Begin sets the memory limit and starts measuring afresh.
	Begin(memory int64) error
	// Usage gives the processor time since Begin, and whether Begin had to kill to set its limit.
	Usage() (cpu time.Duration, killedToFit bool)
}
