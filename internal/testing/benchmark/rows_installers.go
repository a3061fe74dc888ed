//go:build linux

package main

import (
	"os"
	"path/filepath"
	"time"
)

// Each program installs into an empty place, and then prints the number after its own if the package is there.
const (
	pipProgram program = "pip install --quiet pandas >&2 && pip show --quiet pandas && echo $((%d + 1))"
	npmProgram program = "npm ci --silent --no-audit && test -d node_modules/express && echo $((%d + 1))"

	packageJSON = `{"private": true, "dependencies": {"express": "5", "lodash": "4", "typescript": "5"}}`
)

var installing = pace{rounds: 2, calls: 3, refilled: true}

// outside runs p in Bash with the user's own settings and a cache of the row's own, once reset has run untimed.
func (t *scenarioRun) outside(p program, reset string) side {
	env := append(os.Environ(), "PIP_CACHE_DIR="+filepath.Join(t.dir, "pip"), "npm_config_cache="+filepath.Join(t.dir, "npm"),
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "PATH="+filepath.Join(t.dir, "venv", "bin")+":"+os.Getenv("PATH"))
	direct := t.direct(directName, p, env, "bash", "-c")
	return side{directName, func(n int64) (time.Duration, error) {
		if _, err := output(t.command(env, "bash", "-c", reset)); err != nil {
			return 0, err
		}
		return direct.call(n)
	}}
}

func pipInstall(t *scenarioRun) ([]row, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	return t.compare("A repeat of `pip install pandas` inside a run", installing, map[string]target{directName: atMost(1.5)},
		c.side("bash", pipProgram), t.outside(pipProgram, "rm -rf venv && python3 -m venv venv"))
}

func npmCI(t *scenarioRun) ([]row, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, err
	}
	if err := t.save("package.json", packageJSON); err != nil {
		return nil, err
	}
	const printLock = "npm install --silent --package-lock-only && cat package-lock.json"
	lock, err := output(t.command(os.Environ(), "bash", "-c", printLock))
	if err != nil {
		return nil, err
	}
	files := []object{{"path": "package.json", "content": packageJSON}, {"path": "package-lock.json", "content": lock}}
	inside := timed("Sandpit", npmProgram, func(code string) (string, error) {
		r, err := c.run("run_code", object{"language": "bash", "code": code, "files": files})
		return r.Stdout, err
	})
	return t.compare("A repeat of `npm ci` inside a run", installing, map[string]target{directName: atMost(1.5)},
		inside, t.outside(npmProgram, "rm -rf node_modules"))
}
