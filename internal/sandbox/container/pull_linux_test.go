package container_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/progress"
)

// A registry serves one image, which holds this machine's Bash. It sends the second half of its layer once gate is closed.
type registry struct {
	image     string
	gate      chan struct{}
	downloads atomic.Int32
}

func newRegistry(t *testing.T) *registry {
	layer, err := exec.Command("bash", "-c", `tar -chP --transform 's#^/##' /bin/bash $(ldd /bin/bash | grep -o '/[^ ]*')`).Output()
	if err != nil {
		t.Fatal(err)
	}
	digest := func(blob string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))) }
	const kind = "application/vnd.docker."
	config := fmt.Sprintf(`{"os":"linux","architecture":%q,"config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(string(layer)))
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":"%[1]sdistribution.manifest.v2+json",
		"config":{"mediaType":"%[1]scontainer.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"%[1]simage.rootfs.diff.tar.gzip","size":%[4]d,"digest":%q}]}`, kind, len(config), digest(config), len(layer), digest(string(layer)))
	r := &registry{gate: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch path.Base(request.URL.Path) {
		case "v2":
		case "latest", digest(manifest):
			w.Header().Set("Content-Type", kind+"distribution.manifest.v2+json")
			w.Header().Set("Docker-Content-Digest", digest(manifest))
			fmt.Fprint(w, manifest)
		case digest(config):
			fmt.Fprint(w, config)
		case digest(string(layer)):
			r.downloads.Add(1)
			w.Header().Set("Content-Length", fmt.Sprint(len(layer)))
			_, _ = w.Write(layer[:len(layer)/2])
			select {
			case <-r.gate:
				_, _ = w.Write(layer[len(layer)/2:])
			case <-t.Context().Done():
			}
		default:
			http.Error(w, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	r.image = server.Listener.Addr().String() + "/shell"
	return r
}

func TestAPullShowsProgressOutlivesItsCallAndIsNotRunTime(t *testing.T) {
	r := newRegistry(t)
	runner := open(t, sandpit.Policy{Images: map[string]string{"bash": r.image}, Timeout: 900 * time.Millisecond})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// The first count of bytes comes after a second, which is past the timeout.
	ctx = progress.With(ctx, func(message string) {
		if strings.HasSuffix(message, " MB") {
			cancel()
		}
	})
	if result, err := runner.Run(ctx, bash("echo 1")); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %+v, %v", result, err)
	}
	close(r.gate)
	request := bash("echo 2")
	request.TimeoutMS = 60_000
	prints(t, runner, request, "2\n")
	if r.downloads.Load() != 1 {
		t.Errorf("the layer was fetched %d times", r.downloads.Load())
	}
	noneIsLeft(t)

	docker(t, "rmi", r.image)
	prints(t, runner, request, "2\n")
	noneIsLeft(t)
	docker(t, "rmi", r.image)
}

func TestWarmPullsAndSaysWhyItCannot(t *testing.T) {
	r := newRegistry(t)
	close(r.gate)
	runner := open(t, sandpit.Policy{Images: map[string]string{"perl": r.image, "ruby": r.image + ":absent"}})
	var heard []string
	warmed, err := runner.Warm(t.Context(), sandpit.WarmRequest{
		Languages: []string{"perl", "ruby"}, Progress: func(_, _ int, message string) { heard = append(heard, message) },
	})
	if err != nil || len(warmed) != 2 || warmed[0].Err != nil || !slices.Contains(heard, "Pulling "+r.image) {
		t.Fatalf("got %v, %v and heard %q", warmed, err, heard)
	}
	docker(t, "rmi", r.image)
	if got := fmt.Sprint(warmed[1].Err); !strings.Contains(got, "manifest unknown") || !strings.Contains(got, "--image") {
		t.Errorf("got %s", got)
	}
}
