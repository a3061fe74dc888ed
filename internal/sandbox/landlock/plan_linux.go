package landlock

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// readable is what the namespaces tier makes for itself, and this one has to take from the host.
var readable = []string{
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
	// pip reads the one of these that it finds, and a program cannot be kept from finding a file.
	"/etc/debian_version", "/etc/redhat-release", "/etc/fedora-release", "/etc/system-release",
	"/etc/arch-release", "/etc/gentoo-release",
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// planFor is the confinement of a sandbox on a kernel with this ABI.
func planFor(
	abi int, rules []confine.Rule, scratch sandbox.Scratch, copies sandbox.Copies, view sandbox.View, spec sandbox.Spec,
) confine.Plan {
	for _, dir := range []string{scratch.Dirs.Workspace, scratch.Dirs.Home, scratch.Dirs.Tmp, scratch.Dirs.Private} {
		rules = append(rules, confine.Rule{Path: dir, Access: confine.Write})
	}
	for _, c := range copies {
		rules = append(rules, confine.Rule{Path: c.Dir, Access: confine.Write})
	}
	plan := confine.Plan{
		Scratch:    scratch.Path,
		Links:      sandbox.HomeLinks(spec.Mounts, scratch.Dirs.Home, copies.Inside(filepath.Clean)),
		Landlock:   confine.NewLandlock(abi, rules, true),
		Supervised: confine.Supervised(abi),
	}
	exposure := confine.Exposure{WritableMounts: view.HasWritable(), Host: true, ABI: abi, HostNetwork: spec.HostNetwork}
	if exposure.WritableMounts {
		plan.Exposure = &exposure
	} else {
		plan.Seccomp = confine.Seccomp(exposure)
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

// planRules allows what the view shows. Landlock can only add access to all that
// lies beneath a folder, so it refuses what would need access taken away again.
func planRules(view sandbox.View, spec sandbox.Spec, list func(string) ([]fs.DirEntry, error)) (rules []confine.Rule, err error) {
	if spec.Proxy != nil {
		return nil, sandbox.Refuse("the landlock tier has no network of its own to hold to a list of hosts; " +
			"use --network none or host, or a host with user namespaces (see sandpit doctor)")
	}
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
		if !mount.Writable {
			rules = append(rules, around(mount.Real, hidden, list)...)
			continue
		}
		if len(hidden) > 0 {
			return nil, sandbox.Refuse("--mount %s:rw holds %s, which the landlock tier cannot hide; "+
				"mount a folder beneath it, or read-only", mount.Source, hidden[0])
		}
		for _, other := range view.Mounts {
			if mount.Kind == sandbox.Operator && !other.Writable && sandbox.Within(other.Real, mount.Real) {
				return nil, sandbox.Refuse("--mount %s:rw holds %s, which the landlock tier cannot keep read-only; "+
					"mount a folder beside it, or read-only", mount.Source, other.Source)
			}
		}
		// One within another needs no rule, and a program could swap it for a link before the guest opens it.
		if !slices.ContainsFunc(view.Mounts, func(outer sandbox.ResolvedMount) bool {
			return outer.Writable && outer.Real != mount.Real && sandbox.Within(mount.Real, outer.Real)
		}) {
			rules = append(rules, confine.Rule{Path: mount.Real, Access: confine.Write})
		}
	}
	if spec.ShowSelf {
		rules = append(rules, confine.Rule{Path: sandbox.Self, Access: confine.Read})
	}
	for _, path := range readable {
		rules = append(rules, confine.Rule{Path: path, Access: confine.Read})
	}
	for _, path := range devices {
		rules = append(rules, confine.Rule{Path: path, Access: confine.Devices})
	}
	return rules, nil
}

// around allows reading all beneath path but what is hidden, whose names alone can be listed.
func around(path string, hidden []string, list func(string) ([]fs.DirEntry, error)) []confine.Rule {
	if slices.Contains(hidden, path) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(h, path) }) {
		return []confine.Rule{{Path: path, Access: confine.Read}}
	}
	rules := []confine.Rule{{Path: path, Access: confine.List}}
	entries, _ := list(path)
	for _, entry := range entries {
		// A rule for a link would be one for its target.
		if entry.Type()&fs.ModeSymlink == 0 {
			rules = append(rules, around(filepath.Join(path, entry.Name()), hidden, list)...)
		}
	}
	return rules
}

// describe says what the tier gives on a kernel with this ABI.
func describe(abi int) sandbox.Report {
	report := sandbox.Report{
		Gives: []string{
			fmt.Sprintf("Landlock (ABI %d) and seccomp keep the host's files, network and processes out of reach.", abi),
			sandbox.CopiesAreMade,
		},
		Lacks: []string{
			"There is no /workspace, /tmp, /dev/shm or general /proc: programs must use the working folder, HOME and TMPDIR.",
			"There is no loopback, so no sockets unless the network is host, and no --allow-host or --network public.",
			"Programs can learn that a host path exists, and its size and times.",
			"The .git folder of a writable mount cannot be made read-only.",
			"Disk use is polled, so a program can overshoot before it is stopped.",
		},
	}
	if abi < confine.ABIRefer {
		report.Lacks = append(report.Lacks, "Files cannot be renamed from one folder to another. Use Linux 5.19 or later.")
	}
	if abi < confine.ABIUnixPaths {
		report.Lacks = append(report.Lacks, "Named Unix sockets are refused even with --network host.")
	}
	return report
}
