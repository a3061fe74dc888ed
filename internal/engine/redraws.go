package engine

import (
	"fmt"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/output/redraw"
	"github.com/sandpit/sandpit/internal/engine/output/spool"
)

// collapse returns what the reply shows of the stream at path: raw, or a copy that has the last state
// of each redrawn line. The copy lasts until the run's cleanups.
func (r *Run) collapse(outcome *Outcome, path string, raw *spool.Buffer) *spool.Buffer {
	options, chars := &r.job.Options, r.job.MaxOutput
	mayBeCut := chars > 0 && int64(chars) < raw.Reader().Size()
	if options.Compat || !options.CollapseRedraws && !mayBeCut || !redraw.Found(raw.Reader()) {
		return raw
	}
	if !options.CollapseRedraws {
		// A program that reads the reply takes it for exact unless it is told otherwise.
		if _, cut := raw.Text(chars); !cut {
			return raw
		}
		outcome.Truncated = true
	}
	collapsed := r.engine.spool.NewBuffer(MaxOutputBytes)
	r.cleanups.add(collapsed.Release)
	if !redraw.Collapse(collapsed, raw.Reader()) || collapsed.Fault() != nil || raw.Fault() != nil {
		return raw
	}
	_, dropped := raw.Size()
	outcome.Truncated = outcome.Truncated || dropped > 0
	r.collapsed = append(r.collapsed, path)
	return collapsed
}

const redrawsNote = "lines that were redrawn in "

func isAboutRedraws(note string) bool { return strings.HasPrefix(note, redrawsNote) }

// noteRedraws says what collapse left out, and where it is.
func (r *Run) noteRedraws(outcome *Outcome) {
	if r.collapsed == nil {
		return
	}
	paths := strings.Join(r.collapsed, " and ")
	note := redrawsNote + strings.ReplaceAll(paths, ":", "") + " are shown in their last state"
	if outcome.ID != "" && outcome.Status != StatusRunning {
		note += fmt.Sprintf("; read_file with the id %s gives %s as printed", outcome.ID, paths)
	}
	outcome.Notes = append(outcome.Notes, note)
}
