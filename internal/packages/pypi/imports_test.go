package pypi

import (
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
)

func TestTheDataFilesHoldValidNames(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range rows(importsData) {
		if _, ok := parseSpec(strings.Replace(row[1], "*", "x", 1)); seen[row[0]] || !ok && row[1] != "-" {
			t.Errorf("bad or repeated row %q", row)
		}
		seen[row[0]] = true
	}
	for _, row := range optionals() {
		for name := range strings.SplitSeq(row[0]+","+row[1], ",") {
			if s, ok := parseSpec(name); !ok || !strings.HasPrefix(name, s.Name) || len(row) < 3 {
				t.Errorf("bad row %q", row)
			}
		}
	}
}

func TestAModuleNamedAsAPackageGetsThePackagesName(t *testing.T) {
	specs, _ := packages.ParseSpecs(Ecosystem{}, []string{"PIL", "sklearn>=1", "jwt", "numpy", "pyyaml"})
	if got, want := (Ecosystem{}).Suggest(specs), "; the module PIL comes from the package pillow; the module sklearn comes from the package scikit-learn"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAnImportGetsTheProjectThatHoldsIt(t *testing.T) {
	for module, want := range map[string]string{
		"Stemmer": "pystemmer", "stemmer": "stemmer", "snowflake.snowpark.Session": "snowflake-snowpark-python",
		"google.cloud.pubsub_v1": "google-cloud-pubsub", "google.cloud.speech_v1p1beta1": "google-cloud-speech",
	} {
		if got := importedProjects([]string{module}, nil); len(got) != 1 || got[0].Name != want {
			t.Errorf("%s gave %v, want %s", module, got, want)
		}
	}
}
