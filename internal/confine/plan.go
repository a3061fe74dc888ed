// Package confine describes a sandbox as plain values: its mounts, its Landlock
// rules and its seccomp filter. The host plans them and a guest applies them.
package confine

import "slices"

// Plan is all that a guest does to confine the processes that it starts. A part
// that is left empty is not done.
type Plan struct {
	// Root is the file system to build, in the guest's own namespaces.
	Root *Root
	// User is whom a guest that starts as root becomes.
	User *User
	// Folders are the writable folders that the host may name. The first is the workspace.
	Folders []string
	// Outputs are folders, at or beneath some of those, whose files count as the workspace's.
	Outputs []string
	// Copies is how many of the last Folders are copy mounts.
	Copies int
	// Scratch is a host folder that holds Folders. The guest removes it when it ends.
	Scratch string
	// Links are made last, with the folders above them.
	Links []Link
	// Needs are paths that a program must be able to use.
	Needs []Need
	// Proxy listens on the loopback and tunnels each connection to the host.
	Proxy bool
	// Forwards are the parts of the host's loopback that the proxy offers on the sandbox's.
	Forwards []Forward
	// Services opens a second such port. SharedLoopback says that other users can reach it, so the guest must turn them away.
	Services, SharedLoopback bool
	// Watch holds the limits that the guest must poll for.
	Watch *Watch
	// Memory is the limit that the guest keeps by the counts of a cgroup.
	Memory *Memory

	// GuestRequestSocket is an inherited socket, in a fork server's sandbox, on which the host asks for guests within it.
	GuestRequestSocket int

	// Host is set where there are no namespaces.
	Host *Host

	// WatchSockets has a reusable guest hear of each socket, so that a network namespace without one can serve again.
	WatchSockets bool

	// The rest binds each process from before it starts, and not the guest.

	// Cgroups are inherited descriptors of the files through which a process joins its cgroups.
	Cgroups []int
	// CgroupFolder is an inherited descriptor of a version 2 cgroup to start
	// in, which spares the kernel the wait that a move takes.
	CgroupFolder int
	Rlimits      []Rlimit
	Landlock     *Landlock
	// Seccomp is a filter's instructions, as the kernel takes them.
	Seccomp []byte
	// Exposure has the guest make Seccomp. The host may be of another system or
	// architecture, and cannot know whether the guest will be able to supervise.
	Exposure *Exposure
	// Supervised is a second filter, which hands calls to the guest to decide.
	Supervised []byte
}

// CgroupDescriptors gives each of the plan's descriptors of a cgroup that is set.
func (p *Plan) CgroupDescriptors() []*int {
	all := []*int{&p.CgroupFolder}
	for i := range p.Cgroups {
		all = append(all, &p.Cgroups[i])
	}
	if p.Memory != nil {
		files := &p.Memory.Cgroup
		all = append(all, &files.Stat, &files.Peak, &files.Events)
	}
	return slices.DeleteFunc(all, func(fd *int) bool { return *fd == 0 })
}

// GuestThreads is the room that a plan's limit on a user's processes has for the guest's own.
const GuestThreads = 8

// FirstInherited is the descriptor of the first file that a guest inherits.
const FirstInherited = 4

// Exposure is what a sandbox shares with the host, and so what seccomp must close.
type Exposure struct {
	// WritableMounts says that files written here outlive the sandbox.
	WritableMounts bool
	// Supervised says that the guest decides each change of mode that asks for a set-id bit.
	Supervised bool
	// ForkServer lets a process enter namespaces and make a listener. Each of its forks then takes on the usual filter.
	ForkServer bool
	// Host says that there are no namespaces: processes, sockets and files are
	// the host's, kept apart by Landlock at this ABI.
	Host bool
	ABI  int
}

// Host is what the guest's supervisor needs for a sandbox that has no namespaces, and so shares the host's files.
type Host struct {
	// Areas say what programs may change. The innermost decides, and outside all of them they may change nothing.
	Areas []Area
	// Guarded are the writable areas that hold a read-only one. Landlock cannot leave out
	// a subfolder, so it allows only reading there, and the supervisor makes each change.
	Guarded     []string
	MaxFileSize int64
	// SharedMemory and Sockets are folders that the supervisor makes if it needs them. Landlock allows programs neither.
	SharedMemory, Sockets string
	// Network says that programs have the host's. Without it, Addresses are on their own loopback. Each has 16 bytes.
	Network   bool
	Addresses [][]byte
}

// Area is a real path and all beneath it.
type Area struct {
	Path     string
	Writable bool
}

// MaxTerminals is how many pseudo-terminals a sandbox may have at once.
const MaxTerminals = 32

// Forward is an address of the host's loopback.
type Forward struct {
	// IP has 4 or 16 bytes, and Name is the address and port as in a URL.
	IP   []byte
	Name string
	// Port is zero for every port.
	Port int
}

// User is a uid and a gid.
type User struct{ UID, GID int }

// Link is a symbolic link at Path.
type Link struct{ Path, Target string }

// Need is a path that must be readable, and perhaps writable. Otherwise is the error when it is not.
type Need struct {
	Path      string
	Writable  bool
	Otherwise string
	// Cover, where set, turns the need round: Path must lead to nothing, or to the same file as Cover.
	Cover string
}

// Rlimit sets one resource's soft and hard limit, or keeps a lower hard one.
type Rlimit struct {
	Resource int
	Value    uint64
}

// BaseRlimits are those of every confined process: no core dumps, and a bound on open files.
func BaseRlimits() []Rlimit {
	// Linux's numbers on every architecture that a guest is built for. The host may be of another system.
	const core, openFiles = 4, 7
	return []Rlimit{{Resource: core}, {Resource: openFiles, Value: 8192}}
}

// Watch is the limits of a sandbox that has no cgroup. One that is zero is not watched.
type Watch struct {
	Memory    int64
	Processes int
	CPUs      float64
	// Disk bounds what the Folders hold.
	Disk int64
	// Tmpfs are the mounts that hold the Folders.
	Tmpfs []string
	// Container says that the guest shares the container engine's limits with its programs.
	Container bool
	// OwnCgroup says that it can read a cgroup which holds itself and its programs, and nothing else.
	OwnCgroup bool
	// Guarded says that the host polls a memory limit around all sandboxes, and must get the processor in time.
	Guarded bool
}

// Memory is the limit on what programs hold apart from their files. Their cgroup's limit is that of both.
type Memory struct {
	Limit int64
	// Files is how much the Folders may hold in memory. It is zero where they are on a disk.
	Files int64
	// Tmpfs are the mounts that hold the Folders, where those have any to themselves.
	Tmpfs  []string
	Cgroup CgroupFiles
	// Container has the guest read its own cgroup instead, which allows Overhead more for the guest itself.
	Container bool
	Overhead  int64
}

// CgroupFiles are inherited descriptors of a memory cgroup's files. One that the kernel lacks is zero.
// Only a container's has Limit, since any other's is Memory's Limit and Files.
type CgroupFiles struct{ Stat, Peak, Events, Limit int }

// Root is a file system that starts empty and ends read-only. Within a fork server it starts as that one's.
type Root struct {
	// Steps are taken in order.
	Steps []Step
	// Loopback brings up the network namespace's own.
	Loopback bool
	Hostname string
}

// Step puts one thing at Path, making the folders above it.
type Step struct {
	Op   Op
	Path string
	// Arg is a source, a target, a file's text or a mount's options, as Op says.
	Arg      string
	Writable bool
	// Tree is an inherited descriptor of Arg's mount, where the host has cloned it.
	Tree int
}

// Op is what a Step does.
type Op int

const (
	// Bind shows the host's file or folder Arg.
	Bind Op = iota
	// Device shows the host's device Arg.
	Device
	// Rebind shows Arg, a path within the new root.
	Rebind
	// Alias is a quicker Rebind, for a Folder of a writable Tmpfs.
	Alias
	// Tmpfs mounts an empty file system. One that is not Writable is sealed after the last step.
	Tmpfs
	// Devpts mounts a private set of terminals.
	Devpts
	Folder
	File
	Symlink
	// Overlay mounts an overlay of the layers in the folder Arg, and unmounts the lower one.
	Overlay
	// Whiteout, in an upper layer, hides what the lower one has at that path.
	Whiteout
	// Copy is where the copy mount of the host's folder Arg belongs. A tier replaces it with steps of its own.
	Copy
)

// The folders within an Overlay's Arg.
const (
	LowerLayer = "/lower"
	UpperLayer = "/upper"
	WorkFolder = "/work"
)

// Landlock is a ruleset.
type Landlock struct {
	// Handled is the file access that only Rules allow. Scoped is what may not reach outside the sandbox.
	Handled, Scoped uint64
	Rules           []Rule
	// OwnProc lets each started process read its own folder in /proc.
	OwnProc bool
}

// Rule allows Access to Path and all beneath it.
type Rule struct {
	Path   string
	Access uint64
	// Resolved says that the host found no link in Path, so one there now was planted since.
	Resolved bool
}

// Namespaces describes the namespaces to start a guest in.
type Namespaces struct {
	// User is who InsideID is outside. Privileged says that this is not the starter itself.
	User                    User
	Privileged, HostNetwork bool
}
