package tool

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine/service"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/container"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
)

// Surroundings tells a model what programs can reach under a policy.
func Surroundings(policy sandpit.Policy) string {
	if tiers.Unconfined(policy.Isolation) {
		return "There is no sandbox: programs run on the host, with its files and network." + services(policy) + copies(policy)
	}
	var text string
	switch {
	case policy.Network == "host":
		text = "Network: on."
	case policy.Network == "public":
		text = "Network: public addresses, through an HTTP proxy that is already set."
	case len(policy.AllowHosts) > 0:
		text = "Network: only " + List(policy.AllowHosts, 150) + ", through an HTTP proxy that is already set."
	default:
		text = "Network: off."
	}
	if text += services(policy); len(policy.Mounts) == 0 {
		text += "\nHost files: none are visible."
	} else {
		text += "\nHost files: only " + List(mountNames(policy.Mounts), 300) + "." + copies(policy)
	}
	if languages := unconfined(policy); len(languages) > 0 {
		text += "\nThese run on the host with no sandbox: " + List(languages, 100) + "."
	}
	return text
}

// services gives no URL, which a program could not use and which may hold a secret.
func services(policy sandpit.Policy) string {
	var variables []string
	for name := range policy.Services {
		variables = append(variables, "$"+service.Variable(name))
	}
	if slices.Sort(variables); variables == nil {
		return ""
	}
	return "\nServices: programs can call the HTTP APIs whose base URLs are in " + List(variables, 400) +
		". Credentials are added for them."
}

func mountNames(mounts []sandpit.Mount) []string {
	names := make([]string, len(mounts))
	for i, mount := range mounts {
		names[i] = mount.Path
		if inside := container.Path(mount.Path); inside != mount.Path {
			names[i] += " as " + inside
		}
		switch {
		case mount.Copy:
			names[i] += " (a copy)"
		case mount.Writable:
			names[i] += " (writable)"
		default:
			names[i] += " (read-only)"
		}
	}
	return names
}

// copies names each by its variable, which is right on every tier.
func copies(policy sandpit.Policy) string {
	var places []string
	for _, mount := range policy.Mounts {
		if mount.Copy {
			places = append(places, fmt.Sprintf("%s is at $%s", filepath.Base(mount.Path), sandbox.CopyVariable(len(places))))
		}
	}
	if places == nil {
		return ""
	}
	return "\nThe copy of " + List(places, 150) + ": work there. Changes last for the run or session, and never reach the host."
}

func unconfined(policy sandpit.Policy) (languages []string) {
	for language, tier := range policy.LanguageIsolation {
		if tiers.Unconfined(tier) {
			languages = append(languages, language)
		}
	}
	slices.Sort(languages)
	return languages
}

// List joins as many items as fit in about room bytes, and counts the rest.
func List(items []string, room int) string {
	if len(items) == 0 {
		return "none"
	}
	for i, item := range items {
		if room -= len(item) + len(", "); room < 0 && i > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(items[:i], ", "), len(items)-i)
		}
	}
	return strings.Join(items, ", ")
}

// RunsOnHost reports whether the policy lets any language run with no sandbox.
func RunsOnHost(policy sandpit.Policy) bool {
	return tiers.Unconfined(policy.Isolation) || len(unconfined(policy)) > 0
}

// RunAnnotations tell a client how much harm a program could do under a policy.
func RunAnnotations(policy sandpit.Policy) *mcp.ToolAnnotations {
	online := RunsOnHost(policy) || policy.Network != "none" || len(policy.AllowHosts)+len(policy.Services) > 0
	destructive := online || slices.ContainsFunc(policy.Mounts, func(m sandpit.Mount) bool { return m.Writable })
	return &mcp.ToolAnnotations{DestructiveHint: &destructive, OpenWorldHint: &online}
}
