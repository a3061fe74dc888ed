package cargo

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

const lockFile = "Cargo.lock"

// A requestLock is the Cargo.lock of a request, or of an earlier call in its session. Only Cargo parses it.
type requestLock struct {
	text string
	// root is the package that the Cargo.toml beside it describes.
	root string
	// unread is what kept it from being read.
	unread error
}

func takeLock(p *packages.Project, need packages.Need) {
	if content, found, err := need.ReadLock(p.Path(lockFile)); found && !need.SkipLocks {
		own, _ := readManifest(need, p.Path(manifestFile)) // ReadManifests says what is wrong with it.
		p.Set(lockFile, []requestLock{{content, own.Package.Name, err}})
	}
}

func lockOf(p packages.Project) requestLock {
	if taken, ok := p.Value(lockFile).([]requestLock); ok {
		return taken[0]
	}
	return requestLock{}
}

// lockHeader matches the start of an entry as Cargo writes it. Only the project's own packages have no source.
var lockHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^name = "([\w-]+)"\nversion = "([^"\n]*)"(\nsource)?`)
})

// Plan lets a lock replace the versions that its session already has.
func (Ecosystem) Plan(plan *packages.Plan, specs []packages.Spec) error {
	locked := map[string][]string{}
	if text := lockOf(plan.Need.Project()).text; text != "" && len(plan.Need.SessionPackages()) > 0 {
		for _, match := range lockHeader().FindAllStringSubmatch(text, -1) {
			locked[match[1]] = append(locked[match[1]], match[2])
		}
	}
	if plan.Need.AgainstLock(Kind, func(name string) []string { return locked[name] }) != nil {
		return plan.AddAnew(specs)
	}
	return plan.Add(specs)
}

// forEnvironment gives the lock with Sandpit's own package in the place of the project's, so that Cargo holds that
// to the same versions. Otherwise it would only prefer them, and take another for one that the registry lacks.
func (l requestLock) forEnvironment() string {
	return lockHeader().ReplaceAllStringFunc(l.text, func(header string) string {
		if strings.HasPrefix(header, `name = "`+l.root+`"`) && !strings.HasSuffix(header, "source") {
			return `name = "` + rootName + "\"\nversion = \"" + rootVersion + `"`
		}
		return header
	})
}
