package librechat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api"
)

// maxOutputFiles keeps one run from taking the quota that all of a LibreChat's users share.
const maxOutputFiles = 100

// outputs are the files that a run made or changed.
type outputs struct {
	files []file
	// excess are past maxOutputFiles, and failed could not be stored, the first of them for cause.
	excess, failed []string
	cause          error
}

// keepOutputs moves them to the upload store, since the result store gives up a run's files whenever it needs room.
func keepOutputs(ctx context.Context, call api.Call, result *sandpit.Result, inputs map[string]file) (made outputs) {
	wanted := slices.DeleteFunc(slices.Clone(result.Files), func(info sandpit.FileInfo) bool {
		return inputs[info.Path].readOnly || strings.Contains("/"+info.Path, "/__pycache__/")
	})
	// A chart matters more than the contents of an archive that was unpacked beside it.
	slices.SortStableFunc(wanted, func(a, b sandpit.FileInfo) int {
		return cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/"))
	})
	for i, info := range wanted {
		if i >= maxOutputFiles {
			made.excess = append(made.excess, info.Path)
		} else if f, err := keepOutput(ctx, call, result.ID, info.Path); err != nil {
			made.failed, made.cause = append(made.failed, info.Path), cmp.Or(made.cause, err)
		} else {
			made.files = append(made.files, f)
		}
	}
	return made
}

func keepOutput(ctx context.Context, call api.Call, runID, name string) (file, error) {
	content, info, err := call.Runner.ReadFile(ctx, runID, name)
	if err != nil {
		return file{}, err
	}
	defer content.Close()
	return storeFile(call, name, content, info.Size)
}

func (o outputs) notes() (notes []string) {
	some := func(names []string) string { return strings.Join(names[:min(len(names), 5)], ", ") }
	if len(o.failed) > 0 {
		notes = append(notes, fmt.Sprintf("%d of the files could not be kept (%s): %v", len(o.failed), some(o.failed), o.cause))
	}
	if len(o.excess) > 0 {
		notes = append(notes, fmt.Sprintf("a run keeps %d files, so %d were left out (%s); put them in one archive",
			maxOutputFiles, len(o.excess), some(o.excess)))
	}
	return notes
}
