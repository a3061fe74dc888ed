package guest

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/safefs"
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

	clockTick = 10 * time.Millisecond
)

func measure() sample {
	var reaped syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &reaped)
	s := sample{taken: time.Now(), pids: descendants(), cpu: time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano()), reapedPeak: reaped.Maxrss << 10}
	for _, pid := range s.pids {
		fields := statFields(pid)
		if len(fields) <= statResident {
			continue
		}
		// This is the id of a process's CPU clock, which is finer than stat's ticks.
		var own unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &own)
		s.cpu += time.Duration(own.Nano()) + time.Duration(number(fields[statChildUser])+number(fields[statChildSystem]))*clockTick
		s.threads += int(number(fields[statThreads]))
		s.resident += residentOf(pid, fields)
	}
	return s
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

// exactMemory is what the tree really holds, with shared pages counted once. files is what its memory files hold.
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
		shared += max(0, procValue(data, shmem)) << 10
	}
	return private + max(shared, files)
}

// heldFiles is the bytes that the tree holds in files, in memory and on disk.
type heldFiles struct {
	memory, disk int64
	took         time.Duration
}

func countFiles(pids []int, folders []string, limits confine.Watch) heldFiles {
	var held heldFiles
	started := time.Now()
	var own unix.Stat_t
	_ = unix.Stat(folders[workspace], &own)
	mounted := map[uint64]bool{}
	for _, path := range limits.Tmpfs {
		var tmpfs unix.Statfs_t
		var stat unix.Stat_t
		if unix.Statfs(path, &tmpfs) == nil && unix.Stat(path, &stat) == nil {
			// The kernel spends about a kibibyte on even an empty file.
			held.memory += int64(tmpfs.Blocks-tmpfs.Bfree)*tmpfs.Bsize + int64(tmpfs.Files-tmpfs.Ffree)<<10
			mounted[stat.Dev] = true
		}
	}
	held.disk = held.memory
	// Deleted files and those of memfd_create show only among open descriptors.
	counted := map[[2]uint64]bool{}
	for _, pid := range pids {
		dir := liveThread(pid) + "fd/"
		for _, fd := range namesIn(dir) {
			var stat unix.Stat_t
			if unix.Stat(dir+fd, &stat) != nil || stat.Nlink > 0 || mounted[stat.Dev] || counted[[2]uint64{stat.Dev, stat.Ino}] {
				continue
			}
			counted[[2]uint64{stat.Dev, stat.Ino}] = true
			if stat.Dev != own.Dev {
				held.memory += stat.Blocks * 512
			} else {
				held.disk += stat.Blocks * 512
			}
		}
	}
	for i := 0; limits.Disk > 0 && limits.Tmpfs == nil && i < len(folders); i++ {
		held.disk += safefs.Measure(folders[i], limits.Disk, blocksOf)
	}
	held.took = time.Since(started)
	return held
}

func blocksOf(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
