//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const copyProgram program = `cd "$SANDPIT_COPY" && echo edited > new.txt && echo $((%d + 1))`

// copyMount compares a run in a large repository with one in an empty folder. Each changes a file, and so makes a patch.
func copyMount(t *scenarioRun) ([]row, error) {
	var sides []side
	for _, files := range []int{t.count(100_000), 0} {
		dir := filepath.Join(t.dir, fmt.Sprint(files))
		if err := fillFolder(dir, files); err != nil {
			return nil, err
		}
		c, err := t.stdio(t.sandpit("mcp", "--mount", dir+":copy"))
		if err != nil {
			return nil, err
		}
		sides = append(sides, c.side("bash", copyProgram))
	}
	sides[1].name = "an empty folder"
	return t.compare("Bash in a copy mount of 100,000 files", pace{rounds: 5, calls: 10, refilled: true},
		map[string]target{sides[1].name: atMost(1.1)}, sides[0], sides[1])
}

func fillFolder(dir string, files int) error {
	err := os.Mkdir(dir, 0o755)
	for i := 0; i < files && err == nil; i++ {
		folder := filepath.Join(dir, fmt.Sprint(i/1000), fmt.Sprint(i/100))
		if err = os.MkdirAll(folder, 0o755); err == nil {
			err = os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), []byte("text\n"), 0o644)
		}
	}
	return err
}
