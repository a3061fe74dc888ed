package sandpit_test

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/sandpittest"
)

// beyondTier names the everyday cases that a tier cannot meet, and why.
var beyondTier = map[string]map[string]string{
	"landlock": {
		"shared-memory": "it has no private /dev/shm, and the host's would be shared between runs",
		"own-loopback":  "it has no network namespace, so loopback would be the host's",
	},
}

// An everydayCase is an ordinary program that execution services tend to get wrong.
type everydayCase struct {
	Name, Topic string
	// Session says that the calls share one.
	Session bool
	Calls   []struct {
		sandpit.Request
		Expect expectation
	}
}

type expectation struct {
	Status    sandpit.Status
	Stdout    *string
	StdoutHas string `json:"stdout_has"`
	StderrHas string `json:"stderr_has"`
	Result    any
	Images    int
	WithinS   float64 `json:"within_s"`
}

func TestEverydayPrograms(t *testing.T) {
	file, err := os.Open("testdata/everyday.json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []everydayCase
	decoder := json.NewDecoder(file)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&cases); err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	// Each topic has a Runner, so that no case takes the sandbox that was warmed for another.
	topics := map[string][]everydayCase{}
	for _, c := range cases {
		topics[c.Topic] = append(topics[c.Topic], c)
	}
	for topic, cases := range topics {
		t.Run(topic, func(t *testing.T) {
			t.Parallel()
			runner := sandpittest.Runner(t, sandpit.Policy{})
			isolation := runner.Doctor(t.Context()).Isolation
			for _, c := range cases {
				t.Run(c.Name, func(t *testing.T) {
					if reason := beyondTier[isolation][c.Name]; reason != "" {
						t.Skipf("the %s tier cannot do this: %s", isolation, reason)
					}
					t.Run("cold", func(t *testing.T) { c.run(t, runner, false) })
					// A session's sandbox never comes from the pool.
					if !c.Session {
						t.Run("warm", func(t *testing.T) { c.run(t, runner, true) })
					}
				})
			}
		})
	}
}

func (c everydayCase) run(t *testing.T, runner *sandpit.Runner, warm bool) {
	var event call.Event
	ctx := call.With(t.Context(), func(o *call.Options) {
		o.Once, o.Observe = !warm, func(e call.Event) { event = e }
	})
	run := runner.Run
	if c.Session {
		session := runner.NewSession()
		defer session.Close()
		run = session.Run
	}
	for i, step := range c.Calls {
		need(t, runner, step.Language)
		if warm {
			runner.AwaitWarm(t, step.Language)
		}
		step.MaxOutput = cmp.Or(step.MaxOutput, 10000)
		result, err := run(ctx, step.Request)
		if err != nil {
			t.Fatalf("call %d: %v", i+1, err)
		}
		if problem := step.Expect.check(result); problem != "" {
			t.Errorf("call %d: %s in %s", i+1, problem, show(result))
		}
		if event.Pool != "" && (event.Pool == "hit") != warm {
			t.Errorf("call %d was a pool %s", i+1, event.Pool)
		}
	}
}

func (e expectation) check(result *sandpit.Result) (problem string) {
	var value any
	_ = json.Unmarshal(result.Result, &value)
	images := 0
	for _, file := range result.Files {
		if strings.HasPrefix(file.MIMEType, "image/") {
			images++
		}
	}
	switch {
	case result.Status != cmp.Or(e.Status, sandpit.StatusOK):
		return "wrong status"
	case e.Stdout != nil && result.Stdout != *e.Stdout, !strings.Contains(result.Stdout, e.StdoutHas):
		return "wrong stdout"
	case !strings.Contains(result.Stderr, e.StderrHas):
		return "wrong stderr"
	case e.Result != nil && !reflect.DeepEqual(value, e.Result):
		return "wrong result"
	case images != e.Images:
		return "wrong number of images"
	case e.WithinS > 0 && result.DurationMS > e.WithinS*1000:
		return "too long a run"
	}
	return ""
}
