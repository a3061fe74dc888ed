package confine

import "golang.org/x/sys/unix"

// SourceOpening is how a step's source is opened. The host has resolved the path, so a link in it now was planted since.
var SourceOpening = unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}

// WholeTree has open_tree copy the mounts at and beneath a descriptor.
const WholeTree = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_EMPTY_PATH

// Restrictions are those of the mounts that a step shows.
func Restrictions(step Step) unix.MountAttr {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if step.Op != Device {
		attr.Attr_set |= unix.MOUNT_ATTR_NODEV
	}
	if !step.Writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return attr
}

// CloneTree returns a detached copy of the mounts at a step's source, with the
// step's restrictions. idmap, when not zero, is a user namespace whose mapping
// changes who owns the files.
func CloneTree(step Step, idmap int) (int, error) {
	source, err := unix.Openat2(unix.AT_FDCWD, step.Arg, &SourceOpening)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	tree, err := unix.OpenTree(source, "", WholeTree)
	if err != nil {
		return 0, err
	}
	attr := Restrictions(step)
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
