//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	heavyCpp program = "#include <bits/stdc++.h>\n" +
		"int main() { std::vector<long long> v{%d, 1}; std::cout << std::accumulate(v.begin(), v.end(), 0LL) << '\\n'; }\n"
	plainCpp    program = "#include <iostream>\nint main() { std::cout << %d + 1 << '\\n'; }\n"
	javaProgram program = "public class Main { public static void main(String[] args) { System.out.println(%dL + 1); } }\n"
	goProgram   program = "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(%d + 1) }\n"
	goCaller    program = "package main\n\nimport \"fmt\"\n\nfunc main() { fmt.Println(next(%d)) }\n"
	rustProgram program = "fn main() { println!(\"{}\", %d_i64 + 1); }\n"

	goCallee   = "package main\n\nfunc next(n int64) int64 { return n + 1 }\n"
	cppReading = "#include <iostream>\nint main() { long long n; std::cin >> n; std::cout << n + 1 << '\\n'; }\n"
	testCases  = 100
)

func compiledRows() []scenario {
	return []scenario{
		{"cpp", cpp},
		{"java", java},
		{"go", golang("Go", goProgram, nil)},
		{"go-files", golang("Go, two files", goCaller, map[string]string{"next.go": goCallee})},
		{"cpp-repeat", repeat("cpp", plainCpp)},
		{"rust-repeat", repeat("rust", rustProgram)},
		{"run-tests", runTests},
	}
}

// fromFile saves p and then times the commands that build and run it.
func (t *scenarioRun) fromFile(name string, p program, file string, env []string, argvs ...[]string) side {
	return side{name, func(n int64) (time.Duration, error) {
		if err := t.save(file, p.with(n)); err != nil {
			return 0, err
		}
		var cmds []*exec.Cmd
		for _, argv := range argvs {
			cmds = append(cmds, t.command(env, argv[0], argv[1:]...))
		}
		return timed(name, p, func(string) (string, error) { return output(cmds...) }).call(n)
	}}
}

// pathOnly lets a compiler find its assembler and linker.
func pathOnly() []string { return []string{"PATH=" + os.Getenv("PATH")} }

// cppBuild returns the command that builds main.cpp with Sandpit's compiler and flags.
func (t *scenarioRun) cppBuild() ([]string, error) {
	toolchain, err := t.toolchain(t.ctx, "cpp")
	if err != nil {
		return nil, err
	}
	return slices.Concat([]string{toolchain.Tools["g++"]}, toolchain.Language.Flags, []string{"-o", "main", "main.cpp"}), nil
}

func cpp(t *scenarioRun) ([]row, error) {
	build, err := t.cppBuild()
	if err != nil {
		return nil, err
	}
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	direct := t.fromFile("`g++`, same flags, then run", heavyCpp, "main.cpp", pathOnly(), build, []string{"./main"})
	return t.compare("C++ with `<bits/stdc++.h>`", pace{rounds: 1, calls: 5},
		map[string]target{direct.name: atMost(0.35)}, c.side("cpp", heavyCpp), direct)
}

func java(t *scenarioRun) ([]row, error) {
	toolchain, err := t.toolchain(t.ctx, "java")
	if err != nil {
		return nil, err
	}
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	direct := t.fromFile("`java Main.java`", javaProgram, "Main.java", nil, []string{toolchain.Tools["java"], "Main.java"})
	return t.compare("Java, after a 2 s pause", pace{rounds: 1, calls: 5, pause: 2 * time.Second},
		map[string]target{direct.name: atMost(0.5)}, c.side("java", javaProgram), direct)
}

func golang(work string, p program, others map[string]string) func(*scenarioRun) ([]row, error) {
	return func(t *scenarioRun) ([]row, error) {
		toolchain, err := t.toolchain(t.ctx, "go")
		if err != nil {
			return nil, err
		}
		argv := []string{toolchain.Tools["go"], "run", "main.go"}
		var files []object
		for name, content := range others {
			argv, files = append(argv, name), append(files, object{"path": name, "content": content})
			if err := t.save(name, content); err != nil {
				return nil, err
			}
		}
		c, err := t.mcp()
		if err != nil {
			return nil, err
		}
		own := timed("Sandpit", p, func(code string) (string, error) {
			r, err := c.run("run_code", object{"language": "go", "code": code, "files": files})
			return r.Stdout, err
		})
		env := []string{
			"GOCACHE=" + filepath.Join(t.cacheDir, "direct-go"), "GOPATH=" + filepath.Join(t.dir, "go"),
			"CGO_ENABLED=0", "GOTOOLCHAIN=local",
		}
		direct := t.fromFile("`go run`, warm cache", p, "main.go", env, argv)
		return t.compare(work, pace{rounds: 1, calls: 9}, map[string]target{direct.name: atMost(1)}, own, direct)
	}
}

func repeat(id string, p program) func(*scenarioRun) ([]row, error) {
	return func(t *scenarioRun) ([]row, error) {
		toolchain, err := t.toolchain(t.ctx, id)
		if err != nil {
			return nil, err
		}
		c, err := t.mcp()
		if err != nil {
			return nil, err
		}
		first, same := c.side(id, p), t.serial.Add(1)
		first.name = "a first run"
		again := side{"Sandpit", func(int64) (time.Duration, error) { return first.call(same) }}
		return t.compare("Repeat of a "+toolchain.Language.Name+" program", pace{rounds: 1, calls: 9},
			map[string]target{first.name: atMost(0.1)}, again, first)
	}
}

func runTests(t *scenarioRun) ([]row, error) {
	build, err := t.cppBuild()
	if err != nil {
		return nil, err
	}
	if err := t.save("main.cpp", cppReading); err != nil {
		return nil, err
	}
	if _, err := output(t.command(pathOnly(), build[0], build[1:]...)); err != nil {
		return nil, err
	}
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	own := c.testSide("Sandpit", nil)
	direct := side{"100 serial direct runs", func(n int64) (time.Duration, error) {
		start := time.Now()
		for i := range int64(testCases) {
			cmd := t.command(nil, "./main")
			cmd.Stdin = strings.NewReader(fmt.Sprintln(n + i))
			printed, err := output(cmd)
			if err == nil {
				err = expect(n+i, printed)
			}
			if err != nil {
				return 0, err
			}
		}
		return time.Since(start), nil
	}}
	others := []side{direct}
	if t.goJudge != "" {
		peer, err := t.testsInGoJudge(filepath.Join(t.dir, "main"))
		if err != nil {
			return nil, fmt.Errorf("start a peer: %w", err)
		}
		others = append(others, peer)
	}
	return t.compare("`run_tests`, 100 cases of C++, built before", pace{rounds: 3, calls: 3, runs: testCases},
		map[string]target{direct.name: atMost(1.5)}, own, others...)
}
