package sandpit

import "time"

// Policy is what the operator allows. Its zero value is the default: the best
// sandbox that the host has, no network, no host files and the default limits.
type Policy struct {
	// Isolation is "auto", "namespaces", "landlock", "container" or "none".
	// "prefer-container" is "auto" with containers tried first.
	Isolation string
	// LanguageIsolation overrides Isolation for single languages.
	LanguageIsolation map[string]string
	// Network is "none", "public" or "host".
	Network string
	// AllowHosts are HOST[:PORT] patterns that programs may reach through the proxy.
	AllowHosts []string
	// Services are HTTP APIs that programs may call, by name.
	Services map[string]Service
	Mounts   []Mount
	// Env holds NAME=VALUE, or NAME to pass on this process's value.
	Env []string

	// Memory (1 GiB) and Disk (512 MiB, or 2 GiB with a Copy mount) are in bytes. They, Processes (256) and
	// CPUs (all) bound the whole process tree of one run.
	Memory, Disk int64
	Processes    int
	CPUs         float64
	// Timeout (30 s) is the run time of a request that names none, and
	// MaxTimeout (10 min) the most that one may ask for.
	Timeout, MaxTimeout time.Duration
	// BuildTimeout (2 min) and InstallTimeout (5 min) are apart from the run time.
	BuildTimeout, InstallTimeout time.Duration

	// Languages narrows the languages on offer. Empty means all.
	Languages []string
	// LanguageTable is TOML in the language table's format, whose rows add to or override the built-in ones.
	LanguageTable string
	// NoInstall forbids new package installs. Cached packages still serve.
	NoInstall bool
	// NoRunInstall keeps running programs from the package indexes. Declared and inferred packages still install.
	NoRunInstall bool
	// PackagesAsOf, when set, admits only the versions that were published by then. An index that gives no dates is an error.
	PackagesAsOf time.Time
	// AllowPackages, when not nil, lists the only packages that a request may name or import.
	AllowPackages []string
	// HostPackages shows Python and Node programs the packages installed beside the host's interpreter too.
	HostPackages bool
	// ImportHosts are hosts that Deno's URL imports may come from, besides those that Deno trusts.
	ImportHosts []string

	// Images maps a language to its image for container isolation.
	Images map[string]string
	// ContainerRuntime names an OCI runtime, such as gVisor's runsc.
	ContainerRuntime string
	// GuestBinary is a Linux sandpit binary to use as each sandbox's first
	// process. Containers need one when this program is not a static Linux binary.
	GuestBinary string

	// Concurrency is how many programs run at once (from the cores, at least 8).
	Concurrency int
	// MaxSessions (16) is for each caller. A session ends after SessionIdle (30 min) without a call.
	MaxSessions int
	SessionIdle time.Duration
	// UploadQuota (4 GiB) and MaxUploads (2,048) bound the uploads that "sandpit serve" holds for each caller.
	// One expires after UploadLifetime (1 h).
	UploadQuota    int64
	MaxUploads     int
	UploadLifetime time.Duration

	// CacheDir holds packages and builds, up to CacheSize bytes (10 GiB).
	CacheDir  string
	CacheSize int64
	// DataDir holds the toolchains that "sandpit install" gets.
	DataDir string
	// OutDir, when set, receives the files that programs make. A run that would
	// overwrite one there gets a folder of its own inside it.
	OutDir string
	// AuditLog, when set, is a file that gets a line of JSON for each call. While it cannot be written, calls are refused.
	AuditLog string
	// Hidden are host paths that no mount may reveal, such as a token file.
	// Sandpit's config folder, cache, data and binary are always hidden.
	Hidden []string

	// Callers are whole policies by name, for Runner.Apply. A caller's Concurrency is its share of the slots, and
	// its Hidden adds to this one's. New takes from them only the folders that programs can fill, and trusts no tool there.
	Callers map[string]Policy
}

// Mount shows a host folder to programs, at the same path.
type Mount struct {
	Path     string
	Writable bool
	// Copy lets programs change the folder while the host's files stay as they are. Each run or session has
	// its own copy, at $SANDPIT_COPY, and ReadFile gives its changes as ":diff". It excludes Writable.
	Copy bool
}
