package judge

import (
	"context"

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
	switch {
	case ruled.crash == "":
	case c.Expected != nil && c.Expected.Size() > 0:
		// A checker that gets through the expected output was tripped by the solution's.
		control, err := ruleOn(*c.Expected)
		if err != nil {
			return err
		}
		if control.verdict == CheckerError || control.crash != "" {
			ruled.verdict = CheckerError
		}
	case !badInput().MatchString(ruled.crash):
		ruled.verdict = CheckerError
	}
	ruled.applyTo(r)
	return nil
}
