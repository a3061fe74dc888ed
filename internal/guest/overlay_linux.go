package guest

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
)

func (sb *sandbox) mountOverlay(step confine.Step) error {
	lower, upper, work := step.Arg+confine.LowerLayer, step.Arg+confine.UpperLayer, step.Arg+confine.WorkFolder
	// Without extended attributes the kernel still mounts it, but a folder that has been removed cannot be made again.
	if err := unix.Setxattr(work, "user.sandpit", nil, 0); err != nil {
		return err
	}
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s", lower, upper, work)
	if err := unix.Mount("overlay", step.Path, "overlay", noSuidNoDev, options); err != nil {
		return err
	}
	root, err := os.OpenRoot(upper)
	if err != nil {
		return err
	}
	if sb.uppers == nil {
		sb.uppers = map[string]*os.Root{}
	}
	sb.uppers[step.Path] = root
	// It shows what is hidden. The overlay has a mount of it to itself.
	return unix.Unmount(lower, unix.MNT_DETACH)
}

func (sb *sandbox) upperLayer(dir string) *os.Root { return sb.uppers[dir] }

// refreshOverlays lets a session's next call see files that the host has since made or replaced.
// An overlay remembers each name that it has looked up, and a remount makes it forget those that are not in use.
func (sb *sandbox) refreshOverlays() {
	for dir := range sb.uppers {
		if fd, err := unix.Fspick(unix.AT_FDCWD, dir, unix.FSPICK_CLOEXEC|unix.FSPICK_SYMLINK_NOFOLLOW); err == nil {
			_ = unix.FsconfigReconfigure(fd) // The mount is as it was if this fails.
			unix.Close(fd)
		}
	}
}

// isOpaque says whether a folder of an upper layer hides the lower one of its name.
func isOpaque(parent *os.Root, name string) bool {
	dir, err := parent.Open(name + "/.")
	if err != nil {
		return false
	}
	defer dir.Close()
	var value [1]byte
	n, _ := unix.Fgetxattr(int(dir.Fd()), "user.overlay.opaque", value[:])
	return n == 1 && value[0] == 'y'
}

func inodeStamp(info fs.FileInfo) (number uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctim.Nano()
}
