package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
)

// listFolder gives a line for each file and folder directly in a folder, with the path that read_file takes.
// It returns "" where there is no such folder.
func (s *service) listFolder(ctx context.Context, id, folder string) (string, error) {
	runner := s.runnerFor(ctx)
	files, prefix, err := engine.Of(runner).ListFolder(ctx, engine.OptionsOf(runner).Caller, id, folder)
	var lines []string
	counts := map[string]int{}
	for _, file := range files {
		if name, _, isFolder := strings.Cut(file.Path[len(prefix):], "/"); isFolder {
			counts[name]++
		} else {
			lines = append(lines, fileLine(sandpit.FileInfo(file)))
		}
	}
	for name, count := range counts {
		lines = append(lines, fmt.Sprintf("%s/ (%s)\n", printable(prefix+name), countFiles(count)))
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), err
}
