package pypi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// maxRounds bounds a search through ever older releases that all have to be built.
const maxRounds = 20

// A resolver chooses versions, and builds the releases that have no wheel to learn what they need.
type resolver struct {
	in    *packages.Install
	index *server
	pins  map[string]versionPin
	// building are the releases whose build requirements are being resolved, the outermost first.
	building []string
	// built and failed are by releaseID.
	built  map[string]builtWheel
	failed map[string]error
	// wheelsOnly are the projects for which prefer-binary has found an older wheel.
	wheelsOnly []string
}

func newResolver(in *packages.Install, building []string) (*resolver, error) {
	pins, err := pins(in.Query)
	if err != nil {
		return nil, err
	}
	index, err := indexOf(in)
	return &resolver{
		in: in, index: index, pins: pins, building: building, built: map[string]builtWheel{}, failed: map[string]error{},
	}, err
}

func indexOf(in *packages.Install) (*server, error) {
	opened, err := in.Gateway.Server(Kind.Name)
	index, _ := opened.(*server)
	return index, err
}

// resolve asks uv again after each round of builds, until it has chosen knowing what every chosen release needs.
// A build's failure counts only then, as what another release needs may rule that one out.
func (r *resolver) resolve(specs []packages.Spec) (string, error) {
	for range maxRounds {
		lock, sources, err := r.compile(specs, r.wheelsOnly)
		if err != nil {
			return "", err
		}
		settled := true
		for _, release := range sources {
			id := releaseID(release.project, release.version)
			if _, ok := r.built[id]; ok || r.failed[id] != nil {
				continue
			}
			settled = false
			if settingsOf(r.in.Query).rules.PreferBinary && r.olderWheel(specs, release.project) != "" {
				r.wheelsOnly = append(r.wheelsOnly, release.project)
			} else if wheel, err := r.build(release); err == nil {
				r.built[id] = wheel
			} else if r.failed[id] = r.in.Explain(err); !packages.IsFinal(r.failed[id]) {
				return "", r.explain(specs, release, r.failed[id])
			}
		}
		if !settled {
			continue
		}
		for _, release := range sources {
			if err := r.failed[releaseID(release.project, release.version)]; err != nil {
				return "", r.explain(specs, release, err)
			}
		}
		return lock, nil
	}
	return "", packages.Failure("cannot install %s: no versions fit together after %d rounds of source builds; "+
		"pin the packages that have no wheel", packages.Brief(r.in.Specs), maxRounds)
}

// olderWheel gives the version that a project would have if it had to be a wheel, or "".
func (r *resolver) olderWheel(specs []packages.Spec, project string) string {
	lock, _, _ := r.compile(specs, append(slices.Clip(r.wheelsOnly), project))
	for line := range strings.Lines(lock) {
		if name, version := lockedRelease(line); name == project {
			return version
		}
	}
	return ""
}

// compile has uv choose versions, and list the hashes that the index gives for them. sources are those with no wheel.
func (r *resolver) compile(specs []packages.Spec, wheelsOnly []string) (lock string, sources []sourceRelease, err error) {
	files, args, err := compileCommand(r.in.Query, specs)
	if err != nil {
		return "", nil, err
	}
	noBuild := settingsOf(r.in.Query).rules.whyNoBuild
	offered := &standIns{pins: r.pins, metadata: map[string]string{}}
	offered.offers = func(project string) bool { return noBuild(project) == "" && !slices.Contains(wheelsOnly, project) }
	for id, wheel := range r.built {
		offered.metadata[id] = wheel.Metadata
	}
	r.index.standIns.Store(offered)
	err = uvStep(r.in, packages.StepSpec{Files: files, Online: true}, func(_ *packages.Step, pip uvPip) error {
		lock, err = pip(append(args, "--index-url", "http://"+gatewayHost+"/"+standInFolder+"/")...)
		return err
	})
	if err != nil {
		return "", nil, err
	}
	lock = strings.ReplaceAll(strings.ReplaceAll(lock, "\r", ""), "\\\n", "")
	return lock, offered.chosen(lock), nil
}

// compileCommand gives the files and the arguments of "uv pip compile".
func compileCommand(q packages.Query, specs []packages.Spec) (files []sandbox.File, args []string, err error) {
	rules, err := rules(q)
	if err != nil {
		return nil, nil, err
	}
	list := func(name string, specs []packages.Spec) (file sandbox.File) {
		file.Path = name
		for _, s := range specs {
			file.Data = fmt.Appendln(file.Data, s)
		}
		return file
	}
	files = []sandbox.File{list("wanted.txt", specs)}
	args = []string{"compile", "wanted.txt", "--generate-hashes", "--no-header", "--no-annotate", "--quiet"}
	options := map[string]string{roleConstraint: "--constraint", roleOverride: "--override", roleExclusion: "--excludes"}
	byRole := map[string][]packages.Spec{}
	for _, r := range rules {
		byRole[r.role] = append(byRole[r.role], r.Spec)
	}
	for _, role := range slices.Sorted(maps.Keys(byRole)) {
		files, args = append(files, list(role+".txt", byRole[role])), append(args, options[role], role+".txt")
	}
	choice := settingsOf(q).rules
	for option, value := range map[string]string{"--resolution": choice.Resolution, "--prerelease": choice.Prerelease} {
		if value != "" {
			args = append(args, option, value)
		}
	}
	return files, args, nil
}
