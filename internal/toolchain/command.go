package toolchain

import (
	"embed"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// maxThreads caps the thread pools that runtimes size by the host's cores.
// On a large machine they would pass the default process limit.
const maxThreads = 8

// jvmOptions fit a JVM into a sandbox, with those of Limits.jvmOptions.
const jvmOptions = "-XX:+UseSerialGC -XX:-UsePerfData -XX:ActiveProcessorCount={cpus} " +
	"-Dfile.encoding=UTF-8 -Djava.io.tmpdir={tmp} -Duser.home={home}"

// scripts are constant programs that a row passes to an interpreter as {script:NAME}.
//
//go:embed scripts
var scripts embed.FS

// Program is a request's code and files, as package layout has laid them out for the workspace.
type Program struct {
	// Main is the path of the file that holds Code.
	Main, Code string
	// Class is what a virtual machine starts, where the language has such a thing.
	Class string
	// Args come ahead of the request's own.
	Args []string
	// Files holds Main, first, and the request's files.
	Files []sandbox.File
	// Sources holds Main, first, and the paths of the files that are compiled with it.
	Sources []string
	// Tests is the path, among Files, of the test code that a driver runs.
	Tests string
	// Flags are the request's, for the compiler or else the interpreter.
	Flags []string
	// Jars are those of its packages, by their paths in the sandbox.
	Jars []string
	// NoAssertions leaves a JVM's assertions off, as they are without Sandpit.
	NoAssertions bool
	// Limits are set for a run, and not for a build.
	Limits Limits
}

// OutDir is where a build leaves its products and where a run finds them.
func OutDir(dirs sandbox.Dirs) string { return dirs.Private + "/out" }

// BuildCommands returns the steps that compile p, which is in the workspace,
// into OutDir. That folder must exist.
func (tc *Toolchain) BuildCommands(p *Program, dirs sandbox.Dirs) []sandbox.Command {
	var commands []sandbox.Command
	for _, step := range tc.Language.Build {
		commands = append(commands, tc.Command(step, p, dirs, nil))
	}
	return commands
}

// RunCommand returns the command that runs p, after any build.
func (tc *Toolchain) RunCommand(p *Program, dirs sandbox.Dirs, args []string) sandbox.Command {
	template, args := tc.Language.Run, slices.Concat(p.Args, args)
	if !slices.Contains(template, "{args}") {
		template = append(slices.Clone(template), "{args}")
	}
	if !tc.Language.Compiled() {
		return tc.Command(template, p, dirs, args)
	}
	// The flags were the compiler's, but a JVM loads classes that use preview features only if it too is told.
	const preview = "--enable-preview"
	if at := slices.Index(template, "{jvm}"); at >= 0 && slices.Contains(p.Flags, preview) {
		template = slices.Insert(slices.Clone(template), at+1, preview)
	}
	if p.NoAssertions {
		template = slices.DeleteFunc(slices.Clone(template), func(word string) bool { return word == "-ea" })
	}
	built := *p
	built.Flags = nil
	return tc.Command(template, &built, dirs, args)
}

// CheckFlags refuses a request's flags if the language's commands have no place for them.
func (l *Language) CheckFlags(flags []string) error {
	key, words := "run", l.Run
	if l.Compiled() {
		key, words = "build", slices.Concat(l.Build...)
	}
	if len(flags) == 0 || slices.Contains(words, "{flags}") {
		return nil
	}
	return fmt.Errorf(`%s takes no flags, since its %s command has no "{flags}"; `+
		"leave them out, or have the operator add that word in [language.%s]", l.ID, key, l.ID)
}

// Command fills in a template that is written as the table's commands are.
func (tc *Toolchain) Command(template []string, p *Program, dirs sandbox.Dirs, args []string) sandbox.Command {
	values := tc.values()
	maps.Copy(values, programValues(p, dirs))
	lists := map[string][]string{
		"{args}": args, "{sources}": p.Sources, "{others}": p.Sources[min(1, len(p.Sources)):],
		"{flags}": append(expandAll(tc.Language.Flags, values), p.Flags...),
		"{jvm}":   expandAll(strings.Fields(jvmOptions), values),
	}
	lists["{jvm}"] = append(lists["{jvm}"], p.Limits.jvmOptions()...)
	values["jvm"] = strings.Join(lists["{jvm}"], " ")

	var command sandbox.Command
	for _, word := range template {
		if list, ok := lists[word]; ok {
			command.Args = append(command.Args, list...)
		} else if script := scriptNamed(word); script != "" {
			command.Args = append(command.Args, script)
		} else {
			command.Args = append(command.Args, expand(word, values))
		}
	}
	command.Env = slices.Clone(tc.Env)
	for _, entry := range tc.Language.Env {
		if needsProgram(entry) {
			command.Env = append(command.Env, expand(entry, values))
		}
	}
	return command
}

func scriptNamed(word string) string {
	name, found := strings.CutPrefix(word, "{script:")
	if !found {
		return ""
	}
	text, _ := scripts.ReadFile("scripts/" + strings.TrimSuffix(name, "}"))
	return string(text)
}

// settings returns the row's variables that are the same in every sandbox.
func (tc *Toolchain) settings() []string {
	entries := slices.DeleteFunc(slices.Clone(tc.Language.Env), func(entry string) bool {
		// An image sets such variables for its own layout.
		return needsProgram(entry) || tc.Root == "" && strings.Contains(entry, "{root}")
	})
	return expandAll(entries, tc.values())
}

func (tc *Toolchain) values() map[string]string {
	values := map[string]string{"root": tc.Root, "bin": tc.bin, "cpus": strconv.Itoa(min(runtime.NumCPU(), maxThreads))}
	maps.Copy(values, tc.Tools)
	return values
}

func programValues(p *Program, dirs sandbox.Dirs) map[string]string {
	return map[string]string{
		"main": p.Main, "class": p.Class, "classpath": p.classPath(), "jvm": "", "heap": strconv.FormatInt(p.Limits.heap(), 10),
		"stack": strconv.FormatInt(p.Limits.stack(), 10), "stack_kb": strconv.FormatInt(p.Limits.stack()>>10, 10),
		"out": OutDir(dirs), "workspace": dirs.Workspace, "home": dirs.Home, "tmp": dirs.Tmp,
	}
}

func needsProgram(word string) bool {
	for name := range programValues(&Program{}, sandbox.Dirs{}) {
		if strings.Contains(word, "{"+name+"}") {
			return true
		}
	}
	return false
}

// expand replaces each {name} that has a value, in one pass, so that a value is never read as a template.
func expand(word string, values map[string]string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(word, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, after, closed := strings.Cut(rest, "}")
		if value, known := values[name]; closed && known {
			out.WriteString(value)
			word = after
		} else {
			out.WriteByte('{')
			word = rest
		}
	}
}

func expandAll(words []string, values map[string]string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = expand(word, values)
	}
	return out
}

// checkPlaceholders refuses a whole word such as "{mian}". Braces within a word may be a script's own.
func (l *Language) checkPlaceholders() error {
	values := InImage(l, "", "").values()
	maps.Copy(values, programValues(&Program{}, sandbox.Dirs{}))
	maps.Copy(values, map[string]string{"args": "", "sources": "", "others": "", "flags": ""})
	for _, word := range slices.Concat(slices.Concat(l.Build...), l.Run, l.Version, l.Flags) {
		name := strings.TrimSuffix(strings.TrimPrefix(word, "{"), "}")
		if _, known := values[name]; !known && word == "{"+name+"}" && isName(name) {
			return fmt.Errorf("%s is neither one of its tools nor a placeholder; those are %s",
				word, strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		}
	}
	return nil
}

// toolKeys returns the names that a row's tool goes by in commands.
func toolKeys(tool string) []string {
	keys := strings.Split(tool, "|")
	for i, key := range keys {
		keys[i] = filepath.Base(key)
	}
	return keys
}
