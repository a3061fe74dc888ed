package tier

import (
	"context"
	"errors"
	"os"
	"syscall"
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

func TestARefusalIsRememberedBrieflyAndByOneProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &machine{cacheDir: t.TempDir(), fault: errors.New("refused")}
		s := m.process()
		m.expect(t, s, time.Time{}, false, 1)
		m.expect(t, s, time.Time{}, false, 1)
		time.Sleep(time.Second)
		m.expect(t, s, time.Now(), false, 2)
		m.expect(t, m.process(), time.Time{}, false, 3)
		m.fault = nil
		m.expect(t, m.process(), time.Time{}, true, 4)
		time.Sleep(failureLife)
		m.expect(t, s, time.Time{}, true, 5)
	})
}

func TestAPassingFailureEndsTheSearchAndIsNotRemembered(t *testing.T) {
	for fault, final := range map[error]bool{
		syscall.EMFILE: true,
		errors.New("opening /etc: " + syscall.ENOMEM.Error()): true,
		context.DeadlineExceeded:                              true,
		syscall.EPERM:                                         false,
	} {
		m := &machine{cacheDir: t.TempDir(), fault: fault}
		s := m.process()
		if _, err := s.Backend(t.Context(), Namespaces, time.Time{}); err == nil || Final(err) != final {
			t.Errorf("%v: got %v, final = %v", fault, err, Final(err))
		}
		if m.fault = nil; final {
			m.expect(t, s, time.Time{}, true, 2)
		}
	}
}

func TestAnEngineThatHasAnsweredIsWaitedFor(t *testing.T) {
	m := &machine{fault: errors.New("no container engine answers")}
	s := New(t.TempDir(), sandbox.Spec{}, map[string]func() sandbox.Backend{Container: func() sandbox.Backend { return m }})
	if _, err := s.Probe(t.Context(), Container); err == nil || Final(err) {
		t.Errorf("with no engine yet, got %v, final = %v", err, Final(err))
	}
	away := m.fault
	m.fault = nil
	if _, err := s.Probe(t.Context(), Container); err != nil {
		t.Fatal(err)
	}
	m.fault = away
	if _, err := s.Probe(t.Context(), Container); !Final(err) {
		t.Errorf("during a restart, got %v, which lets another tier stand in", err)
	}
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
	m.expect(t, m.process(), time.Time{}, false, 3)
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
