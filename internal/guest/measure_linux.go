package guest

import (
	"bytes"
	"os"
	"slices"
	"syscall"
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
	// resident counts shared pages once for each process, so it is an upper bound.
	resident   int64
	reapedPeak int64
}

// The fields of statFields, and the unit of its times.
const (
	statParent, statChildUser, statChildSystem, statThreads, statResident = 1, 13, 14, 17, 21
	// statmMapped is the field of statm that counts the resident pages of files and shared memory.
	statmMapped = 2

	clockTick = 10 * time.Millisecond
)

func measure() sample {
	var reaped syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &reaped)
	reapedCPU := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	s := sample{taken: time.Now(), pids: descendants(), cpu: reapedCPU, reapedPeak: reaped.Maxrss << 10}
	for _, pid := range s.pids {
		fields := statFields(pid)
		if len(fields) <= statResident {
			continue
		}
		// This is the id of a process's CPU clock, which is finer than stat's ticks.
		var own unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &own)
		childTicks := number(fields[statChildUser]) + number(fields[statChildSystem])
		s.cpu += time.Duration(own.Nano()) + time.Duration(childTicks)*clockTick
		s.threads += int(number(fields[statThreads]))
		s.resident += residentOf(pid, fields)
	}
	return s
}

// residentApartFrom leaves out the mapped pages that may be of the tree's own files.
func (s sample) residentApartFrom(held heldFiles) int64 {
	if held.disk <= noise {
		return s.resident
	}
	resident := s.resident
	for _, pid := range s.pids {
		if pages := bytes.Fields(readProc(procPath(pid, "statm"))); len(pages) > statmMapped {
			resident -= min(held.disk, number(pages[statmMapped])*int64(os.Getpagesize()))
		}
	}
	return max(0, resident)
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
