package pypi

import (
	"errors"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// buildFailure words the end of a failed build's output.
func buildFailure(log string) *packages.Error {
	e := packages.Failure("its source build failed")
	e.Output = log
	if missing := packages.MissingFromSystem(log); missing != "" {
		e.Message += ": " + missing
	} else if strings.Contains(log, "No space left on device") {
		e.Message, e.Retry = e.Message+" for want of disk space", true
	} else if packages.NewOutput(log).Says("name resolution", "Network is unreachable", "Name or service not known") {
		e.Message += ": it tried to download something, and builds have no network"
	}
	return e
}

// explain words why a release could not be built, and names an older one that needs no build.
func (r *resolver) explain(specs []packages.Spec, release sourceRelease, err error) error {
	if err = notBuilt(r.in, release, err); !packages.IsFinal(err) || len(r.building) > 0 {
		return err
	}
	return reword(err, func(message string) string {
		if older := r.olderWheel(specs, release.project); older != "" {
			return message + "; " + release.project + "==" + older + " has a wheel, and can be named in dependencies"
		}
		return message + Ecosystem{}.Suggest(r.in.Specs)
	})
}

func notBuilt(in *packages.Install, release sourceRelease, err error) error {
	start := "cannot install " + packages.Brief(in.Specs) + ": "
	return reword(err, func(message string) string {
		return start + release.String() + " has no wheel for this Python and system, and " + strings.TrimPrefix(message, start)
	})
}

// reword changes a copy of an install's error, which other calls may share, and leaves any other error as it is.
func reword(err error, change func(message string) string) error {
	e, ok := errors.AsType[*packages.Error](err)
	if !ok {
		return err
	}
	return &packages.Error{Message: change(e.Message), Output: e.Output, Retry: e.Retry}
}
