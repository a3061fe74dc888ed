package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
)

const (
	// maxDescription is where Claude Code cuts a description.
	maxDescription = 2000
	// probeTimeout is how long tools/list waits on a slow toolchain or a hung container engine.
	probeTimeout = 5 * time.Second
)

// describeHost adds to run_code's description what this server really has. It
// does so at each tools/list, which notices a toolchain installed since.
func (s *service) describeHost(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		list, ok := result.(*mcp.ListToolsResult)
		if err != nil || !ok {
			return result, err
		}
		for i, listed := range list.Tools {
			if listed.Name == "run_code" {
				described := *listed
				described.Description = s.description(ctx)
				list.Tools[i] = &described
			}
		}
		return list, nil
	}
}

func (s *service) description(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	tier := s.tier.get(ctx, s.runner)
	if tier == nil {
		return describe(s.policy, engine.InstalledLanguages(s.runner), nil)
	}
	return describe(s.policy, Runnable(ctx, s.runner, tier.Name), tier)
}

// Runnable returns the ids of the languages that run with that tier in force.
// Looking at the host's files is quick, and enough for most. But an image brings
// its own toolchains, and some tiers cannot use one in a folder closed to others.
func Runnable(ctx context.Context, runner *sandpit.Runner, tier string) []string {
	if traits := tiers.Traits(tier); traits.Images || traits.Confines && !traits.PrivateToolchains {
		ids := []string{}
		for _, l := range runner.Languages(ctx) {
			if l.Available {
				ids = append(ids, l.ID)
			}
		}
		if ctx.Err() == nil {
			return ids
		}
	}
	return append([]string{}, engine.InstalledLanguages(runner)...)
}

// tierCache keeps the first diagnosis that found a working tier.
type tierCache struct {
	mu    sync.Mutex
	known *sandpit.TierDiagnosis
}

// get returns the tier in force: one with no name if none works, and nil if that is not known in time.
func (m *tierCache) get(ctx context.Context, runner *sandpit.Runner) *sandpit.TierDiagnosis {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known != nil {
		return m.known
	}
	diagnosis := runner.Doctor(ctx)
	for _, tier := range diagnosis.Tiers {
		if tier.Name == diagnosis.Isolation {
			m.known = &tier
			return m.known
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return &sandpit.TierDiagnosis{}
}

func describe(policy sandpit.Policy, languages []string, tier *sandpit.TierDiagnosis) string {
	packages := "Imported packages are installed automatically, even with the network off"
	switch {
	case !policy.NoInstall && policy.AllowPackages == nil && tier != nil && !policy.NoRunInstall:
		packages += ". For a project, pip, uv, npm, go, cargo and mvn work in bash."
	case policy.NoInstall:
		packages = "New packages cannot be installed; only cached ones can be imported."
	case policy.AllowPackages != nil:
		packages = "Only these packages can be imported: " + tool.List(policy.AllowPackages, 120) + "."
	default:
		packages += "; do not run pip or npm."
	}
	lines := []string{
		runCodeDescription,
		"- " + packages,
		"Languages: " + tool.List(languages, 420) + ".",
		tool.Surroundings(policy),
	}
	if slices.ContainsFunc(policy.Mounts, func(m sandpit.Mount) bool { return m.Copy }) {
		lines = append(lines, "read_file with the path :diff gives those changes as a patch for git apply.")
	}
	if policy.OutDir != "" {
		lines = append(lines, "Files made are also saved where the user can open them; the reply gives the paths.")
	}
	switch {
	case tier == nil || tiers.Unconfined(tier.Name):
	case tier.Name == "":
		lines = append(lines, "No sandbox works on this host yet: a call returns the fix.")
	case len(tier.Lacks) > 0:
		lines = append(lines, fmt.Sprintf("Limits of this sandbox (%s): %s", tier.Name, withoutFixes(tier.Lacks)))
	}
	text := strings.Join(lines, "\n")
	if len(text) >= maxDescription {
		text = strings.ToValidUTF8(text[:maxDescription-4], "") + "..."
	}
	return text
}

// withoutFixes keeps what a tier lacks and drops the advice, which is for the operator.
func withoutFixes(lacks []string) string {
	facts := make([]string, len(lacks))
	for i, lack := range lacks {
		lack, _, _ = strings.Cut(lack, "\n")
		lack, _, _ = strings.Cut(lack, ". ")
		lack, _, _ = strings.Cut(lack, "; ")
		facts[i] = strings.TrimRight(lack, ".:")
	}
	return strings.Join(facts, "; ") + "."
}
