package npm

import (
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
)

// noGit is the name that npm is given for git. No such program exists.
const noGit = "sandpit-refuses-git"

// npmStep runs do in a step whose npm runs no git, and no scripts unless it is offline.
func npmStep(in *packages.Install, spec packages.StepSpec, do func(step *packages.Step, npm string) error) error {
	tool := in.Tools["npm"]
	if tool == "" {
		return packages.HostFailure("cannot install %s: this Node has no npm beside it; install npm", packages.Brief(in.Specs))
	}
	if settingsOf(in.Query).legacyPeers {
		spec.Env = append(spec.Env, "npm_config_legacy_peer_deps=true")
	}
	for _, setting := range []string{
		"registry=" + Address, "replace_registry_host=npmjs", "omit_lockfile_registry_resolved=false", "lockfile_version=3",
		"ignore_scripts=" + strconv.FormatBool(spec.Online), "git=" + noGit, "allow_git=none",
		"fetch_retries=1", "fetch_retry_mintimeout=500",
		"audit=false", "fund=false", "update_notifier=false", "logs_max=0", "loglevel=error", "noproxy=",
	} {
		spec.Env = append(spec.Env, "npm_config_"+setting)
	}
	return in.Step(spec, func(step *packages.Step) error { return do(step, tool) })
}

func (Ecosystem) Diagnose(_ *packages.Install, output packages.Output) packages.Diagnosis {
	reason := output.After("npm error notarget ", "npm ERR! notarget ", "error: ", "npm error ", "npm ERR! ")
	// Each line begins with a mark, and then with the error's code.
	reason = strings.NewReplacer("npm error", "", "npm ERR!", "").Replace(strings.TrimPrefix(reason, "code "))
	reason, _, _ = strings.Cut(reason, " notarget ")
	return packages.Diagnosis{
		OutsideIndex: output.Says(noGit, "EALLOWGIT", "EALLOWREMOTE", "EUNSUPPORTEDPROTOCOL"),
		Conflict:     output.Says("ERESOLVE"),
		Reason:       reason,
	}
}
