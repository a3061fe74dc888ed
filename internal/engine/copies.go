package engine

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit/sandpit/internal/engine/hint"
	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/engine/output/outdir"
	"github.com/sandpit/sandpit/internal/engine/patch"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// patchFile is the patch's name in the policy's OutDir.
const patchFile = "changes.patch"

// changes are what a run, and its session before it, did to the copy mounts.
type changes struct {
	// patch is nil where there is no copy, or nobody could ask for it.
	patch *patch.Patch
	// isNews says that the patch is to be saved and noted: it differs from the session's last or from an empty one,
	// or it takes the place of an earlier command's.
	isNews bool
	saved  outdir.Saved
	unkept error
}

// copyHistory is what a session's caller has been told of its copies.
type copyHistory struct {
	// box is the sandbox that the rest is about.
	box   *sandbox.Box
	stale bool
	// digest is that of the last patch, or zero if that was empty.
	digest [sha256.Size]byte
}

func (c changes) isEmpty() bool { return c.patch == nil || len(c.patch.Text) == 0 }

func (c changes) write(w io.Writer) error {
	if c.isEmpty() {
		return nil
	}
	_, err := w.Write(c.patch.Text)
	return err
}

// withPatch adds the patch, if there is one, to the files of a source.
func (c changes) withPatch(files output.Source) output.Source {
	return func(path string, limit int64, w io.Writer) error {
		if path == output.Diff && c.patch != nil {
			return c.write(w)
		}
		return files(path, limit, w)
	}
}

// findChanges makes the patch, and notes what else the caller should know of the copies.
func (r *Run) findChanges(outcome *Outcome) {
	// A command saves even an empty patch, since the next command applies whatever has that name.
	policy := r.job.Policy
	r.changes.isNews = r.job.Options.OneShot && policy.OutDir != "" && sandbox.Spec{Mounts: policy.Mounts}.HasCopies()
	if r.lease == nil || len(r.lease.box.Copies) == 0 || !r.state.hasBegun() {
		return
	}
	ctx, box, told := r.engine.life.ctx, r.lease.box, new(copyHistory)
	if r.session != nil {
		told = &r.session.copies
	}
	isFirst := told.box != box
	told.box, told.stale = box, told.stale && !isFirst
	printed := r.output.Stdout.Tail(evidenceSize) + r.output.Stderr.Tail(evidenceSize)
	for _, c := range box.Copies {
		if isFirst && c.Skipped.Count > 0 {
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("the copy of %s lacks %s that could not be read, such as %.80q",
				c.Source, countFiles(c.Skipped.Count), c.Skipped.First))
		}
		if !isFirst && !told.stale && c.IsStale(ctx) {
			told.stale = true
			outcome.Notes = append(outcome.Notes, fmt.Sprintf(
				`%s has changed on the host since this session copied it; pass session "new" for a fresh copy`, c.Source))
		}
		if advice := adviseOnCopy(c, printed); advice != "" {
			outcome.Notes = append(outcome.Notes, advice)
		}
	}
	if options := r.job.Options; options.KeepNothing && !options.OneShot && policy.OutDir == "" {
		return
	}
	r.changes.patch = patch.Make(ctx, box)
	var digest [sha256.Size]byte
	if !r.changes.isEmpty() {
		digest = sha256.Sum256(r.changes.patch.Text)
	}
	r.changes.isNews, told.digest = r.changes.isNews || digest != told.digest, digest
}

// noteChanges says that there is a patch, and where.
func (r *Run) noteChanges(outcome *Outcome) {
	c := r.changes
	if !c.isNews {
		return
	}
	var summary string
	switch {
	case c.isEmpty() && r.session == nil:
		summary = "there is no change to apply"
	case c.isEmpty():
		summary = "the copy no longer differs from the host's folder"
	case c.patch.Files == 0:
		summary = "no change to the copy could be put in the patch"
	default:
		summary = countFiles(c.patch.Files) + " changed in the copy, and none on the host"
	}
	var places []string
	if outcome.ID != "" && c.patch != nil && c.unkept == nil {
		places = append(places, "read the path "+output.Diff+" for the patch")
	}
	if c.saved.As != "" {
		places = append(places, "the patch is saved as "+c.saved.As)
	}
	if c.saved.Backup != "" {
		places = append(places, "the earlier one is now "+c.saved.Backup)
	}
	for _, err := range []error{c.unkept, c.saved.Err} {
		if err != nil {
			outcome.Retry = outcome.Retry || r.session == nil
			places = append(places, fmt.Sprintf("the patch could not be kept: %v", withoutPath(err)))
		}
	}
	if places == nil {
		places = []string{"--out DIR would save the patch"}
	}
	outcome.Notes = append(outcome.Notes, summary+"; "+strings.Join(places, "; "))
	if c.patch != nil {
		outcome.Notes = append(outcome.Notes, c.patch.Notes...)
	}
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", n)
}

// adviseOnCopy explains a complaint that a program would not have made in the host's folder.
func adviseOnCopy(c *sandbox.Copy, printed string) string {
	if c.Overlay && strings.Contains(strings.ToLower(printed), "cross-device link") {
		return "a folder that came with a copy mount cannot be renamed in one step; move it with mv, also in place of git mv"
	}
	if !strings.Contains(printed, "not a git repository") {
		return ""
	}
	switch info, err := os.Lstat(filepath.Join(c.Real, ".git")); {
	case err == nil && !info.IsDir():
		return fmt.Sprintf("%s is a git worktree or submodule, whose history lies outside the copy; "+
			"for git the operator can mount a clone, and %s works without it", c.Source, output.Diff)
	case err != nil && patch.RepositoryOf(c.Real) != "":
		return fmt.Sprintf("%s is only a part of its git repository; for git the operator can use --mount %s:copy, "+
			"and %s works without it", c.Source, patch.RepositoryOf(c.Real), output.Diff)
	}
	return ""
}

// explainMisplacedCopy is for a program that failed on a copy mount's host path, on a tier that has the copy elsewhere.
func (r *Run) explainMisplacedCopy(evidence hint.Evidence) string {
	if evidence.Tier.OwnRoot || !evidence.Tier.Confines {
		return ""
	}
	for i, c := range r.lease.box.Copies {
		for line := range strings.Lines(evidence.Failure + "\n" + evidence.Errors) {
			isDenial := strings.Contains(strings.ToLower(line), "permission denied")
			if isDenial && strings.Contains(line+r.job.Program.Code, c.Source) && !strings.Contains(line, c.Dir) {
				return fmt.Sprintf("%s; on the %s tier the copy of %s is at $%s",
					hint.Line(line), evidence.Tier.Name, c.Source, sandbox.CopyVariable(i))
			}
		}
	}
	return ""
}
