package judge

import (
	"context"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/sandbox"
)

func (j *judge) runWithChecker(ctx context.Context, slot *engine.Slot, c Case) (*judged, error) {
	output := j.solution.NewBuffer()
	defer output.Release()
	r, err := j.try(ctx, slot, c, engine.Trial{Stdin: c.Stdin, Args: c.Args, Stdout: output}, nil)
	if err != nil || r.verdict != Accepted {
		return r, err
	}
	return r, j.check(ctx, r, c, output)
}

// check has the checker judge an output.
func (j *judge) check(ctx context.Context, r *judged, c Case, output *spool.Buffer) error {
	ruleOn := func(output sandbox.Content) (ruling, error) {
		return j.checker.run(ctx, c, engine.Trial{Files: map[string]sandbox.Content{outputFile: output}}, nil)
	}
	content, err := contentOf(output)
	if err != nil {
		return err
	}
	ruled, err := ruleOn(content)
	if err != nil {
		return err
	}
	// A checker that gets through another output was tripped by the solution's. The expected one is the fairest.
	other, hasExpected := sandbox.TextContent("1\n"), c.Expected != nil && c.Expected.Size() > 0
	if hasExpected {
		other = *c.Expected
	}
	// A checker has no stdin, so Python's EOFError is its own mistake.
	isPlainlyTripped := !hasExpected && badInput().MatchString(ruled.crash) && !strings.HasPrefix(ruled.crash, "EOFError")
	if ruled.crash != "" && !isPlainlyTripped {
		control, err := ruleOn(other)
		if err != nil {
			return err
		}
		if control.verdict == CheckerError || control.crash != "" {
			ruled.verdict = CheckerError
		}
	}
	ruled.applyTo(r)
	return nil
}
