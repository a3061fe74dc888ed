package container

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container/docker"
)

// podmanFolders are what Podman adds unless they are covered: writable folders
// with no limit, and the host's files that its mounts.conf lists.
var podmanFolders = []string{"/run", "/run/secrets", "/var/tmp"}

// adaptToPodman rewrites mounts for Podman, which turns a request into its own command line's options.
func adaptToPodman(config *docker.HostConfig) error {
	var paths []string
	for name, options := range config.Tmpfs {
		// It refuses these, and has U for the container's user. It would also copy in what a tmpfs covers.
		kept := slices.DeleteFunc(strings.Split(options, ","), func(option string) bool {
			key, _, _ := strings.Cut(option, "=")
			return key == "uid" || key == "gid" || key == "nr_inodes"
		})
		if slices.Contains(kept, "rw") {
			kept = append(kept, "U")
		}
		config.Tmpfs[name] = strings.Join(append(kept, "notmpcopyup"), ",")
		paths = append(paths, name)
	}
	// In Mounts it would read what follows a path's comma as options.
	for _, mount := range config.Mounts {
		options := "rw,rbind"
		if mount.ReadOnly {
			options = "ro,bind"
		}
		config.Binds = append(config.Binds, mount.Source+":"+mount.Target+":"+options)
		paths = append(paths, mount.Target, mount.Source[len(filepath.VolumeName(mount.Source)):])
	}
	config.Mounts = nil
	for _, name := range paths {
		if strings.Contains(name, ":") {
			return sandbox.Refuse("Podman cannot mount %s, because of the colon; rename it, or use Docker", name)
		}
	}
	return nil
}

// discountPodmansLimits corrects a rootless Podman, which reports the kernel's
// controllers even where it makes no cgroup and drops every limit.
func (h *host) discountPodmansLimits() {
	if h.podman && h.has("rootless") && (h.CgroupVersion != "2" || h.CgroupDriver != "systemd") {
		h.MemoryLimit, h.SwapLimit, h.PidsLimit, h.CPUCfsQuota = false, false, false, false
	}
}
