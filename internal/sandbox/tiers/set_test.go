package tiers

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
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
	return NewSet(sandbox.Options{CacheDir: m.cacheDir})
}

// as returns a real tier whose backend is m.
func (m *machine) as(name string) sandbox.Tier {
	tier, _ := Lookup(name)
	tier.New = func(sandbox.Options) sandbox.Backend { return m }
	return tier
}

var spec = new(sandbox.Spec)

func (m *machine) expect(t *testing.T, s *Set, since time.Time, works bool, probes int) {
	t.Helper()
	if _, err := s.Backend(t.Context(), m.as("namespaces"), spec, since); (err == nil) != works || m.probes != probes {
		t.Errorf("error %v after %d probes; want works = %v after %d", err, m.probes, works, probes)
	}
}

func TestALaterProcessDoesNotProbe(t *testing.T) {
	m := &machine{cacheDir: t.TempDir()}
	m.expect(t, m.process(), time.Time{}, true, 1)
	m.expect(t, m.process(), time.Now(), true, 1)

	if err := os.WriteFile(record{m.cacheDir}.path("namespaces"), []byte(`{"Host":"`), 0o600); err != nil {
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

func TestATransientFailureEndsTheSearchAndIsNotRemembered(t *testing.T) {
	for fault, final := range map[error]bool{
		syscall.EMFILE: true,
		errors.New("opening /etc: " + syscall.ENOMEM.Error()): true,
		context.DeadlineExceeded:                              true,
		syscall.EPERM:                                         false,
	} {
		m := &machine{cacheDir: t.TempDir(), fault: fault}
		s := m.process()
		if _, err := s.Backend(t.Context(), m.as("namespaces"), spec, time.Time{}); err == nil || Final(err) != final {
			t.Errorf("%v: got %v, final = %v", fault, err, Final(err))
		}
		if m.fault = nil; final {
			m.expect(t, s, time.Time{}, true, 2)
		}
	}
}

func TestAnEngineThatHasAnsweredIsWaitedFor(t *testing.T) {
	m := &machine{fault: errors.New("no container engine answers")}
	s := NewSet(sandbox.Options{CacheDir: t.TempDir()})
	if _, err := s.Probe(t.Context(), m.as("container"), spec); err == nil || Final(err) {
		t.Errorf("with no engine yet, got %v, final = %v", err, Final(err))
	}
	away := m.fault
	m.fault = nil
	if _, err := s.Probe(t.Context(), m.as("container"), spec); err != nil {
		t.Fatal(err)
	}
	m.fault = away
	if _, err := s.Probe(t.Context(), m.as("container"), spec); !Final(err) {
		t.Errorf("during a restart, got %v, which lets another tier stand in", err)
	}
}

func TestAFreshProbeOverridesWhatWasRemembered(t *testing.T) {
	m := &machine{cacheDir: t.TempDir()}
	s := m.process()
	m.expect(t, s, time.Time{}, true, 1)
	m.fault = errors.New("refused")
	if _, err := s.Probe(t.Context(), m.as("namespaces"), spec); err == nil {
		t.Error("the probe passed")
	}
	m.expect(t, s, time.Time{}, false, 2)
	m.expect(t, m.process(), time.Time{}, false, 3)
}

func TestACancelledProbeDecidesNothing(t *testing.T) {
	m := &machine{cacheDir: t.TempDir(), fault: context.Canceled}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := m.process()
	if _, err := s.Backend(ctx, m.as("namespaces"), spec, time.Time{}); err == nil {
		t.Error("the probe passed")
	}
	m.fault = nil
	m.expect(t, s, time.Time{}, true, 2)
}

func TestOnlyItsNameChoosesATierThatDoesNotConfine(t *testing.T) {
	want := map[string]string{
		Auto: "namespaces landlock container", PreferContainer: "container namespaces landlock", "none": "none", "other": "",
	}
	if runtime.GOOS != "linux" {
		want[Auto] = "container"
	}
	for setting, want := range want {
		var names []string
		for _, tier := range Candidates(setting) {
			names = append(names, tier.Name)
		}
		if got := strings.Join(names, " "); got != want || Unconfined(setting) != (setting == "none") {
			t.Errorf("%s allows %q, want %q; unconfined = %v", setting, got, want, Unconfined(setting))
		}
	}
}
