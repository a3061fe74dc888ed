package sandpit

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/egress"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// engineConfig translates a complete policy.
func (p *Policy) engineConfig(table *toolchain.Table, callers map[string]Policy) engine.Config {
	config := engine.Config{
		Policy: p.enginePolicy(), Table: table, Concurrency: p.Concurrency,
		CacheDir: p.CacheDir, CacheSize: p.CacheSize, DataDir: p.DataDir,
		GuestBinary: p.GuestBinary, ContainerRuntime: p.ContainerRuntime, AuditLog: p.AuditLog,
	}
	for _, name := range slices.Sorted(maps.Keys(callers)) {
		caller := callers[name]
		config.OtherMounts = append(config.OtherMounts, caller.mounts()...)
		config.OtherOutDirs = append(config.OtherOutDirs, caller.OutDir)
	}
	return config
}

// enginePolicy translates the part of a complete policy that each caller may have its own of.
func (p *Policy) enginePolicy() engine.Policy {
	return engine.Policy{
		Isolation: p.Isolation, LanguageIsolation: p.LanguageIsolation, Images: p.Images, Languages: p.Languages,
		HostNetwork: p.Network == networkHost, Egress: egress.Rules{Public: p.Network == networkPublic, Allow: p.AllowHosts},
		Mounts: p.mounts(), Hidden: p.hidden(), Env: p.environment(), HostPackages: p.HostPackages, OutDir: p.OutDir,
		Packages:  engine.PackageRules{Allow: p.AllowPackages, ImportHosts: p.ImportHosts, AsOf: p.PackagesAsOf},
		NoInstall: p.NoInstall, NoRunInstall: p.NoRunInstall, BuildTimeout: p.BuildTimeout, InstallTimeout: p.InstallTimeout,
		Limits:     sandbox.Limits{Memory: p.Memory, Disk: p.Disk, Processes: p.Processes, CPUs: p.CPUs},
		MaxTimeout: p.MaxTimeout, MaxSessions: p.MaxSessions, SessionIdle: p.SessionIdle, Share: p.Concurrency,
		Services: p.serviceConfigs(),
	}
}

func (p *Policy) mounts() (mounts []sandbox.Mount) {
	for _, mount := range p.Mounts {
		shown := sandbox.Mount{Source: mount.Path, Writable: mount.Writable, Copy: mount.Copy, Kind: sandbox.Operator}
		mounts = append(mounts, shown)
	}
	return mounts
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
	// A device or a pipe keeps no lines to read.
	if info, err := os.Stat(p.AuditLog); p.AuditLog != "" && (err != nil || info.Mode().IsRegular()) {
		paths = append(paths, p.AuditLog)
	}
	return append(paths, sandbox.CarriedGuests()...)
}
