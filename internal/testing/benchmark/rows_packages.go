//go:build linux

package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/layout"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/sandbox/tiers"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const (
	pandasProgram program = "import pandas as pd\nprint(pd.DataFrame({'a': [%d, 1]})['a'].sum())"
	chartProgram  program = "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9, 16])\n" +
		"plt.savefig('chart.png')\nplt.close()\nprint(%d + 1)"
)

var refilled = pace{rounds: 1, calls: 9, refilled: true}

func packageRows() []scenario {
	return []scenario{
		{"environment-lookup", environmentLookup}, {"pandas", pandas}, {"matplotlib", matplotlib},
		{"pip-install", pipInstall}, {"npm-ci", npmCI}, {"copy-mount", copyMount},
	}
}

// installed has Sandpit install a module, and returns variables with which a direct start imports those very files.
func (t *scenarioRun) installed(module string) (*client, []string, error) {
	c, err := t.mcp()
	if err != nil {
		return nil, nil, err
	}
	code := fmt.Sprintf("import os, %s\nprint(os.path.realpath(%[1]s.__path__[0]))", module)
	r, err := c.run("run_code", object{"language": "python", "code": code})
	return c, []string{"PYTHONPATH=" + filepath.Dir(strings.TrimSpace(r.Stdout)), "MPLCONFIGDIR=" + t.dir}, err
}

func pandas(t *scenarioRun) ([]row, error) {
	c, env, err := t.installed("pandas")
	if err != nil {
		return nil, err
	}
	return t.compare("Imports pandas, once the pool has refilled", refilled, map[string]target{directName: atMost(0.1)},
		c.side("python", pandasProgram), t.direct(directName, pandasProgram, env, t.python, "-c"))
}

func matplotlib(t *scenarioRun) ([]row, error) {
	c, env, err := t.installed("matplotlib")
	if err != nil {
		return nil, err
	}
	start := t.direct(directName, chartProgram, env, t.python, "-c")
	direct := side{directName, func(n int64) (time.Duration, error) {
		took, err := start.call(n)
		if err != nil {
			return 0, err
		}
		chart, err := os.Open(filepath.Join(t.dir, "chart.png"))
		if err != nil {
			return 0, err
		}
		defer chart.Close()
		_, err = png.Decode(chart)
		return took, errors.Join(err, os.Remove(chart.Name()))
	}}
	return t.compare("Draws a matplotlib chart, once the pool has refilled", refilled,
		map[string]target{directName: atMost(0.3)}, c.chart(), direct)
}

// chart is the side that draws a chart and gets it back as an image.
func (c *client) chart() side {
	return side{"Sandpit", func(n int64) (time.Duration, error) {
		start := time.Now()
		r, err := c.call("run_code", object{"language": "python", "code": chartProgram.with(n)})
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		if len(r.Content) != 2 || !strings.Contains(r.text(), fmt.Sprint(n+1)) {
			return 0, fmt.Errorf("want %d and one image, got %d blocks: %s", n+1, len(r.Content), r.text())
		}
		_, err = png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Content[1].Data)))
		return took, err
	}}
}

// environmentLookup calls the resolver in this process, because a client cannot time that step alone.
func environmentLookup(t *scenarioRun) ([]row, error) {
	if _, _, err := t.installed("pandas"); err != nil {
		return nil, err
	}
	store, err := cache.Open(t.cacheDir, 0)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	manager := packages.New(store, packages.Options{Ecosystems: ecosystems.All()})
	defer manager.Close()
	tc := t.used["python"]
	tier, _ := tiers.Lookup(t.isolation)
	runtime := &toolchain.Runtime{Toolchain: tc, Backend: tier.New(sandbox.Options{CacheDir: t.cacheDir})}
	all, err := t.measure(backToBack, side{"Sandpit", func(n int64) (time.Duration, error) {
		source, err := layout.Program(tc.Language, pandasProgram.with(n), nil)
		if err != nil {
			return 0, err
		}
		start := time.Now()
		environment, err := manager.Resolve(t.ctx, packages.Need{Runtime: runtime, Program: source, Imports: []string{"pandas"}})
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		defer environment.Release()
		if environment == nil || environment.Packages["pandas"] == "" || len(environment.Installed) > 0 {
			return 0, errors.New("the cache did not have the environment that Sandpit had just installed")
		}
		return took, nil
	}})
	if err != nil {
		return nil, err
	}
	return []row{absolute("Finds pandas' cached environment", all[0], under(2))}, nil
}
