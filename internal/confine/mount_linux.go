package confine

import "golang.org/x/sys/unix"

// CloneTree returns a detached copy of the mounts at a step's source, with the
// step's restrictions. idmap, when not zero, is a user namespace whose mapping
// changes who owns the files.
func CloneTree(step Step, idmap int) (int, error) {
	// The host has resolved the path, so a link in it now was planted since.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	source, err := unix.Openat2(unix.AT_FDCWD, step.Arg, &how)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err != nil {
		return 0, err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if step.Op != Device {
		attr.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	if !step.Writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if idmap != 0 {
		attr.Attr_set |= unix.MOUNT_ATTR_IDMAP
		attr.Userns_fd = uint64(idmap)
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		unix.Close(tree)
		return 0, err
	}
	return tree, nil
}
