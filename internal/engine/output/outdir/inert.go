package outdir

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// inertSuffix ends a name that a tool would otherwise obey.
const inertSuffix = ".inert"

// The names in these lists are folded. Hidden names need no list: every one
// counts as some tool's settings unless it is known to be harmless.
var (
	harmlessHidden = []string{
		".gitignore", ".gitkeep", ".keep", ".dockerignore", ".npmignore", ".prettierignore", ".eslintignore",
		".editorconfig", ".nojekyll", ".coverage", ".hidden",
	}
	// dataExtensions are those of files that no tool takes orders from, wherever they lie.
	dataExtensions = []string{
		".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".wav", ".mp3", ".mp4", ".pdf", ".docx", ".xlsx",
		".csv", ".tsv", ".log", ".example", ".sample",
	}
	// obeyedFiles are patterns for path.Match.
	obeyedFiles = []string{
		// Coding agents read these from any folder that they work in.
		"agents.md", "agents.*.md", "agent.md", "claude.md", "claude.*.md", "gemini.md", "qwen.md", "warp.md",
		"crush.md", "crush.json", "opencode.json", "opencode.jsonc",
		// Git takes any folder with a HEAD, objects and refs for a repository, whose config can name a command.
		"head", "lefthook.*", "lefthook-local.*",
		// Shells act on these when they start or enter the folder.
		"mise.toml", "mise.*.toml", "rust-toolchain", "rust-toolchain.toml", "devbox.json", "shell.nix", "flake.nix",
		"profile.ps1", "*_profile.ps1",
		// Editors load these with a project.
		"*.code-workspace", "eslint.config.*", "prettier.config.*", "pyvenv.cfg", "sitecustomize.py",
		"usercustomize.py", "_vimrc", "_gvimrc", "_exrc", "_emacs",
		// File managers act on these when they show the folder.
		"desktop.ini", "autorun.inf", "*.lnk", "*.url", "*.scf", "*.library-ms", "*.searchconnector-ms", "*.desktop",
	}
	// obeyedFolders hold code that editors and shells load from a project.
	obeyedFolders = []string{"node_modules", "site-packages", "venv", "mise"}
	// toolFolders are where the user may point --out, or what may lie beneath it. Here a hidden
	// name is not enough, since results are often kept under one such as .cache or .out.
	toolFolders = []string{
		".git", ".hg", ".svn", ".jj", ".githooks", ".husky", ".github", ".devcontainer",
		".vscode", ".vscode-server", ".idea", ".zed", ".vim", ".emacs.d", ".helix",
		".claude", ".codex", ".gemini", ".cursor", ".windsurf", ".continue", ".agents", ".opencode", ".qwen",
		".kiro", ".roo", ".amazonq", ".junie", ".clinerules",
		".config", ".ssh", ".gnupg", ".aws", ".kube", ".docker", ".cargo", ".gradle", ".m2", ".mvn", ".yarn",
		".venv", ".direnv", ".mise", ".ipython", ".jupyter", ".oh-my-zsh", ".zsh",
		".local/bin", ".local/share/applications", ".local/share/bash-completion", ".local/share/nvim",
		".local/share/systemd", "node_modules", "site-packages",
		"library/launchagents", "library/launchdaemons", "library/application support", "library/preferences",
		"appdata/roaming", "documents/powershell", "documents/windowspowershell",
	}
	// checkouts are ordinary projects that agents keep within their own folders.
	checkouts = []string{"/.claude/worktrees/", "/.codex/worktrees/", "/.cursor/worktrees/"}
)

// obeyed reports whether a tool may act on a file or folder of that name, wherever it lies.
func obeyed(name string, isFile bool) bool {
	// Windows finds folders within a name that has backslashes.
	parts := strings.Split(name, `\`)
	for _, part := range parts[:len(parts)-1] {
		if obeyedFolder(foldName(part)) {
			return true
		}
	}
	last := foldName(parts[len(parts)-1])
	if !isFile {
		return obeyedFolder(last)
	}
	if isData(last) || slices.Contains(harmlessHidden, last) {
		return false
	}
	return mayBeHidden(last) || slices.ContainsFunc(obeyedFiles, func(pattern string) bool {
		matched, _ := path.Match(pattern, last) // the patterns are well formed
		return matched
	})
}

func obeyedFolder(folded string) bool {
	return mayBeHidden(folded) || slices.Contains(obeyedFolders, folded)
}

func isData(folded string) bool { return slices.Contains(dataExtensions, path.Ext(folded)) }

// mayBeHidden includes Windows's short names, by which GIT~1 is .git.
func mayBeHidden(folded string) bool {
	stem, _, _ := strings.Cut(folded, ".")
	_, number, _ := strings.Cut(stem, "~")
	isShort := len(stem) <= 8 && number != "" && strings.Trim(number, "0123456789") == ""
	return stem == "" || isShort
}

// inert gives a name that means nothing to any tool, and that the user can see.
func inert(name string) string {
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		name = "_" + rest
	}
	// Windows would end the name at either, ahead of the suffix.
	return strings.NewReplacer(":", "_", `\`, "_").Replace(name) + inertSuffix
}

// InertPath is a program's file's path with the names changed that a tool may obey in any folder.
// It is for a client that saves the file on a machine of its own.
func InertPath(file string) string {
	names := strings.Split(file, "/")
	for i, name := range names {
		if obeyed(name, i == len(names)-1) {
			names[i] = inert(name)
		}
	}
	return strings.Join(names, "/")
}

// A survey knows the folders of the host where a tool may act on a file of any name.
type survey struct {
	// commands are the folded folders in which a shell finds commands.
	commands []string
	// repositories says of each folder seen whether it lies among git's own files.
	repositories map[string]bool
}

func newSurvey() *survey {
	s := &survey{repositories: map[string]bool{}}
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if home, err := os.UserHomeDir(); err == nil {
		// A login shell adds it as soon as it exists.
		dirs = append(dirs, filepath.Join(home, "bin"))
	}
	for _, dir := range dirs {
		if filepath.IsAbs(dir) {
			s.commands = append(s.commands, fold(resolve(dir)))
		}
	}
	return s
}

// belongsToTool reports whether dir, an absolute path, is such a folder.
func (s *survey) belongsToTool(dir string) bool {
	folded := fold(dir)
	if slices.Contains(s.commands, folded) || strings.HasPrefix(folded, "/etc/") || s.inRepository(dir) {
		return true
	}
	for _, checkout := range checkouts {
		folded = strings.ReplaceAll(folded, checkout, "/")
	}
	for name := range strings.SplitSeq(folded, "/") {
		if strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".d") {
			return true
		}
	}
	return slices.ContainsFunc(toolFolders, func(name string) bool { return strings.Contains(folded, "/"+name+"/") })
}

// inRepository goes by content, since a bare repository can have any name.
func (s *survey) inRepository(dir string) bool {
	inside, known := s.repositories[dir]
	if !known {
		parent := filepath.Dir(dir)
		inside = exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects"))
		inside = inside || parent != dir && s.inRepository(parent)
		s.repositories[dir] = inside
	}
	return inside
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
