package engine

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// dataPath finds sandbox.DataFolder where a path starts with it, and not in /mnt/database or /home/mnt/data.
var dataPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s'"` + "`" + `=(<>,;\[{])` + sandbox.DataFolder + `($|[^\pL\pN_.-])`)
})

// standInForDataFolder serves Options.WorkInData in a tier that cannot name its folders. It gives the code and its
// arguments relative paths, which a script that the program saves can use in a later sandbox too.
// That can change a result, so a note always says it.
func (r *Run) standInForDataFolder() {
	backend := r.prepared.runtime.Backend
	isMounted := func(mount sandbox.Mount) bool {
		return sandbox.Within(sandbox.DataFolder, mount.Source) || sandbox.Within(mount.Source, sandbox.DataFolder)
	}
	if !r.job.Options.WorkInData || backend.Traits().OwnRoot || slices.ContainsFunc(r.job.Policy.Mounts, isMounted) {
		return
	}
	changed := false
	relative := func(given string) string {
		// Where one character parts two paths, the first match takes it, so the second needs another pass.
		replaced := dataPath().ReplaceAllString(dataPath().ReplaceAllString(given, "$1.$2"), "$1.$2")
		changed = changed || replaced != given
		return replaced
	}
	program, args := *r.job.Program, slices.Clone(r.trial.Args)
	program.Code, program.Files = relative(program.Code), slices.Clone(program.Files)
	program.Files[0].Data = text.ViewBytes(program.Code)
	for i := range args {
		args[i] = relative(args[i])
	}
	if changed {
		r.job.Program, r.trial.Args = &program, args
		r.notes = append(r.notes, fmt.Sprintf(`isolation %s has no %s, so that path was replaced with "." throughout the code `+
			"and its arguments; it leads elsewhere once the program changes folder", backend.Name(), sandbox.DataFolder))
	}
}
