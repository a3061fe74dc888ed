package landlock

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// readable is what the namespaces tier makes for itself, and this one has to take from the host.
var readable = []string{
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts",
	// pip reads the one of these that it finds, and a program cannot be kept from finding a file.
	"/etc/debian_version", "/etc/redhat-release", "/etc/fedora-release", "/etc/system-release",
	"/etc/arch-release", "/etc/gentoo-release",
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
}

// A program starts with no terminal, so its /dev/tty can only be one that it has made.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

var hostAddresses = sync.OnceValue(func() (ips [][]byte) {
	addresses, _ := net.InterfaceAddrs() // Without them, programs have the loopback's alone.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			ips = append(ips, network.IP.To16())
		}
	}
	return ips
})

// access is what a sandbox may do with the host's files.
type access struct {
	rules []confine.Rule
	// host has the areas and the guarded mounts.
	host confine.Host
}

func (a *access) allowWriting(dir string) {
	a.rules = append(a.rules, confine.Rule{Path: dir, Access: confine.Write})
	a.host.Areas = append(a.host.Areas, confine.Area{Path: dir, Writable: true})
}

// planFor is the confinement of a sandbox on a kernel with this ABI.
func planFor(
	abi int, files access, scratch sandbox.Scratch, copies sandbox.Copies, view sandbox.View, spec sandbox.Spec,
) confine.Plan {
	for _, dir := range []string{scratch.Dirs.Workspace, scratch.Dirs.Home, scratch.Dirs.Tmp, scratch.Dirs.Private} {
		files.allowWriting(dir)
	}
	for _, c := range copies {
		files.allowWriting(c.Dir)
	}
	host := &files.host
	host.SharedMemory, host.Sockets = filepath.Join(scratch.Path, "shm"), filepath.Join(scratch.Path, "sockets")
	host.Areas = append(host.Areas, confine.Area{Path: host.SharedMemory, Writable: true})
	host.MaxFileSize, host.Network, host.Addresses = spec.Limits.Disk, spec.HostNetwork, hostAddresses()
	filters := filtersFor(filterChoice{abi, host.Network, len(host.Guarded) > 0})
	plan := confine.Plan{
		Scratch:    scratch.Path,
		Links:      sandbox.HomeLinks(spec.Mounts, scratch.Dirs.Home, copies.Inside(filepath.Clean)),
		Landlock:   confine.NewLandlock(abi, files.rules, true),
		Host:       host,
		Supervised: filters.supervised,
	}
	exposure := confine.Exposure{WritableMounts: view.HasWritable(), Host: true, ABI: abi}
	if exposure.WritableMounts {
		plan.Exposure = &exposure
	} else {
		plan.Seccomp = filters.readOnly
	}
	plan.Landlock.OwnProc = true
	for _, mount := range view.Mounts {
		if mount.Kind != sandbox.Toolchain && !mount.Copy {
			plan.Needs = append(plan.Needs, confine.Need{Path: mount.Real, Writable: mount.Writable, Otherwise: fmt.Sprintf(
				"the user that programs run as cannot use %s, and the landlock tier cannot map owners; "+
					"run Sandpit as the folder's owner, not as root", mount.Source)})
		}
	}
	return plan
}

type filterChoice struct {
	abi                 int
	hostNetwork, guards bool
}

// filterPair has the supervisor's filter, and the other one of a sandbox with no writable mount.
type filterPair struct{ supervised, readOnly []byte }

var assembled sync.Map

func filtersFor(c filterChoice) filterPair {
	pair, known := assembled.Load(c)
	if !known {
		exposure := confine.Exposure{Host: true, ABI: c.abi}
		pair = filterPair{confine.Supervised(c.abi, c.hostNetwork, c.guards), confine.Seccomp(exposure)}
		assembled.Store(c, pair)
	}
	return pair.(filterPair)
}

// planAccess allows what the view shows. Landlock can only add access to all that lies beneath a
// folder. The supervisor can take writing away again, but not reading, so that is refused.
func planAccess(view sandbox.View, spec sandbox.Spec) (a access, err error) {
	binary, _ := os.Executable()
	for _, mount := range view.Mounts {
		if mount.Copy {
			continue // A program that read the host's folder would take it for the copy.
		}
		hidden := slices.DeleteFunc(slices.Clone(view.Hidden), func(path string) bool {
			// The binary is no secret from /usr/bin, and leaving it out would take a rule for each of its neighbours.
			isInstalledBinary := path == binary && mount.Kind == sandbox.Toolchain
			return path == mount.Real || !sandbox.Within(path, mount.Real) || isInstalledBinary
		})
		if mount.Writable && len(hidden) > 0 {
			return a, sandbox.Refuse("--mount %s:rw holds %s, which the landlock tier cannot hide; "+
				"mount a folder beneath it, or read-only", mount.Source, hidden[0])
		}
		// One within a writable mount needs no rule, and a program could swap it for a link before the guest opens it.
		if slices.ContainsFunc(view.Mounts, func(outer sandbox.ResolvedMount) bool {
			return outer.Writable && outer.Real != mount.Real && sandbox.Within(mount.Real, outer.Real)
		}) {
			continue
		}
		first := len(a.rules)
		if !mount.Writable {
			a.rules = append(a.rules, around(mount.Real, hidden)...)
		} else if err := a.addWritable(mount, view); err != nil {
			return a, err
		}
		// Another caller's programs may be able to write there.
		for i := first; i < len(a.rules); i++ {
			a.rules[i].Resolved = mount.Kind == sandbox.Operator
		}
	}
	if spec.ShowSelf {
		a.rules = append(a.rules, confine.Rule{Path: sandbox.Self, Access: confine.Read})
	}
	for _, path := range readable {
		a.rules = append(a.rules, confine.Rule{Path: path, Access: confine.Read})
	}
	for _, path := range devices {
		a.rules = append(a.rules, confine.Rule{Path: path, Access: confine.Devices})
	}
	return a, nil
}

// addWritable allows a mount that lies in no other writable one, with all that lie in it.
func (a *access) addWritable(mount sandbox.ResolvedMount, view sandbox.View) error {
	// What is mounted read-only on the namespaces tier is so here.
	steps, err := sandbox.PlanMounts(sandbox.View{Mounts: slices.DeleteFunc(slices.Clone(view.Mounts),
		func(other sandbox.ResolvedMount) bool { return !sandbox.Within(other.Real, mount.Real) })})
	if err != nil {
		return err
	}
	var areas []confine.Area
	for _, step := range steps {
		if step.Op != confine.Symlink {
			areas = append(areas, confine.Area{Path: step.Path, Writable: step.Writable})
		}
	}
	rule := confine.Rule{Path: mount.Real, Access: confine.Write}
	if slices.ContainsFunc(areas, func(area confine.Area) bool { return !area.Writable }) {
		rule.Access, a.host.Guarded = confine.Read, append(a.host.Guarded, mount.Real)
	}
	a.rules, a.host.Areas = append(a.rules, rule), append(a.host.Areas, areas...)
	return nil
}

// around allows reading all beneath path but what is hidden, whose names alone can be listed.
func around(path string, hidden []string) []confine.Rule {
	if slices.Contains(hidden, path) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(h, path) }) {
		return []confine.Rule{{Path: path, Access: confine.Read}}
	}
	rules := []confine.Rule{{Path: path, Access: confine.List}}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		// A rule for a link would be one for its target.
		if entry.Type()&os.ModeSymlink == 0 {
			rules = append(rules, around(filepath.Join(path, entry.Name()), hidden)...)
		}
	}
	return rules
}

// describe says what the tier gives on a kernel with this ABI.
func describe(abi int) sandbox.Report {
	report := sandbox.Report{
		Gives: []string{
			fmt.Sprintf("Landlock (ABI %d) and seccomp keep the host's files, network and processes out of reach.", abi),
			"Each run has its own loopback, Unix sockets, shared memory and terminals.",
			sandbox.CopiesAreMade,
		},
		Lacks: []string{
			"There is no /workspace, /tmp or general /proc: programs must use the working folder, HOME and TMPDIR.",
			"Programs can learn that a host path exists, and its size and times.",
			"Disk use is polled, so a program can overshoot before it is stopped.",
		},
	}
	if abi < confine.ABIRefer {
		report.Lacks = append(report.Lacks, "Files cannot be renamed from one folder to another. Use Linux 5.19 or later.")
	}
	return report
}
