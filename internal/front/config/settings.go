package config

import (
	"strings"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
)

// A setting is one part of the policy. Its name is the flag, the file's key
// and, in capitals after SANDPIT_, the variable. Names are a stored format:
// add to them, and never rename or remove one.
type setting struct {
	name string
	// value is what help calls the argument. A setting without one is a switch.
	value string
	usage string
	shape shape
	// keyed says that items are KEY=VALUE, which the file may give as a table.
	keyed   bool
	choices []string
	// apply takes all that one source says. Relative paths start at dir.
	apply func(p *sandpit.Policy, values []string, dir string) error
}

type shape int

const (
	single shape = iota
	// words is a list whose items hold no comma, so that one flag can carry several.
	words
	// phrases is a list of paths or free text: one item a flag.
	phrases
)

func (s *setting) variable() string {
	return "SANDPIT_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

type policy = sandpit.Policy

func settings() []setting {
	return []setting{
		{name: "isolation", value: "TIER", shape: words, keyed: true, choices: tiers.Settings(), apply: setIsolation,
			usage: "auto, namespaces, landlock, container or none; LANG=TIER for one language (default auto)"},
		{name: "network", value: "MODE", choices: networks(), usage: "none, public or host (default none)",
			apply: one(parseNetwork, func(p *policy) *string { return &p.Network })},
		{name: "allow-host", value: "HOST[:PORT]", shape: words, usage: "let programs reach this host; *.example.com works",
			apply: list(verbatim, func(p *policy) *[]string { return &p.AllowHosts })},
		{name: "mount", value: "PATH[:MODE]", shape: phrases,
			usage: "show a host folder at the same path: read-only, writable (:rw), or as a copy to change (:copy)",
			apply: list(parseMount, func(p *policy) *[]sandpit.Mount { return &p.Mounts })},
		{name: "env", value: "NAME[=VALUE]", shape: phrases, keyed: true, usage: "pass a variable to programs",
			apply: list(parseVariable, func(p *policy) *[]string { return &p.Env })},

		{name: "memory", value: "SIZE", usage: "memory of one run (default 1GiB)",
			apply: one(parseSize, func(p *policy) *int64 { return &p.Memory })},
		{name: "processes", value: "N", usage: "processes and threads of one run (default 256)",
			apply: one(parseCount, func(p *policy) *int { return &p.Processes })},
		{name: "disk", value: "SIZE", usage: "disk space of one run (default 512MiB, or 2GiB with a :copy mount)",
			apply: one(parseSize, func(p *policy) *int64 { return &p.Disk })},
		{name: "cpus", value: "N", usage: "cores of one run, such as 0.5 (default all)",
			apply: one(parseCores, func(p *policy) *float64 { return &p.CPUs })},
		{name: "timeout", value: "DURATION", usage: "run time of a request that names none (default 30s)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.Timeout })},
		{name: "max-timeout", value: "DURATION", usage: "the most run time that a request may ask for (default 10m)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.MaxTimeout })},
		{name: "build-timeout", value: "DURATION", usage: "time for a compiler (default 2m)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.BuildTimeout })},
		{name: "install-timeout", value: "DURATION", usage: "time for a package install (default 5m)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.InstallTimeout })},

		{name: "languages", value: "LIST", shape: words, usage: "offer only these languages (default all)", apply: setLanguages},
		{name: "no-install", usage: "forbid new package installs; cached packages still serve",
			apply: one(parseSwitch, func(p *policy) *bool { return &p.NoInstall })},
		{name: "no-run-install", usage: "running programs cannot reach the package indexes; " +
			"declared and inferred packages still install",
			apply: one(parseSwitch, func(p *policy) *bool { return &p.NoRunInstall })},
		{name: "packages-as-of", value: "DATE", usage: "install only versions published by this date (in UTC) or time",
			apply: one(parseDate, func(p *policy) *time.Time { return &p.PackagesAsOf })},
		{name: "allow-package", value: "NAME", shape: words, usage: "allow only these packages (default any)",
			apply: list(verbatim, func(p *policy) *[]string { return &p.AllowPackages })},
		{name: "host-packages", usage: "also show the packages installed beside the host's Python and Node",
			apply: one(parseSwitch, func(p *policy) *bool { return &p.HostPackages })},
		{name: "import-host", value: "HOST[:PORT]", shape: words, usage: "a further host for Deno's URL imports",
			apply: list(verbatim, func(p *policy) *[]string { return &p.ImportHosts })},

		{name: "image", value: "LANG=REF", shape: words, keyed: true, apply: setImages,
			usage: "a language's image for container isolation"},
		{name: "container-runtime", value: "NAME", usage: "OCI runtime for containers, such as runsc",
			apply: one(verbatim, func(p *policy) *string { return &p.ContainerRuntime })},
		{name: "guest-binary", value: "PATH", usage: "Linux sandpit binary that serves each sandbox",
			apply: one(parsePath, func(p *policy) *string { return &p.GuestBinary })},

		{name: "concurrency", value: "N", usage: "runs at once (default from the cores, at least 8)",
			apply: one(parseCount, func(p *policy) *int { return &p.Concurrency })},
		{name: "max-sessions", value: "N", usage: "sessions of one caller (default 16)",
			apply: one(parseCount, func(p *policy) *int { return &p.MaxSessions })},
		{name: "session-idle", value: "DURATION", usage: "end a session after this long without a call (default 30m)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.SessionIdle })},
		{name: "upload-quota", value: "SIZE", usage: "size of one caller's uploads to sandpit serve (default 4GiB)",
			apply: one(parseSize, func(p *policy) *int64 { return &p.UploadQuota })},
		{name: "max-uploads", value: "N", usage: "number of one caller's uploads (default 2048)",
			apply: one(parseCount, func(p *policy) *int { return &p.MaxUploads })},
		{name: "upload-lifetime", value: "DURATION", usage: "how long an upload stays (default 1h)",
			apply: one(parseDuration, func(p *policy) *time.Duration { return &p.UploadLifetime })},

		{name: "cache-dir", value: "DIR", usage: "folder for packages and builds (default in the user's cache folder)",
			apply: one(parsePath, func(p *policy) *string { return &p.CacheDir })},
		{name: "cache-size", value: "SIZE", usage: "size of the cache (default 10GiB)",
			apply: one(parseSize, func(p *policy) *int64 { return &p.CacheSize })},
		{name: "data-dir", value: "DIR", usage: "folder for the toolchains of \"sandpit install\"",
			apply: one(parsePath, func(p *policy) *string { return &p.DataDir })},
		{name: "out", value: "DIR", usage: "save the files that programs make in this folder",
			apply: one(parsePath, func(p *policy) *string { return &p.OutDir })},
		{name: "audit-log", value: "FILE", usage: "append a line of JSON for each call to this file",
			apply: one(parsePath, func(p *policy) *string { return &p.AuditLog })},
		{name: "hide", value: "PATH", shape: phrases, usage: "a host path that no mount may reveal",
			apply: list(parsePath, func(p *policy) *[]string { return &p.Hidden })},
	}
}

// one sets a field to the last value given.
func one[T any](parse func(value, dir string) (T, error), field func(*policy) *T) func(*policy, []string, string) error {
	return func(p *policy, values []string, dir string) (err error) {
		*field(p), err = parse(values[len(values)-1], dir)
		return err
	}
}

// list replaces a whole list. An empty one stays distinct from none, since an
// empty allow-list allows nothing.
func list[T any](parse func(value, dir string) (T, error), field func(*policy) *[]T) func(*policy, []string, string) error {
	return func(p *policy, values []string, dir string) error {
		items := make([]T, len(values))
		for i, value := range values {
			var err error
			if items[i], err = parse(value, dir); err != nil {
				return err
			}
		}
		*field(p) = items
		return nil
	}
}
