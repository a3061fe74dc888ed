package container

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container/docker"
)

func TestWindowsPaths(t *testing.T) {
	for host, want := range map[string]string{
		`C:\x`: "/mnt/c/x", `d:\Grüße, Welt\a.csv`: "/mnt/d/Grüße, Welt/a.csv", `C:\`: "/mnt/c", `\\?\C:\long`: "/mnt/c/long",
		`\\server\share\x`: "/mnt/unc/server/share/x", `\\?\UNC\server\share`: "/mnt/unc/server/share",
	} {
		if got := inside("windows", host); got != want {
			t.Errorf("%s is %s, want %s", host, got, want)
		}
	}
}

func TestUserCanUseTheServersFiles(t *testing.T) {
	server := user{1234, 100}
	rootless := docker.Info{SecurityOptions: []string{"name=seccomp,profile=default", "name=rootless"}}
	mounts := func(kind sandbox.MountKind, writable bool) sandbox.View {
		return sandbox.View{Mounts: []sandbox.ResolvedMount{{Mount: sandbox.Mount{Kind: kind, Writable: writable}}}}
	}
	for name, c := range map[string]struct {
		host   host
		socket string
		view   sandbox.View
		want   user
	}{
		"only packages":    {host{system: "linux"}, "", mounts(sandbox.Own, false), defaultUser},
		"an installer":     {host{system: "linux"}, "", mounts(sandbox.Own, true), server},
		"a mount":          {host{system: "linux"}, "", mounts(sandbox.Operator, false), server},
		"a root server":    {host{system: "linux", root: true}, "", mounts(sandbox.Operator, true), defaultUser},
		"rootless":         {host{system: "linux", Info: rootless}, "", mounts(sandbox.Operator, true), user{}},
		"Desktop on Linux": {host{system: "linux"}, "/home/a/.docker/desktop/docker.sock", mounts(sandbox.Own, true), user{}},
		"macOS":            {host{system: "darwin"}, "", mounts(sandbox.Operator, true), defaultUser},
	} {
		c.host.owner = c.host.ownerFor(server, c.socket)
		if got := c.host.userFor(c.view); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestEachLimitIsTheContainersOrIsPolled(t *testing.T) {
	limits := sandbox.Limits{Memory: 256 << 20, Disk: 8 << 20, Processes: 64, CPUs: 0.5}
	full := docker.Info{NCPU: 2, MemoryLimit: true, SwapLimit: true, PidsLimit: true, CPUCfsQuota: true, DefaultRuntime: "runc"}
	for name, c := range map[string]struct {
		host     host
		enforced docker.HostConfig
		polled   confine.Watch
	}{
		"cgroups": {host{Info: full}, docker.HostConfig{Memory: 296 << 20, MemorySwap: 296 << 20, PidsLimit: 80, NanoCpus: 5e8}, confine.Watch{OwnCgroup: true}},
		"none":    {host{Info: docker.Info{NCPU: 2}}, docker.HostConfig{}, confine.Watch{Processes: 64, CPUs: 0.5}},
		"gVisor": {
			host{Info: full, runtime: "runsc"},
			docker.HostConfig{Memory: 424 << 20, MemorySwap: 424 << 20, PidsLimit: 1344, NanoCpus: 5e8}, confine.Watch{Processes: 64},
		},
	} {
		var config docker.HostConfig
		watch := c.host.limit(&config, limits)
		c.polled.Container, c.polled.Memory, c.polled.Disk = true, 256<<20, 9<<20
		if diff := cmp.Diff(c.enforced, config) + cmp.Diff(c.polled, *watch); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAReadOnlyMountShowsNoSubmountThatWouldStayWritable(t *testing.T) {
	on := func(kernel, features string) host {
		runtimes := map[string]docker.Runtime{"runc": {Status: map[string]string{"org.opencontainers.runtime-spec.features": features}}}
		return host{Info: docker.Info{KernelVersion: kernel, DefaultRuntime: "runc", Runtimes: runtimes}}
	}
	const able = `{"mountOptions":["ro","rro"]}`
	for name, c := range map[string]struct {
		host  host
		shown bool
	}{
		"a new engine":    {on("6.1.0-18-amd64", able), true},
		"an old kernel":   {on("5.4.0-200-generic", able), false},
		"an old runtime":  {on("6.1.0", `{"mountOptions":["ro"]}`), false},
		"a silent engine": {on("6.1.0", ""), false},
	} {
		var l layout
		c.host.bind(&l, "/a", "/a", false)
		if got := l.binds[0].BindOptions; got.NonRecursive == c.shown || got.ReadOnlyForceRecursive != c.shown {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestPodmanGetsOnlyOptionsThatItKnows(t *testing.T) {
	planFor := func(dir string) (docker.HostConfig, error) {
		p, err := host{system: "linux", podman: true}.plan(sandbox.Spec{Limits: sandbox.Limits{Disk: 4096}}, sandbox.View{}, nil, docker.Image{}, dir)
		return p.container.HostConfig, err
	}
	config, err := planFor("/a,U")
	if err != nil {
		t.Fatal(err)
	}
	const covered = "ro,nosuid,nodev,mode=755,size=64k,notmpcopyup"
	want := []string{"rw,exec,nosuid,nodev,mode=755,size=4096,U,notmpcopyup", covered, covered, filepath.FromSlash("/a,U/guest") + ":/.sandpit:ro,bind"}
	if diff := cmp.Diff(want, []string{config.Tmpfs["/tmp"], config.Tmpfs["/var/tmp"], config.Tmpfs["/run/secrets"], config.Binds[0]}); diff != "" || config.Mounts != nil {
		t.Error(diff, config.Mounts)
	}
	if _, err := planFor("/a:/b"); err == nil {
		t.Error("a colon passed")
	}
}

func TestARuntimeThatPodmanWouldIgnoreIsRefused(t *testing.T) {
	info := docker.Info{DefaultRuntime: "crun", Runtimes: map[string]docker.Runtime{"crun": {}, "runsc": {}}}
	if checkRuntime("runsc", info, true) == nil {
		t.Error("programs would run without gVisor")
	}
	if err := errors.Join(checkRuntime("runsc", info, false), checkRuntime("crun", info, true), checkRuntime("", info, true)); err != nil {
		t.Error(err)
	}
}

func TestRootlessPodmanHasLimitsOnlyThroughSystemd(t *testing.T) {
	for cgroups, want := range map[[2]string]bool{{"2", "systemd"}: true, {"2", "cgroupfs"}: false, {"1", "systemd"}: false} {
		info := docker.Info{PidsLimit: true, CgroupVersion: cgroups[0], CgroupDriver: cgroups[1], SecurityOptions: []string{"name=rootless"}}
		if h, err := describeHost(&docker.Client{Podman: true}, info, ""); err != nil || h.PidsLimit != want {
			t.Errorf("%s: got %v, %v", cgroups, h.PidsLimit, err)
		}
	}
}

func TestWhatIsHiddenStaysSoUnderAMountsLink(t *testing.T) {
	got := host{system: "linux"}.translate([]confine.Step{
		{Op: confine.Bind, Path: "/real", Arg: "/real", Writable: true},
		{Op: confine.Tmpfs, Path: "/real/secret"},
		{Op: confine.Symlink, Path: "/link", Arg: "/real"},
	})
	want := []confine.Step{{Op: confine.Bind, Path: "/link", Arg: "/real", Writable: true}, {Op: confine.Tmpfs, Path: "/link/secret"}}
	if diff := cmp.Diff(want, got[2:4]); diff != "" {
		t.Error(diff)
	}
}

func TestARepositorySwappedAndPutBackIsNoticed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no change time")
	}
	dir := t.TempDir()
	git := filepath.Join(dir, ".git")
	if err := os.Mkdir(git, 0o755); err != nil {
		t.Fatal(err)
	}
	unchanged := watchRepositories(sandbox.View{Mounts: []sandbox.ResolvedMount{{Mount: sandbox.Mount{Kind: sandbox.Operator, Writable: true}, Real: dir}}})
	time.Sleep(20 * time.Millisecond) // The clock of file times ticks slowly.
	if err := unchanged(); err != nil {
		t.Error(err)
	}
	if os.Rename(git, git+"2") != nil || os.Rename(git+"2", git) != nil || unchanged() == nil {
		t.Error("it was not noticed")
	}
}

func TestAGuestThatCannotRunIsRefusedWithTheReason(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs Linux programs")
	}
	for want, c := range map[string][2]string{
		"CGO_ENABLED=0": {"/bin/sh", runtime.GOARCH}, "architecture, s390x": {"/bin/sh", "s390x"},
		"not a Linux program": {"plan.go", "x86_64"}, "no such file": {"absent", "x86_64"},
	} {
		if _, err := findGuest(c[0], c[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", c, err, want)
		}
	}
}

func TestOnlyContainersThatNobodyWillStartAreSwept(t *testing.T) {
	now := time.Now()
	for listed, want := range map[docker.Summary]bool{
		{State: "running"}: false, {State: "created", Created: now.Unix()}: false, {State: "created"}: true, {State: "exited", Created: now.Unix()}: true,
	} {
		if abandoned(listed, now) != want {
			t.Errorf("%+v: want %v", listed, want)
		}
	}
}
