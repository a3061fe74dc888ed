package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// unfinished marks a folder that an install is filling, or was when it was
// killed. Conda packages record their own path, so the folder cannot be filled
// under another name and moved.
const unfinished = ".unfinished"

// Install puts a language's toolchain from conda-forge into the data folder,
// where it takes precedence over any other. A *MissingError says what to do instead.
func (f *Finder) Install(ctx context.Context, l *Language, progress io.Writer) error {
	s := f.newSearch()
	prefix, client := l.prefix(s.installed), s.condaClient()
	if prefix == "" || client == "" || runtime.GOOS == "windows" {
		return &MissingError{l, s.hint(l)}
	}
	if err := os.MkdirAll(s.installed, 0o755); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	// Downloads lie beside the toolchains, so that their files are linked and not copied.
	downloads := filepath.Join(filepath.Dir(s.installed), "downloads")
	lock := flock.New(downloads + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another install: %w", err)
	}
	defer lock.Close()
	if s.isInstalled(prefix) {
		return nil
	}
	defer os.RemoveAll(downloads)

	plan := planInstall(client, prefix, downloads, strings.Fields(l.Install.Conda))
	if err := plan.run(ctx, progress); err != nil {
		return errors.Join(fmt.Errorf("install %s with %s: %w", l.ID, filepath.Base(client), err), plan.discard())
	}
	return os.Remove(prefix + unfinished)
}

func (s *search) isInstalled(prefix string) bool {
	return prefix != "" && s.stamp(prefix).exists() && !s.stamp(prefix+unfinished).exists()
}

// An installPlan is a command that fills the folder filled, to which prefix is a link if they differ.
type installPlan struct {
	args, env      []string
	prefix, filled string
}

func planInstall(client, prefix, downloads string, packages []string) installPlan {
	if filepath.Base(client) == "pixi" {
		home, name := filepath.Join(filepath.Dir(prefix), ".pixi"), filepath.Base(prefix)
		return installPlan{
			args: append([]string{
				client, "global", "install", "--no-shortcuts", "--channel", "conda-forge", "--environment", name,
			}, packages...),
			env: []string{
				"PIXI_HOME=" + home, "PIXI_CACHE_DIR=" + downloads,
				"PATH=" + os.Getenv("PATH") + ":" + filepath.Join(home, "bin"),
			},
			prefix: prefix, filled: filepath.Join(home, "envs", name),
		}
	}
	return installPlan{
		args: append([]string{
			client, "create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix", prefix,
		}, packages...),
		env:    []string{"MAMBA_ROOT_PREFIX=" + downloads, "CONDA_PKGS_DIRS=" + downloads, "MAMBA_REGISTER_ENVS=false"},
		prefix: prefix, filled: prefix,
	}
}

func (p installPlan) run(ctx context.Context, progress io.Writer) error {
	if err := errors.Join(os.WriteFile(p.prefix+unfinished, nil, 0o644), p.discard()); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	cmd.Dir = filepath.Dir(p.prefix)
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = progress, progress
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil || p.filled == p.prefix {
		return err
	}
	return os.Symlink(p.filled, p.prefix)
}

func (p installPlan) discard() error {
	return errors.Join(os.RemoveAll(p.prefix), os.RemoveAll(p.filled))
}
