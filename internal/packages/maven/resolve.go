package maven

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed resolver/Resolve.java
var resolverSource []byte

// Lock gives the artifacts that Maven chooses, in the order of the class path.
func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	model, err := modelFor(in, specs)
	if err != nil {
		return "", err
	}
	tool, err := findTool(in)
	if err != nil {
		return "", err
	}
	defer tool.Release()
	spec := packages.StepSpec{Online: true, Shown: []string{tool.Dir}, Files: []sandbox.File{
		{Path: "Resolve.java", Data: resolverSource}, {Path: pomFile, Data: model.encode()},
	}}
	var printed string
	err = in.Step(spec, func(step *packages.Step) (err error) {
		printed, err = step.Run("", in.Tools["java"], "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Duser.home="+step.Dirs.Home, "-Djava.io.tmpdir="+step.Dirs.Tmp,
			"-cp", in.Backend.Path(tool.Dir)+"/*", "Resolve.java", gatewayAddress)
		return err
	})
	if err != nil {
		return "", err
	}
	var chosen []artifact
	for line := range strings.Lines(printed) {
		parts := strings.Split(strings.TrimSpace(line), " ")
		parts = append(parts, "", "", "")
		a := artifact{Name: parts[0], Version: parts[1], Extension: parts[2], Classifier: parts[3]}
		if !a.valid() {
			return "", packages.Failure("cannot install %s: it needs %.200q, which is no release in a repository",
				packages.Brief(in.Specs), a)
		}
		chosen = append(chosen, a)
	}
	return string(packages.Encode(chosen)), nil
}

// modelFor gives the request's POM with just the wanted dependencies: its own in their order, then the others.
func modelFor(in *packages.Install, specs []packages.Spec) (pom, error) {
	own := in.Settings.(*settings).project
	model := own.pom
	model.Dependencies = slices.DeleteFunc(slices.Clone(model.Dependencies), func(d dependency) bool {
		s, _ := d.spec()
		return !slices.ContainsFunc(specs, s.Same)
	})
	for i, s := range specs {
		version, err := in.PinnedVersion(s)
		if err != nil {
			return model, err
		} else if slices.ContainsFunc(own.specs, s.Same) {
			continue
		}
		// Maven would take the last without a word.
		if slices.ContainsFunc(specs[:i], func(other packages.Spec) bool {
			return other.Name == s.Name && slices.Equal(other.Extras, s.Extras) &&
				isRelease(other.Version) && isRelease(s.Version)
		}) {
			return model, packages.Failure("cannot install %s in two versions; name one", s.Name)
		}
		d, err := declare(in, s.Name, version, strings.Join(s.Extras, ""))
		if err != nil {
			return model, err
		}
		model.Dependencies = append(model.Dependencies, d)
	}
	if in.Pinned != nil {
		// Of two entries for one artifact, the last counts.
		model.Managed = slices.Clone(model.Managed)
		for _, name := range slices.Sorted(maps.Keys(in.Pinned.Packages)) {
			model.Managed = append(model.Managed, newDependency(name, in.Pinned.Packages[name]))
		}
	}
	return model, nil
}

// declare finds out what a POM must say and a spec need not: the version, and whether there is a jar.
func declare(in *packages.Install, name, version, classifier string) (d dependency, err error) {
	index, err := serverOf(in)
	if err == nil && version == "" {
		version, err = index.newest(in.Ctx, name)
	}
	d = newDependency(name, version)
	if d.Classifier = value(classifier); err != nil || isRange(version) {
		return d, err
	}
	published, err := index.model(in.Ctx, name, version)
	if errors.Is(err, gateway.ErrNotFound) {
		e := packages.Failure("the package index has no version %s of %s", version, name)
		if newest, err := index.newest(in.Ctx, name); err == nil {
			e.Message += "; its newest is " + newest
		}
		return d, e
	}
	if published.Packaging == "pom" && classifier == "" {
		d.Type = "pom"
	}
	return d, err
}

func (Ecosystem) Diagnose(_ *packages.Install, output packages.Output) packages.Diagnosis {
	if output.Says("Could not find or load main class Resolve.java", "jdk.compiler") {
		return packages.Diagnosis{Cause: "Maven packages need a JDK, of version 11 or later; run: sandpit install java"}
	}
	reason := strings.ReplaceAll(output.After("Resolve: "), " in sandpit ("+gatewayAddress+")", "")
	return packages.Diagnosis{Reason: reason, Conflict: output.Says("Could not resolve version conflict")}
}
