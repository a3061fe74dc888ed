package sandboxfusion

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit"
)

// A language is one of SandboxFusion's, some of which are test frameworks.
type language struct {
	// id is Sandpit's. It is empty for a language that cannot be served.
	id string
	// compiles says that SandboxFusion has a compile step. Without one, a compiler's errors are those of the run.
	compiles bool
	flags    []string
	adapt    func(*sandpit.Request)
}

var languages = map[string]language{
	"bash":          {id: "bash"},
	"cpp":           {id: "cpp", compiles: true, flags: []string{"-std=c++17", "-O0"}},
	"csharp":        {id: "csharp"},
	"D_ut":          {id: "d", compiles: true, flags: []string{"-unittest"}},
	"go":            {id: "go", compiles: true},
	"go_test":       {id: "go", adapt: withGoTest},
	"java":          {id: "java", compiles: true, adapt: withJavatuples},
	"jest":          {id: "javascript", adapt: withJest},
	"julia":         {id: "julia"},
	"junit":         {id: "java", compiles: true, adapt: withJUnit},
	"kotlin_script": {id: "kotlin"},
	"lua":           {id: "lua"},
	"nodejs":        {id: "javascript"},
	"perl":          {id: "perl"},
	"php":           {id: "php"},
	"pytest":        {id: "python", adapt: withPytest},
	"python":        {id: "python"},
	"R":             {id: "r"},
	"racket":        {id: "racket"},
	"ruby":          {id: "ruby"},
	"rust":          {id: "rust", compiles: true},
	"scala":         {id: "scala", compiles: true},
	"sql":           {id: "sql"},
	"swift":         {id: "swift", compiles: true},
	"typescript":    {id: "typescript"},

	"cuda": {}, "lean": {}, "python_gpu": {}, "verilog": {},
}

// The programs that start a test framework.
var (
	//go:embed _launchers/run_pytest.py
	pytestLauncher string
	//go:embed _launchers/run-jest.cjs
	jestLauncher string
	//go:embed _launchers/SandpitJUnit.java
	junitLauncher string
)

// moveCode makes a file of the code, whose imports are still installed, and runs another program in its place.
func moveCode(program *sandpit.Request, name, inItsPlace string) {
	program.Files = append(program.Files, sandpit.File{Path: name, Content: program.Code})
	program.Code = inItsPlace
}

func withPytest(program *sandpit.Request) {
	const name = "test_submission.py"
	moveCode(program, name, pytestLauncher)
	program.Args, program.Dependencies = []string{name}, []string{"pytest"}
}

func withJest(program *sandpit.Request) {
	moveCode(program, "submission.test.ts", jestLauncher)
	program.Dependencies = []string{
		"jest@29", "@babel/core@7", "@babel/preset-typescript@7",
		"@babel/plugin-transform-modules-commonjs@7", "@babel/plugin-transform-dynamic-import@7",
	}
}

var (
	goPackage   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*package\s+\S+`) })
	publicClass = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bpublic\s+(?:(?:abstract|final)\s+)*class\s+(\w+)`)
	})
)

// withGoTest moves the code to a test file, so that a main function in it is not started in place of the tests.
func withGoTest(program *sandpit.Request) {
	moveCode(program, "submission_test.go", cmp.Or(goPackage().FindString(program.Code), "package main")+"\n")
	program.Args = []string{"-test.v=false"}
}

// withJavatuples adds the one library that SandboxFusion's Java has, which MultiPL-E's problems import.
func withJavatuples(program *sandpit.Request) {
	if strings.Contains(program.Code, "org.javatuples") {
		program.Dependencies = []string{"org.javatuples:javatuples:1.2"}
	}
}

func withJUnit(program *sandpit.Request) {
	program.Dependencies = []string{"org.junit.platform:junit-platform-console-standalone:1.8.2"}
	if strings.TrimSpace(program.Code) == "" {
		program.Code = junitLauncher // The tests are all among the files.
		return
	}
	name := "Main.java"
	if class := publicClass().FindStringSubmatch(program.Code); class != nil {
		name = class[1] + ".java"
	}
	program.Files = slices.DeleteFunc(program.Files, func(file sandpit.File) bool { return file.Path == name })
	moveCode(program, name, junitLauncher)
}
