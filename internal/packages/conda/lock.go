package conda

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A lockFile has the chosen packages, each after those that it needs, and the names of the ones that were asked for.
type lockFile struct {
	Records []record
	Named   []string
}

func (Ecosystem) Lock(in *packages.Install, specs []packages.Spec) (string, error) {
	c, err := channelOf(in)
	if err != nil {
		return "", err
	}
	listed, err := c.openListing(in)
	if err != nil {
		return "", err
	}
	defer listed.entry.Release()
	var lock lockFile
	var wanted []string
	for _, s := range specs {
		if listed.names[s.Name] == nil {
			return "", packages.Failure("conda-forge has no package named %s for this system; check the name", s.Name)
		}
		lock.Named, wanted = append(lock.Named, s.Name), append(wanted, s.String())
		if in.Pinned != nil && in.Pinned.Packages[s.Name] != "" {
			wanted = append(wanted, s.Name+"=="+in.Pinned.Packages[s.Name])
		}
	}
	candidates, err := c.candidates(listed, lock.Named)
	if err != nil {
		return "", err
	}
	chosen, err := solve(in, candidates, wanted)
	if err != nil {
		return "", err
	}
	for _, r := range chosen {
		r = candidates[r.File]
		if len(r.SHA256) != 64 || strings.Trim(r.SHA256, "0123456789abcdef") != "" {
			return "", gateway.Refuse("the channel lists no sha256 hash for %s", r.File)
		}
		r = record{File: r.File, Subdir: r.Subdir, Name: r.Name, Version: r.Version, SHA256: r.SHA256}
		lock.Records = append(lock.Records, r)
	}
	lock.Named = slices.Compact(lock.Named)
	return string(packages.Encode(lock)), nil
}

// candidates gives, by file name, each record that the settings admit of the named packages and of all that those may need.
func (c channel) candidates(listed *listing, named []string) (map[string]record, error) {
	admitted, seen, queue := map[string]record{}, map[string]bool{}, slices.Clone(named)
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if reason := c.WhyBarred(name); reason != "" {
			c.Withhold(name, name+" is ruled out: "+reason)
			continue
		}
		records, err := listed.records(name)
		if err != nil {
			return nil, err
		}
		limit := gateway.Strictest(c.Ages, name, c.Sources[0])
		undated := !slices.ContainsFunc(records, func(r record) bool { return !r.published().IsZero() })
		count := len(admitted)
		for _, r := range records {
			if !limit.Admits(r.published()) {
				c.Withhold(name, limit.Explain(name, undated))
				continue
			}
			admitted[r.File] = r
			for _, dependency := range r.Depends {
				if other := dependency[:strings.IndexAny(dependency+" ", " =<>!~[")]; !seen[other] {
					seen[other], queue = true, append(queue, other)
				}
			}
		}
		if first := slices.Contains(named, name) && !seen[name]; first && len(admitted) == count {
			return nil, gateway.Refusal(limit.Explain(name, undated))
		}
		seen[name] = true
	}
	return admitted, nil
}

// solve has micromamba choose from a channel of just the candidates.
func solve(in *packages.Install, candidates map[string]record, wanted []string) ([]record, error) {
	pins := append([]string{}, settingsOf(in.Query).pins...)
	config := map[string]any{"pinned_packages": pins, "add_pip_as_python_dependency": false}
	spec := packages.StepSpec{Files: []sandbox.File{{Path: "mambarc", Data: packages.Encode(config)}}}
	for _, subdir := range subdirs() {
		repodata := map[string]map[string]any{"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
		for name, r := range candidates {
			if r.Subdir == subdir && strings.HasSuffix(name, ".conda") {
				repodata["packages.conda"][name] = r
			} else if r.Subdir == subdir {
				repodata["packages"][name] = r
			}
		}
		file := sandbox.File{Path: channelName + "/" + subdir + "/repodata.json", Data: packages.Encode(repodata)}
		spec.Files = append(spec.Files, file)
	}
	var plan struct{ Actions struct{ Link []record } }
	err := micromambaStep(in, spec, func(step *packages.Step, micromamba string) error {
		dir := step.Dirs.Workspace
		printed, err := step.Run("", append([]string{
			micromamba, "create", "--dry-run", "--json", "--yes", "--rc-file", "mambarc", "--root-prefix", dir + "/root",
			"--prefix", dir + "/prefix", "--override-channels", "--channel", gateway.FileURL(dir + "/" + channelName).String(),
		}, wanted...)...)
		if log := errorsIn(printed); packages.IsFinal(err) && log != "" {
			return in.InstallerError(log, 1)
		} else if err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(printed), &plan); err != nil {
			return fmt.Errorf("reading micromamba's plan: %w", err)
		}
		return nil
	})
	return plan.Actions.Link, err
}

// errorsIn reads the log in micromamba's JSON, where newer releases put what they would otherwise print.
func errorsIn(printed string) string {
	var report struct {
		Log []struct{ Level, Message string } `json:"log_history"`
	}
	_ = json.Unmarshal([]byte(printed), &report) // Without it, the log is empty.
	var lines []string
	for _, entry := range report.Log {
		if entry.Level == "error" || entry.Level == "critical" {
			lines = append(lines, entry.Level+" libmamba "+entry.Message)
		}
	}
	return strings.Join(lines, "\n\n")
}

func (Ecosystem) Diagnose(_ *packages.Install, output packages.Output) packages.Diagnosis {
	reason := output.After("incompatible\n", "could not be installed\n", "libmamba ")
	reason, _, _ = strings.Cut(reason, " (perhaps a typo")
	return packages.Diagnosis{
		Conflict: output.Says("conflicts with"),
		Reason:   strings.NewReplacer("├─", "", "└─", "", "│", "").Replace(reason),
	}
}
