package guest

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// A peak of the cgroup between two polls may be a burst of memory, or a file that came and went.
// peakEvidence believes it to be memory as far as some process held that much, or nothing was written.
type peakEvidence struct {
	tree tree
	// ownIO is /proc/self/io of the tree's root, which counts its reaped descendants too. It is -1 where there is none.
	ownIO int
	// highest is the highest peak of all runs so far.
	highest int64
	// earlier is highestResident when this run began, where that might pass for this run's.
	earlier int64
}

// openPeakEvidence must come before the guest is non-dumpable, which makes its files in /proc root's.
func openPeakEvidence() peakEvidence {
	fd, err := unix.Open("/proc/self/io", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	return peakEvidence{ownIO: fd}
}

func (e *peakEvidence) begin(limit int64) {
	e.earlier = 0
	if e.highest > limit/2 {
		e.earlier = e.tree.highestResident()
	}
}

// ownPeak is the most memory that a run's programs are known to have held.
func (e *peakEvidence) ownPeak(run memoryRun) int64 {
	seen, unseen := run.highest.own, run.unseen
	if unseen > min(seen+kernelShare, run.limit) {
		var shown int64
		if resident := e.tree.highestResident(); resident > e.earlier {
			shown = resident
		}
		// fallocate makes a file's pages without writing them.
		if written, known := e.written(); known && !run.wroteFiles {
			shown = max(shown, unseen-written)
		}
		unseen = min(unseen, shown)
	}
	e.highest = max(e.highest, seen, unseen)
	return max(seen, unseen)
}

// written is all that the sandbox's processes have ever written, to files and elsewhere.
func (e *peakEvidence) written() (bytes int64, known bool) {
	for _, pid := range e.tree.descendants() {
		count := procValue(readProc(procPath(pid, "io")), "wchar")
		if count < 0 {
			return 0, false
		}
		bytes += count
	}
	// Read last, so that a process which is reaped meanwhile is not missed.
	var text [256]byte
	n, _ := syscall.Pread(e.ownIO, text[:], 0)
	own := procValue(text[:max(n, 0)], "wchar")
	return bytes + own, own >= 0
}

// highestResident is the most that any one process has ever had in memory, with the files that it mapped.
func (t tree) highestResident() int64 {
	var highest int64
	for _, pid := range t.descendants() {
		highest = max(highest, procValue(readProc(liveThread(pid)+"status"), "VmHWM")<<10)
	}
	return max(highest, t.reaped().Maxrss<<10)
}
