//go:build slow

package faults

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

var (
	podImage  = flag.String("image", "", "make each pod a container of this image, on the engine of SANDPIT_TEST_ENGINE")
	podUser   = flag.String("user", "1000:1000", "the user in such a container")
	podBinary = flag.String("binary", "", "the sandpit command to put in a pod, in place of this checkout's")
	fullSpeed = flag.Bool("full-speed", false, "have programs in a pod fill memory as fast as they can")
)

// podSize is every pod's memory limit, in MiB. Sandpit and its programs can hold 448 of it.
const podSize = 512

// A pod is a memory limit around a server that can make no cgroup: a container's, or else that of a group beneath the test's own.
type pod struct {
	*fixture
	tier string
	// name is the container's, or the group's folder.
	name string
}

// inPods runs a test on each tier that a pod can have. The test fails if the kernel kills anything in one.
func inPods(t *testing.T, test func(*testing.T, *pod)) {
	tiers := []string{"landlock", "namespaces"}
	if *podImage != "" {
		tiers = tiers[:1]
	}
	for _, tier := range tiers {
		t.Run(tier, func(t *testing.T) { test(t, newPod(t, tier)) })
	}
}

func newPod(t *testing.T, tier string) *pod {
	p := &pod{fixture: newFixture(t, "python3"), tier: tier}
	binary, err := os.ReadFile(cmp.Or(*podBinary, sandpittest.Binary(t)))
	must(t, err)
	must(t, os.WriteFile(p.Path("sandpit"), binary, 0o755))
	must(t, os.Mkdir(p.Path("shared"), 0o755))
	must(t, os.Chmod(p.Path("shared"), 0o777))
	if *podImage != "" {
		p.startContainer()
	} else {
		p.makeGroup()
	}
	return p
}

// docker reaches the tests' own engine alone, whatever becomes of its variables.
func docker(args ...string) *exec.Cmd {
	cmd := exec.Command("docker", append([]string{"--host", os.Getenv("DOCKER_HOST")}, args...)...)
	cmd.Env = os.Environ()
	return cmd
}

func (p *pod) startContainer() {
	size := fmt.Sprint(podSize, "m")
	run := docker("run", "--detach", "--network", "host", "--user", *podUser,
		"--memory", size, "--memory-swap", size, "--tmpfs", "/memory:exec,size=1g",
		"--volume", p.Path("shared")+":"+p.Path("shared"),
		"--volume", p.Path("sandpit")+":/usr/local/bin/sandpit:ro", "--entrypoint", "sleep", *podImage, "600")
	run.Stderr = p.t.Output()
	name, err := run.Output()
	must(p.t, err)
	p.name = strings.TrimSpace(string(name))
	p.t.Cleanup(func() { must(p.t, docker("rm", "--force", "--volumes", p.name).Run()) })
}

func (p *pod) makeGroup() {
	groups, err := os.ReadFile("/proc/self/cgroup")
	must(p.t, err)
	own := regexp.MustCompile(`:memory:(.*)`).FindSubmatch(groups)
	if own == nil || os.Geteuid() != 0 {
		p.t.Skip("without -image this takes root and cgroup v1, which lets a group that holds processes have limited children")
	}
	// The limit is on the parent of the server's group, as a pod's may be.
	parent, err := os.MkdirTemp("/sys/fs/cgroup/memory"+string(own[1]), "pod-")
	if err != nil {
		p.t.Skip(err)
	}
	p.name = parent + "/server"
	p.t.Cleanup(func() {
		eventually(p.t, "the pod is empty", func() bool { return os.RemoveAll(p.name) == nil && os.Remove(parent) == nil })
	})
	must(p.t, os.Chmod(parent, 0o755))
	must(p.t, os.WriteFile(parent+"/memory.limit_in_bytes", fmt.Append(nil, podSize, "M"), 0))
	must(p.t, os.WriteFile(parent+"/memory.swappiness", []byte("0"), 0))
	must(p.t, os.Mkdir(p.name, 0o755))
	must(p.t, os.Chown(p.Path(), 65534, 65534))
}

// command runs a command in the pod, as an ordinary user.
func (p *pod) command(args ...string) *exec.Cmd {
	if *podImage != "" {
		// The engine's client passes on no signal, so the container's removal is what ends a server.
		return docker(slices.Concat([]string{"exec", "--env", "SANDPIT_LISTEN=127.0.0.1:0",
			"--env", "SANDPIT_CACHE_DIR=/tmp/cache", p.name, "env"}, p.env, args)...)
	}
	const script = `echo $$ >"$0/cgroup.procs" && exec setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig keep "$@"`
	cmd := p.Command("sh", append([]string{"-c", script, p.name}, args...)...)
	cmd.Dir, cmd.Env = p.Path(), slices.Concat(cmd.Env, []string{"HOME=" + p.Path(), "PATH=" + p.Path() + ":/usr/bin:/bin"}, p.env)
	return cmd
}

// keepFilesInMemory puts the sandboxes' folders on a tmpfs, where the tier does not.
func (p *pod) keepFilesInMemory() {
	dir := "/memory"
	if *podImage == "" {
		var err error
		dir, err = os.MkdirTemp("/dev/shm", "pod-")
		must(p.t, err)
		p.t.Cleanup(func() { must(p.t, os.RemoveAll(dir)) })
		must(p.t, os.Chown(dir, 65534, 65534))
	}
	p.env = append(p.env, "TMPDIR="+dir)
}

// A bearer sends a token, without which a server lets in only its own user.
type bearer struct {
	*http.Transport
	token string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(request)
}

func (p *pod) serve(args ...string) server {
	token := rand.Text()
	p.env = append(p.env, "SANDPIT_TOKEN="+token)
	s := p.start(p.command(append([]string{"sandpit", "serve", "--languages", "bash,python,c", "--isolation", p.tier,
		"--timeout", "5m", "--mount", p.Path("shared") + ":rw"}, args...)...))
	s.Client.Transport = bearer{new(http.Transport), token}
	p.t.Cleanup(func() {
		if kills := p.kernelKills(); kills > 0 {
			p.t.Errorf("the kernel killed %d of the pod's processes", kills)
		}
		if *podImage != "" {
			_ = s.Stop(9) // This is the client's own status.
		}
	})
	return s
}

func (p *pod) kernelKills() int {
	cmd := exec.Command("cat", p.name+"/memory.oom_control")
	if *podImage != "" {
		cmd = p.command("sh", "-c", "cd /sys/fs/cgroup; cat memory.events || cat memory/memory.oom_control")
	}
	events, err := cmd.Output()
	must(p.t, err)
	count := regexp.MustCompile(`oom_kill (\d+)`).FindSubmatch(events)
	if count == nil {
		p.t.Fatalf("no count of kills in %q", events)
	}
	kills, _ := strconv.Atoi(string(count[1]))
	return kills
}
