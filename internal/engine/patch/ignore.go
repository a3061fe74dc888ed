package patch

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
)

const (
	ignoreFile    = ".gitignore"
	maxIgnoreFile = 128 << 10
	// These bound the rules in force in one folder, which a program can write. Past them less is ignored.
	maxIgnoreBytes, maxRules = 256 << 10, 4096
	// alwaysIgnored names folders, and comes before the project's rules.
	alwaysIgnored = "__pycache__"
)

// A rule is a line of an ignore file.
type rule struct {
	// base is the file's folder, from the top of the repository. It is empty or ends in a slash.
	base    string
	pattern *regexp.Regexp
	// anchored says that the pattern is for the path from base, and not for the last name alone.
	anchored, negated, onlyFolders bool
}

// A scope is the rules in force in a folder.
type scope struct {
	rel   string
	rules []rule
	bytes int
	// ignored says that the folder itself is, and so is all within it.
	ignored bool
	// repository is the innermost that holds the folder.
	repository *repository
}

// topScope has the rules that precede a repository's ignore files.
func topScope(r *repository, base string) scope {
	return scope{repository: r}.with(base, []byte(alwaysIgnored+"/")).with(base, r.read("info/exclude", maxIgnoreFile))
}

// ignores follows a walk of a copy, and says what git would ignore there.
type ignores struct {
	// within leads from the top of the repository to the mount, and real is the mount on the host.
	within, real string
	readCopy     func(rel string) ([]byte, error)
	// stack has the folders from the mount down to the one being walked.
	stack []scope
}

func newIgnores(r *repository, real string, readCopy func(string) ([]byte, error)) *ignores {
	outer := topScope(r, "")
	for dir, rest := "", r.within; rest != "."; {
		text, _ := safefs.ReadFile(r.top, dir+ignoreFile, maxIgnoreFile)
		outer = outer.with(dir, text)
		name, below, _ := strings.Cut(rest, "/")
		dir, rest = dir+name+"/", path.Clean(below)
		if outer.matches(strings.TrimSuffix(dir, "/"), true) {
			// A mount that its repository ignores is no part of that project.
			outer = scope{repository: r}.with("", []byte(alwaysIgnored+"/"))
			break
		}
	}
	i := &ignores{within: r.within, real: real, readCopy: readCopy}
	i.stack = []scope{i.open(outer, ".", true)}
	return i
}

// open adds a folder's own rules: the copy's, or the host's where a program has removed them.
func (i *ignores) open(outer scope, rel string, isOnHost bool) scope {
	name := path.Join(rel, ignoreFile)
	text, err := i.readCopy(name)
	if err != nil && isOnHost {
		text, _ = safefs.ReadFile(i.real, name, maxIgnoreFile)
	}
	outer.rel = rel
	return outer.with(strings.TrimSuffix(path.Join(i.within, name), ignoreFile), text)
}

// around returns the scope of the folder that holds rel.
func (i *ignores) around(rel string) scope {
	for dir := path.Dir(rel); i.stack[len(i.stack)-1].rel != dir; {
		i.stack = i.stack[:len(i.stack)-1]
	}
	return i.stack[len(i.stack)-1]
}

// enter comes before any match within the folder rel.
func (i *ignores) enter(rel string, ignored, isOnHost bool) {
	outer := i.around(rel)
	inner := scope{rel: rel, ignored: true, repository: outer.repository}
	if !ignored {
		inner = i.open(outer, rel, isOnHost)
	}
	i.stack = append(i.stack, inner)
}

// enterNested is enter for the top of another repository, where no rule from outside holds.
func (i *ignores) enterNested(rel string, r *repository) {
	i.around(rel)
	i.stack = append(i.stack, i.open(topScope(r, path.Join(i.within, rel)+"/"), rel, true))
}

func (i *ignores) match(rel string, isDir bool) bool {
	return i.around(rel).matches(path.Join(i.within, rel), isDir)
}

// matches goes by the last rule that speaks of the path.
func (s scope) matches(name string, isDir bool) bool {
	for _, r := range slices.Backward(s.rules) {
		subject := path.Base(name)
		if r.anchored {
			subject = strings.TrimPrefix(name, r.base)
		}
		if (isDir || !r.onlyFolders) && r.pattern.MatchString(subject) {
			return !r.negated
		}
	}
	return s.ignored
}

// with adds the rules of an ignore file. As in git, one that is malformed matches nothing.
func (s scope) with(base string, text []byte) scope {
	if s.bytes+len(text) > maxIgnoreBytes {
		return s
	}
	s.rules, s.bytes = slices.Clip(s.rules), s.bytes+len(text)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		if len(s.rules) == maxRules {
			break
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if trimmed := strings.TrimRight(line, " "); trimmed != line && strings.HasSuffix(trimmed, `\`) {
			line = trimmed + " "
		} else if line = trimmed; line == "" || line[0] == '#' {
			continue
		}
		r := rule{base: base}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.onlyFolders = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		if r.pattern = compile(strings.TrimPrefix(line, "/")); r.pattern != nil {
			s.rules = append(s.rules, r)
		}
	}
	return s
}

// globToken is an escape, a set, a run of stars or any one character.
var globToken = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]])*\]|\*+|.`)

// compile makes a regular expression, whose time is linear whatever the pattern. It returns nil for a malformed one.
func compile(glob string) *regexp.Regexp {
	var expr strings.Builder
	tokens := globToken.FindAllString(glob, -1)
	for i := 0; i < len(tokens); i++ {
		token, isLast := tokens[i], i == len(tokens)-1
		spansFolders := strings.HasPrefix(token, "**") && (i == 0 || tokens[i-1] == "/") && (isLast || tokens[i+1] == "/")
		switch {
		case spansFolders && isLast:
			expr.WriteString(".*")
		case spansFolders:
			expr.WriteString("(?:.*/)?")
			i++
		case token[0] == '*':
			expr.WriteString("[^/]*")
		case token == "?":
			expr.WriteString("[^/]")
		case token == "[" || token == `\`:
			return nil
		case token[0] == '[' && (token[1] == '!' || token[1] == '^'):
			expr.WriteString("[^" + token[2:])
		case token[0] == '[':
			expr.WriteString(token)
		default:
			expr.WriteString(regexp.QuoteMeta(strings.TrimPrefix(token, `\`)))
		}
	}
	pattern, _ := regexp.Compile("(?s)^" + expr.String() + "$")
	return pattern
}
