//go:build slow

package python_test

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

var (
	//go:embed testdata/cells.txt
	notebook string
	//go:embed testdata/ipykernel_client.py
	kernelClient string

	duration = regexp.MustCompile(`[\d.e+]+ [nμµm]?s\b`)
	// IPython adds these to %time on a busy machine.
	overhead = regexp.MustCompile(`(?m)^(Compiler|Parser) +:.*\n`)
)

// shown is what a notebook shows of a cell.
type shown struct {
	Stdout, Error string
	Result        any
	Pictures      int
}

func TestCellsShowWhatTheyShowInIpykernel(t *testing.T) {
	t.Parallel()
	// The kernel needs Unix sockets, which some tiers give only with the network.
	runner := sandpittest.Runner(t, sandpit.Policy{Network: "host"})
	cells := strings.Split(notebook, "\n----\n")
	params, err := json.Marshal(cells)
	if err != nil {
		t.Fatal(err)
	}
	kernel, err := runner.Run(t.Context(), sandpit.Request{
		Language: "python", Code: kernelClient, Params: params, Dependencies: []string{"ipykernel"}, TimeoutMS: 240_000,
	})
	var wanted []shown
	if err != nil || json.Unmarshal(kernel.Result, &wanted) != nil || len(wanted) != len(cells) {
		t.Fatalf("ipykernel did not run the cells: %v: %+v", err, kernel)
	}

	session := runner.NewSession()
	defer session.Close()
	for i, code := range cells {
		result, err := session.Run(t.Context(), sandpit.Request{Language: "python", Code: code})
		if err != nil {
			t.Fatal(err)
		}
		got, want := shownIn(t, result), wanted[i]
		want.Stdout = duration.ReplaceAllString(overhead.ReplaceAllString(want.Stdout, ""), "TIME")
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nSandpit:   %#v\nipykernel: %#v\n%s", code, got, want, result.Stderr)
		}
	}
}

func shownIn(t *testing.T, result *sandpit.Result) shown {
	s := shown{Stdout: duration.ReplaceAllString(result.Stdout, "TIME")}
	s.Error, _, _ = strings.Cut(result.Error, ":")
	if strings.HasPrefix(result.Error, "the magic %") {
		s.Error = "UsageError"
	}
	if result.Result != nil {
		if err := json.Unmarshal(result.Result, &s.Result); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range result.Files {
		if strings.HasPrefix(file.MIMEType, "image/") {
			s.Pictures++
		}
	}
	return s
}
