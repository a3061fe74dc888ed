// Package wire is the protocol between the host and a sandbox's guest: frames on
// one byte stream. A frame is a kind (1 byte), an id (4), a length (4) and a payload.
//
//	host                              guest
//	Setup          ->
//	               <-   Reply         the sandbox is confined, or why it is not
//	Put ...        ->                 no answer, unless a Fault
//	NewInput, Input ... ->            no answer, unless a Fault
//	Begin          ->                 no answer
//	Start          ->
//	               <-   Starting      if the command asks for that
//	               <-   Stdout, Stderr ...
//	Measure        ->
//	               <-   Reply         the processor time so far
//	Interrupt, Kill ->
//	               <-   Listing ..., Reply   the process has ended, and its output is all sent
//	Sync, List, ListCopy ->
//	               <-   Listing ..., Reply
//	Copied         ->
//	               <-   Reply         the copy mounts are filled, and what changes from now on is the programs' doing
//	Fetch          ->
//	               <-   Stdout ..., Reply
//	Listen         ->
//	               <-   Reply         the port that it opened
//	               <-   Background    output of what a lingering process left running
//	               <-   Tunnel        a program has connected to the proxy, the services or that port
//
// An answer carries its request's id. Standard input, a driver's channel and
// tunnels are Streams, which have flow control so that none can stall the rest.
package wire

import "time"

// Kind says what a frame holds.
type Kind byte

// Payloads are from Encode unless a comment says otherwise.
const (
	Setup Kind = iota + 1 // a confine.Plan
	Put                   // a Chunk; the id is the folder's index in the plan
	Begin                 // the memory limit
	Start                 // a Command
	Interrupt
	Kill
	Sync
	List  // a Path
	Fetch // a Path
	Reply // an Answer
	Stdout
	Stderr
	Fault // text: why a Put failed
	Listen
	Tunnel  // one byte: a Port
	Listing // a list of File, which comes before those of the Answer
	Copied
	ListCopy   // a Path: one folder of a copy mount, without those beneath it
	Background // bytes of either stream
	NewInput   // a Path: an empty input file takes the place of any earlier one
	Input      // bytes to append to it
	Measure
	Starting

	// These belong to Streams.
	data
	ack   // the count of bytes consumed, in 4 bytes
	end   // the sender will write no more
	reset // the sender will read no more
)

// A Port is one of the guest's listeners, whose connections become tunnels.
type Port byte

// ProxyPort and ServicePort are those of the plan, and ServedPort is that of Listen.
const (
	ProxyPort Port = iota
	ServedPort
	ServicePort
)

// A process's streams have the ids that follow its own, so request ids go up in
// steps of IDStep. The guest numbers tunnels from FirstTunnel.
const (
	StdinOffset   = 1
	ChannelOffset = 2
	IDStep        = 4
	FirstTunnel   = 1 << 31
	// MaxTunnels is how many connections a sandbox may hold open to its services, and how many to the rest.
	MaxTunnels = 256
)

// Command is a process to start. See sandbox.Command.
type Command struct {
	Args, Env                     []string
	Dir                           string
	Channel, Linger, Fork         bool
	InputFile, Announce, Unlisted bool
	MergeOutput                   bool
	Stack                         int64
}

// Path names a file or folder beneath one of the plan's folders.
type Path struct {
	Folder int
	Name   string
	// Limit is the most bytes to fetch.
	Limit int64
	// Whole has a listing hold folders and links too, and give each entry's Attributes.
	Whole bool
}

// File is an entry of a listing: a regular file, unless its Attributes say otherwise.
type File struct {
	Path       string
	Size       int64
	Executable bool
	Attributes *Attributes
}

// Attributes are what a faithful copy needs besides a file's content.
type Attributes struct {
	Folder bool
	// Link is a symbolic link's target.
	Link string
	// Modified is in nanoseconds since 1970.
	Permissions, Modified int64
	// State is set by ListCopy.
	State State
}

// State says how an entry of a copy mount stands to the host's.
type State int

const (
	// Written may differ from the host's.
	Written State = iota
	// Untouched is as the host put it.
	Untouched
	// Removed is gone, or is now a pipe, a socket or a device.
	Removed
	// Opaque is a folder of an overlay through which nothing of the host's shows.
	Opaque
)

// Bytes is what an entry counts towards MaxListedBytes.
func (f File) Bytes() int {
	if f.Attributes != nil {
		return len(f.Path) + len(f.Attributes.Link)
	}
	return len(f.Path)
}

// The most files that a listing holds, and the most bytes that their paths take. The shallowest come first.
const (
	MaxListed      = 500_000
	MaxListedBytes = 64 << 20
)

// Omitted is what a listing leaves out, by the reason. See sandbox.Omitted.
type Omitted struct{ TooMany, TooLong, Unreadable, Special Tally }

// Tally counts paths, and keeps the first as an example.
type Tally struct {
	Count int
	First string
}

// Add counts a path.
func (t *Tally) Add(path string) {
	if t.Count++; t.Count == 1 {
		t.First = path
	}
}

// Answer ends a request. Each request fills the fields that apply to it.
type Answer struct {
	Error string
	// Missing is a file that does not exist, TooLarge one past the limit, and Unmet one that a plan needs.
	Missing, TooLarge, Unmet bool
	ProxyPort, ServicePort   int
	// MaxStack and SeesRunningCPU describe the guest's system. See sandbox.Box.
	MaxStack       int64
	SeesRunningCPU bool
	Code, Signal   int
	Files          []File
	Omitted        Omitted
	// The rest is what the guest measured.
	CPU, Starved                           time.Duration
	PeakMemory                             int64
	OutOfMemory, OutOfProcesses, OutOfDisk bool
	// HostOutOfMemory says that the kernel killed a process that was within its limits.
	HostOutOfMemory bool
	// Tidying is how long the guest took to answer, once the process had ended.
	Tidying time.Duration
}
