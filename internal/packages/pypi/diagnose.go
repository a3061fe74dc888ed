package pypi

import (
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

func (e Ecosystem) Diagnose(in *packages.Install, output packages.Output) packages.Diagnosis {
	d := packages.Diagnosis{
		OutsideIndex: output.Says("URL dependenc"),
		Conflict:     output.Says("unsatisfiable"),
		Reason:       reason(output),
	}
	if project, _, named := strings.Cut(output.After("Package `"), "`"); named && d.OutsideIndex {
		d.Unreachable = project + " would come from outside the indexes, but " + packages.OnlyIndexes
	}
	wanted, _ := pins(in.Query)
	for _, pin := range wanted {
		d.UsersHash = d.UsersHash || output.Says(pin.Hashes...)
	}
	if lock := lockedBy(in.Query); lock != "" && d.Conflict && in.Pinned == nil {
		d.Reason = "under the versions in " + lock + ", " + d.Reason
	}
	if output.Says("no usable wheels", "Wheels are required", "building from source is disabled",
		"no wheels with a matching", "has no wheels") {
		d.Cause = "a package has no wheel for this Python and system, and " + whyNotBuilt(in.Query, output) +
			"; choose a package or version that has one" + e.Suggest(in.Specs)
	}
	return d
}

// lockedBy names the lock file that is among a query's constraints, if one is.
func lockedBy(q packages.Query) string {
	for _, line := range settingsOf(q).rules.Requirements {
		if slices.ContainsFunc(lockFormats, func(format lockFormat) bool { return format.name == path.Base(line.Place) }) {
			return line.Place
		}
	}
	return ""
}

func whyNotBuilt(q packages.Query, output packages.Output) string {
	for _, word := range strings.FieldsFunc(output.Text, func(r rune) bool { return strings.ContainsRune(" \n`=<>[", r) }) {
		if setting := settingsOf(q).rules.whyNoBuild(word); setting != "" {
			return setting + " forbids building it"
		}
	}
	return "no source archive to build one from"
}

// reason finds uv's own words, in each form that it has used.
func reason(output packages.Output) string {
	plain := strings.NewReplacer("╰─▶", "-", "├─▶", "-", "│", "")
	return plain.Replace(output.After("Because ", "× ", "error: "))
}
