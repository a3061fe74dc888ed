package pypi

import (
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

func (e Ecosystem) Diagnose(in *packages.Install, output packages.Output) packages.Diagnosis {
	d := packages.Diagnosis{
		OutsideIndex: output.Says("URL dependenc"),
		Conflict:     output.Says("unsatisfiable"),
		Reason:       reason(output),
	}
	wanted, _ := pins(in.Query)
	for _, pin := range wanted {
		d.UsersHash = d.UsersHash || output.Says(pin.Hashes...)
	}
	if output.Says("no usable wheels", "Wheels are required", "building from source is disabled",
		"no wheels with a matching", "has no wheels") {
		d.Cause = "a package has no wheel for this Python and system, and Sandpit runs no source builds; " +
			"choose a package or version that has one" + e.Suggest(in.Specs)
	}
	return d
}

// reason finds uv's own words, in each form that it has used.
func reason(output packages.Output) string {
	plain := strings.NewReplacer("╰─▶", "-", "├─▶", "-", "│", "")
	return plain.Replace(output.After("Because ", "× ", "error: "))
}
