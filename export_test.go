package sandpit

import (
	"errors"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/language"
)

// AwaitWarm returns once a sandbox for the language waits in the pool.
func (r *Runner) AwaitWarm(t testing.TB, id string) {
	t.Helper()
	rt, err := r.runtimeByID(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	r.Prewarm(id)
	for deadline := time.Now().Add(time.Minute); r.pool.Ready(r.recipe(rt).Key) == 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no sandbox for %s became ready", id)
		}
	}
}

// Has reports whether the language's toolchain is there. Any other obstacle fails the test.
func (r *Runner) Has(t testing.TB, id string) bool {
	t.Helper()
	_, err := r.runtimeByID(t.Context(), id)
	if err != nil && !errors.As(err, new(*language.MissingError)) {
		t.Fatal(err)
	}
	return err == nil
}
