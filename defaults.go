package sandpit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const (
	networkNone   = "none"
	networkPublic = "public"
	networkHost   = "host"
)

// clone returns a policy that shares no slice or map with p.
func (p Policy) clone() Policy {
	for _, list := range []*[]string{&p.AllowHosts, &p.Env, &p.Languages, &p.AllowPackages, &p.ImportHosts, &p.Hidden} {
		*list = slices.Clone(*list)
	}
	p.Mounts, p.Services = slices.Clone(p.Mounts), cloneServices(p.Services)
	p.LanguageIsolation, p.Images = maps.Clone(p.LanguageIsolation), maps.Clone(p.Images)
	return p
}

// complete checks p and returns it with defaults filled in, absolute paths and
// languages named by id.
func (p Policy) complete(table *toolchain.Table) (Policy, error) {
	p = p.clone()
	p.Callers = nil
	p.Isolation = cmp.Or(p.Isolation, tiers.Auto)
	p.Network = cmp.Or(p.Network, networkNone)
	p.Memory = cmp.Or(p.Memory, 1<<30)
	if slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Copy }) {
		// A project's packages and build products are written there too.
		p.Disk = cmp.Or(p.Disk, 2<<30)
	}
	p.Disk = cmp.Or(p.Disk, 512<<20)
	p.Processes = cmp.Or(p.Processes, 256)
	p.MaxTimeout = cmp.Or(p.MaxTimeout, max(10*time.Minute, p.Timeout))
	p.Timeout = min(cmp.Or(p.Timeout, 30*time.Second), p.MaxTimeout)
	p.BuildTimeout = cmp.Or(p.BuildTimeout, 2*time.Minute)
	p.InstallTimeout = cmp.Or(p.InstallTimeout, 5*time.Minute)
	p.Concurrency = cmp.Or(p.Concurrency, max(8, 2*runtime.GOMAXPROCS(0)))
	p.MaxSessions = cmp.Or(p.MaxSessions, 16)
	p.SessionIdle = cmp.Or(p.SessionIdle, 30*time.Minute)
	p.UploadQuota = cmp.Or(p.UploadQuota, 4<<30)
	p.MaxUploads = cmp.Or(p.MaxUploads, 2048)
	p.UploadLifetime = cmp.Or(p.UploadLifetime, time.Hour)
	p.CacheDir = cmp.Or(p.CacheDir, cache.DefaultDir())
	p.CacheSize = cmp.Or(p.CacheSize, 10<<30)
	p.DataDir = cmp.Or(p.DataDir, toolchain.DefaultDataDir())
	return p, errors.Join(p.checkNumbers(), p.checkNames(), p.resolvePaths(), p.resolveLanguages(table))
}

func (p *Policy) checkNumbers() error {
	for _, limit := range []struct {
		name  string
		value int64
	}{
		{"memory", p.Memory}, {"disk", p.Disk}, {"processes", int64(p.Processes)},
		{"max-timeout", int64(p.MaxTimeout)}, {"timeout", int64(p.Timeout)},
		{"build-timeout", int64(p.BuildTimeout)}, {"install-timeout", int64(p.InstallTimeout)},
		{"concurrency", int64(p.Concurrency)}, {"cache-size", p.CacheSize},
		{"max-sessions", int64(p.MaxSessions)}, {"session-idle", int64(p.SessionIdle)},
		{"upload-quota", p.UploadQuota}, {"max-uploads", int64(p.MaxUploads)}, {"upload-lifetime", int64(p.UploadLifetime)},
	} {
		if limit.value < 0 {
			return fmt.Errorf("%s is negative; give a positive limit, or none for the default", limit.name)
		}
	}
	switch {
	case p.CPUs < 0 || math.IsNaN(p.CPUs) || math.IsInf(p.CPUs, 0):
		return fmt.Errorf("cpus is %v; give a number of cores, such as 0.5 or 2", p.CPUs)
	case p.Memory < 1<<20:
		return fmt.Errorf("memory is only %d bytes; give a size with its unit, such as 512MiB", p.Memory)
	}
	return nil
}

func (p *Policy) checkNames() error {
	for _, name := range slices.AppendSeq([]string{p.Isolation}, maps.Values(p.LanguageIsolation)) {
		if len(tiers.Candidates(name)) == 0 {
			settings := tiers.Settings()
			last := len(settings) - 1
			return fmt.Errorf("unknown isolation %q; use %s or %s", name, strings.Join(settings[:last], ", "), settings[last])
		}
	}
	if !slices.Contains([]string{networkNone, networkPublic, networkHost}, p.Network) {
		return fmt.Errorf("unknown network %q; use none, public or host", p.Network)
	}
	if p.Network == networkHost && len(p.AllowHosts) > 0 {
		return errors.New("--allow-host cannot narrow --network host; use it with --network none")
	}
	for _, entry := range p.Env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.ContainsRune(entry, 0) {
			return fmt.Errorf("the env entry for %q is malformed; use NAME or NAME=VALUE", name)
		}
	}
	return nil
}

func (p *Policy) resolvePaths() (err error) {
	paths := []*string{&p.CacheDir, &p.DataDir, &p.OutDir, &p.GuestBinary, &p.AuditLog}
	for i := range p.Hidden {
		paths = append(paths, &p.Hidden[i])
	}
	if info, err := os.Stat(p.OutDir); err == nil && !info.IsDir() {
		return fmt.Errorf("cannot save files in %q: it is not a folder", p.OutDir)
	}
	for i, mount := range p.Mounts {
		if _, err := os.Stat(mount.Path); err != nil {
			return fmt.Errorf("cannot mount %q: %w", mount.Path, errors.Unwrap(err))
		}
		if mount.Writable && mount.Copy {
			return fmt.Errorf("the mount %q is both Writable and Copy; choose one", mount.Path)
		}
		paths = append(paths, &p.Mounts[i].Path)
	}
	for _, path := range paths {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Policy) resolveLanguages(table *toolchain.Table) error {
	var errs []error
	id := func(name string) string {
		l, err := table.Lookup(name)
		if err != nil {
			errs = append(errs, err)
			return name
		}
		return l.ID
	}
	for i, name := range p.Languages {
		p.Languages[i] = id(name)
	}
	for _, byName := range []map[string]string{p.LanguageIsolation, p.Images} {
		for name, value := range maps.Clone(byName) {
			delete(byName, name)
			byName[id(name)] = value
		}
	}
	return errors.Join(errs...)
}
