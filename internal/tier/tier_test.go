package tier

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// machine is a host whose tier can be broken and mended.
type machine struct {
	sandbox.Backend
	cacheDir string
	fault    error
	probes   int
}

func (m *machine) Probe(context.Context) (sandbox.Report, error) {
	m.probes++
	return sandbox.Report{}, m.fault
}

// process is a newly started Sandpit.
func (m *machine) process() *Set {
	return New(m.cacheDir, sandbox.Spec{}, map[string]func() sandbox.Backend{Namespaces: func() sandbox.Backend { return m }})
}

func (m *machine) expect(t *testing.T, s *Set, since time.Time, works bool, probes int) {
	t.Helper()
	if _, err := s.Backend(t.Context(), Namespaces, since); (err == nil) != works || m.probes != probes {
		t.Errorf("error %v after %d probes; want works = %v after %d", err, m.probes, works, probes)
	}
}

func TestALaterProcessDoesNotProbe(t *testing.T) {
	m := &machine{cacheDir: t.TempDir()}
	m.expect(t, m.process(), time.Time{}, true, 1)
	m.expect(t, m.process(), time.Now(), true, 1)

	if err := os.WriteFile(memo{m.cacheDir}.path(Namespaces), []byte(`{"Host":"`), 0o600); err != nil {
		t.Fatal(err)
	}
	m.expect(t, m.process(), time.Time{}, true, 2)
}

func TestAFailureIsRememberedBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{cacheDir: t.TempDir(), fault: errors.New("refused")}
		m.expect(t, m.process(), time.Time{}, false, 1)
		m.expect(t, m.process(), time.Time{}, false, 1)
		time.Sleep(time.Second)
		m.expect(t, m.process(), time.Now(), false, 2)
		m.fault = nil
		time.Sleep(failureLife)
		m.expect(t, m.process(), time.Time{}, true, 3)
	})
}

func TestAFreshProbeOverridesWhatWasRemembered(t *testing.T) {
	m := &machine{cacheDir: t.TempDir()}
	s := m.process()
	m.expect(t, s, time.Time{}, true, 1)
	m.fault = errors.New("refused")
	if _, err := s.Probe(t.Context(), Namespaces); err == nil {
		t.Error("the probe passed")
	}
	m.expect(t, s, time.Time{}, false, 2)
	m.expect(t, m.process(), time.Time{}, false, 2)
}

func TestACancelledProbeIsNoVerdict(t *testing.T) {
	m := &machine{cacheDir: t.TempDir(), fault: context.Canceled}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := m.process()
	if _, err := s.Backend(ctx, Namespaces, time.Time{}); err == nil {
		t.Error("the probe passed")
	}
	m.fault = nil
	m.expect(t, s, time.Time{}, true, 2)
}
