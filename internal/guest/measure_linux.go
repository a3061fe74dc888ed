package guest

import (
	"bytes"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// sample is the tree at one moment.
type sample struct {
	taken   time.Time
	pids    []int
	threads int
	// cpu includes the processes that have ended.
	cpu time.Duration
	// own is what each process has used itself.
	own map[processID]time.Duration
	// resident counts shared pages once for each process, so it is an upper bound.
	resident   int64
	reapedPeak int64
	memory     []processMemory
}

// The fields of statFields, and the unit of its times.
const (
	statParent, statChildUser, statChildSystem, statThreads, statStarted, statResident = 1, 13, 14, 17, 19, 21

	clockTick = 10 * time.Millisecond
)

func (t tree) measure() sample {
	reaped := t.reaped()
	reapedCPU := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	s := sample{taken: time.Now(), pids: t.descendants(), cpu: reapedCPU, reapedPeak: reaped.Maxrss << 10}
	s.own = make(map[processID]time.Duration, len(s.pids))
	for _, pid := range s.pids {
		fields := statFields(pid)
		if len(fields) <= statResident {
			continue
		}
		// This is the id of a process's CPU clock, which is finer than stat's ticks.
		var own unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &own)
		id := processID{pid, number(fields[statStarted])}
		if _, twice := s.own[id]; twice {
			continue // It moved to a new parent during the walk.
		}
		s.own[id] = time.Duration(own.Nano())
		childTicks := number(fields[statChildUser]) + number(fields[statChildSystem])
		s.cpu += time.Duration(own.Nano()) + time.Duration(childTicks)*clockTick
		s.threads += int(number(fields[statThreads]))
		memory := memoryOf(pid, fields)
		s.resident, s.memory = s.resident+memory.resident, append(s.memory, memory)
	}
	return s
}

// processMemory is a process's resident bytes: all, the most ever, and those that it maps from disks and from shared memory.
type processMemory struct{ resident, highest, files, shared int64 }

func memoryOf(pid int, stat [][]byte) processMemory {
	status := readProc(procPath(pid, "status"))
	if procValue(status, "VmRSS") < 0 && number(stat[statThreads]) > 1 {
		status = readProc(liveThread(pid) + "status")
	}
	value := func(key string) int64 { return max(0, procValue(status, key)) << 10 }
	return processMemory{
		resident: residentOf(pid, stat), highest: value("VmHWM"), files: value("RssFile"), shared: value("RssShmem"),
	}
}

// mapped is what may belong to files: those of the system, and the tree's own in a tmpfs.
func (m processMemory) mapped(held heldFiles) int64 { return m.files + min(m.shared, held.disk) }

// memoryApartFrom leaves out the pages of files.
func (s sample) memoryApartFrom(held heldFiles) (memory int64) {
	for _, m := range s.memory {
		memory += max(0, m.resident-m.mapped(held))
	}
	return memory
}

// highest is the most that any one process has had resident, with what it mapped.
func (s sample) highest() int64 {
	highest := s.reapedPeak
	for _, m := range s.memory {
		highest = max(highest, m.highest)
	}
	return highest
}

func residentOf(pid int, stat [][]byte) int64 {
	if pages := number(stat[statResident]); pages > 0 || number(stat[statThreads]) == 1 {
		return pages * int64(os.Getpagesize())
	}
	return max(0, procValue(readProc(liveThread(pid)+"status"), "VmRSS")) << 10
}

// liveThread is the folder of a process's newest thread. The first can end
// before the others, and then shows no memory and no descriptors.
func liveThread(pid int) string {
	threads := namesIn(procPath(pid, "task"))
	if len(threads) == 0 {
		return procPath(pid, "")
	}
	return procPath(pid, "task/"+threads[len(threads)-1]+"/")
}

// exactMemory is what the tree really holds, with shared pages counted once. files is what its memfds hold.
func exactMemory(pids []int, files int64) int64 {
	var private, shared int64
	for _, pid := range pids {
		// A process that made itself non-dumpable shows only its status.
		data, anon, shmem := readProc(liveThread(pid)+"smaps_rollup"), "Pss_Anon", "Pss_Shmem"
		if procValue(data, anon) < 0 {
			data, anon, shmem = readProc(liveThread(pid)+"status"), "RssAnon", "RssShmem"
		}
		if procValue(data, anon) < 0 {
			anon = "VmRSS" // gVisor shows no more than this.
		}
		private += max(0, procValue(data, anon)) << 10
		if mapped := procValue(data, shmem) << 10; mapped > 0 {
			shared += sharedMemory(pid, mapped)
		}
	}
	return private + max(shared, files)
}

// sharedMemory leaves the tmpfs files out of what the kernel counts as a process's shared memory.
func sharedMemory(pid int, withFiles int64) int64 {
	mappings := readProc(liveThread(pid) + "smaps")
	if len(mappings) == 0 {
		return withFiles
	}
	var shared int64
	isMemory := false
	for line := range bytes.Lines(mappings) {
		switch label, rest, _ := bytes.Cut(line, []byte(" ")); {
		case !bytes.HasSuffix(label, []byte(":")): // A mapping begins.
			isMemory = slices.ContainsFunc(sharedNames, func(name string) bool { return bytes.Contains(rest, []byte(name)) })
		case isMemory && string(label) == "Pss:":
			shared += valueAfter(line, "Pss:") << 10
		}
	}
	return min(shared, withFiles)
}

// sharedNames are how smaps names anonymous shared mappings, memfds and System V segments.
var sharedNames = []string{" /dev/zero", " [anon_shmem:", " /memfd:", " /SYSV"}
