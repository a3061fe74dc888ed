package httpserver_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMain(m *testing.M) {
	// Readiness and missing languages look for a container engine, and must not find the user's.
	os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(os.DevNull, "no-engine"))
	m.Run()
}
