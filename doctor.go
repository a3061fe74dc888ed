package sandpit

import (
	"context"

	"github.com/sandpit/sandpit/internal/engine"
)

// Diagnosis says what isolation this host gives under a Runner's policy.
type Diagnosis struct {
	// Isolation is the tier that programs run in, or empty when none works. A
	// language may get another through Policy.LanguageIsolation, or a container
	// when the host lacks its toolchain.
	Isolation string          `json:"isolation"`
	Tiers     []TierDiagnosis `json:"tiers"`
}

// TierDiagnosis describes one isolation tier.
type TierDiagnosis struct {
	Name string `json:"name"`
	// Works says that the tier can be set up here and can enforce the policy.
	Works bool `json:"works"`
	// Error says why not, and names the fix.
	Error string `json:"error,omitempty"`
	// Gives and Lacks are short sentences. Each of Lacks ends with its fix, where one exists.
	Gives []string `json:"gives,omitempty"`
	Lacks []string `json:"lacks,omitempty"`
}

// Doctor tries each tier afresh. Later calls use what it finds.
func (r *Runner) Doctor(ctx context.Context) Diagnosis {
	inForce, reports := engine.Of(r).Doctor(ctx, engine.PolicyOf(r))
	d := Diagnosis{Isolation: inForce}
	for _, report := range reports {
		tier := TierDiagnosis{Name: report.Name, Works: report.Err == nil, Gives: report.Gives, Lacks: report.Lacks}
		if report.Err != nil {
			tier.Error = report.Err.Error()
		}
		d.Tiers = append(d.Tiers, tier)
	}
	return d
}
