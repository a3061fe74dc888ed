package engine

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// hostedFolders is what a run or a session has done about the folders of hosted interpreters.
// Copies take room and time, so a folder gets them only once a request has named it.
type hostedFolders struct {
	named map[string]bool
	// inputs are the names of the requests' files.
	inputs map[string]bool
}

// bareMkdir finds a call that may be for /tmp/outputs, and fails if its folder exists.
var bareMkdir = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:mkdir|makedirs|mkdirSync)\(\s*(?:["']/tmp/outputs/?["']|[\w.]+|parents=True)?\s*\)|` +
		`(?m)mkdir +"?(?:/tmp/outputs/?|\$\w+)"?(?:[\s;&]|$)`)
})

// readyHostedFolders makes the folders that the program names as it expects them. Its files are in the workspace.
func (r *Run) readyHostedFolders() (err error) {
	box, h := r.lease.box, &hostedFolders{}
	if r.session != nil {
		h = &r.session.hosted
	}
	if h.named == nil {
		h.named, h.inputs = map[string]bool{}, map[string]bool{}
	}
	added := r.job.inputNames()
	for _, name := range added {
		h.inputs[name] = true
	}
	for _, dir := range box.Dirs.Inputs {
		if h.named[dir] {
			err = cmp.Or(err, box.CopyInputs(dir, added))
		} else if h.named[dir] = (r.session != nil || added != nil) && r.names(dir); h.named[dir] {
			err = cmp.Or(err, box.CopyInputs(dir, slices.Collect(maps.Keys(h.inputs))))
		}
	}
	const dir = sandbox.TmpOutputs
	if code := r.job.Program.Code; !h.named[dir] && strings.Contains(code, dir) && slices.Contains(box.Dirs.Outputs, dir) {
		if h.named[dir] = true; bareMkdir().MatchString(code) {
			err = cmp.Or(err, box.RemoveEmptyFolder(dir))
		}
	}
	return err
}

// names says whether the request has the start of an input folder's path anywhere, since a program may join the rest.
func (r *Run) names(dir string) bool {
	start := strings.TrimSuffix(dir, "/uploads")
	inText := func(text string) bool { return strings.Contains(text, start) }
	inFile := func(file sandbox.File) bool { return bytes.Contains(file.Data, []byte(start)) }
	return inText(r.trial.Stdin.Text()) || bytes.Contains(r.job.Params, []byte(start)) ||
		slices.ContainsFunc(r.trial.Args, inText) || slices.ContainsFunc(r.job.Program.Files, inFile)
}
