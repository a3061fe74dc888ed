package sandpit

import (
	"context"

	"github.com/sandpit/sandpit/internal/tier"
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
	var d Diagnosis
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return d
	}
	defer leave()
	allowed, errs := tier.Candidates(r.policy.Isolation), map[string]error{}
	names := tier.Candidates(tier.Auto)
	if r.policy.Isolation == tier.None {
		names = append(names, tier.None)
	}
	for _, name := range names {
		report, err := r.tiers.Probe(ctx, name)
		t := TierDiagnosis{Name: name, Works: err == nil, Gives: report.Gives, Lacks: report.Lacks}
		if err != nil {
			t.Error = err.Error()
		}
		d.Tiers, errs[name] = append(d.Tiers, t), err
	}
	for _, name := range allowed {
		if err, probed := errs[name]; probed && err == nil {
			d.Isolation = name
			break
		} else if tier.Final(err) {
			break
		}
	}
	return d
}
