package sandpit

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/egress"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// engineConfig translates a complete policy.
func (p *Policy) engineConfig(table *toolchain.Table) engine.Config {
	config := engine.Config{
		Table: table, Concurrency: p.Concurrency,
		CacheDir: p.CacheDir, CacheSize: p.CacheSize, DataDir: p.DataDir,
		GuestBinary: p.GuestBinary, ContainerRuntime: p.ContainerRuntime,
		BuildTimeout: p.BuildTimeout, InstallTimeout: p.InstallTimeout,
		NoInstall: p.NoInstall, AllowPackages: p.AllowPackages, ImportHosts: p.ImportHosts,
		NoRunInstall: p.NoRunInstall, PackagesAsOf: p.PackagesAsOf,
		Policy: engine.Policy{
			Isolation: p.Isolation, LanguageIsolation: p.LanguageIsolation, Images: p.Images, Languages: p.Languages,
			HostNetwork: p.Network == networkHost, Egress: egress.Rules{Public: p.Network == networkPublic, Allow: p.AllowHosts},
			Hidden: p.hidden(), Env: p.environment(), HostPackages: p.HostPackages, OutDir: p.OutDir,
			Services:   p.serviceConfigs(),
			Limits:     sandbox.Limits{Memory: p.Memory, Disk: p.Disk, Processes: p.Processes, CPUs: p.CPUs},
			MaxTimeout: p.MaxTimeout, MaxSessions: p.MaxSessions, SessionIdle: p.SessionIdle,
		},
	}
	for _, mount := range p.Mounts {
		shown := sandbox.Mount{Source: mount.Path, Writable: mount.Writable, Copy: mount.Copy, Kind: sandbox.Operator}
		config.Policy.Mounts = append(config.Policy.Mounts, shown)
		if mount.Writable {
			config.Writable = append(config.Writable, mount.Path)
		}
	}
	if p.OutDir != "" {
		config.Writable = append(config.Writable, p.OutDir)
	}
	return config
}

// environment is the NAME=VALUE entries that the operator passes to programs.
func (p *Policy) environment() (env []string) {
	for _, entry := range p.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok {
			env = append(env, entry+"="+value)
		}
	}
	return env
}

// hidden is what no mount may reveal.
func (p *Policy) hidden() []string {
	paths := append([]string{p.CacheDir, p.DataDir}, p.Hidden...)
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "sandpit"))
	}
	if self, err := os.Executable(); err == nil {
		paths = append(paths, self)
	}
	if p.GuestBinary != "" {
		paths = append(paths, p.GuestBinary)
	}
	return append(paths, sandbox.CarriedGuests()...)
}
