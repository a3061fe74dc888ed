package sandboxtest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container"
)

// Image is the image that scripts/engine.sh makes.
const Image = "sandpit-test"

// Engine is the folder in SANDPIT_TEST_ENGINE, in which scripts/engine.sh has started one.
func Engine() string { return os.Getenv("SANDPIT_TEST_ENGINE") }

// No test, and nothing that one starts, may find the engine of whoever runs it.
func init() {
	os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(cmp.Or(Engine(), os.DevNull), "docker.sock"))
}

func containers() (sandbox.Backend, error) {
	store, err := cache.Open(filepath.Join(cmp.Or(Engine(), os.DevNull), "cache"), 1<<30)
	if err != nil {
		return nil, err
	}
	return inImage{container.New(container.Options{GuestBinary: Guest(), Runtime: os.Getenv("SANDPIT_TEST_RUNTIME"), Store: store})}, nil
}

// inImage lets a test that names no image run in Image.
type inImage struct{ sandbox.Backend }

func (b inImage) Start(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	spec.Image = cmp.Or(spec.Image, Image)
	return b.Backend.Start(ctx, spec)
}
