package mcpserver

import (
	"encoding/json"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/heap"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const (
	// maxHalf is the most that Claude Code can be told to show. Two such halves fit in a reply.
	maxHalf = 500_000
	// maxLine bounds an error or a note, which can quote the program.
	maxLine  = 4 << 10
	maxNotes = 20
	// fixedSize covers a result's short fields, names and headings, and the advice that a reply adds.
	fixedSize = 1 << 10
	// outputCopies is about how often output is copied on its way into both halves of a reply, and then into JSON.
	outputCopies = 16
)

// fit cuts a result until all but its list of files takes at most room bytes, as text or as JSON.
func fit(result *sandpit.Result, room int) {
	heap.Expect(outputCopies * (len(result.Stdout) + len(result.Stderr) + len(result.Result)))
	result.Error = tool.Cut(result.Error, maxLine)
	result.Notes = result.Notes[:min(len(result.Notes), maxNotes)]
	// Only in a small room can the rest take two thirds, and then the output matters more than the limit.
	room = max(room/3, room-fixedSize-tool.Size(result.Error)-fitLines(result.Notes)-fitLines(result.Installed))

	value := string(result.Result)
	share := tool.Share(room,
		tool.Size(result.Stdout), tool.Size(result.Stderr), tool.Size(result.BetweenCalls), tool.Size(value))
	for _, stream := range []*string{&result.Stdout, &result.Stderr, &result.BetweenCalls} {
		if cut := tool.Cut(*stream, share); cut != *stream {
			*stream, result.Truncated = cut, true
		}
	}
	if cut := tool.Cut(value, share); cut != value || portabilityOf(result.Result) == unreadable {
		result.Result, _ = json.Marshal(cut) // a string always encodes
		result.Truncated = result.Truncated || cut != value
	}
}

// fitLines cuts each line, and returns their size together.
func fitLines(lines []string) (size int) {
	for i := range lines {
		lines[i] = tool.Cut(lines[i], maxLine)
		size += tool.Size(lines[i]) + len(`note: \n`)
	}
	return size
}
