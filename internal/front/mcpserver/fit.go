package mcpserver

import (
	"encoding/json"
	"fmt"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const (
	// maxLine bounds an error or a note, which can quote the program.
	maxLine  = 4 << 10
	maxNotes = 20
	// fixedSize covers a result's short fields, names and headings.
	fixedSize = 1 << 10
	// fileEntrySize is what a listed file takes beside its strings.
	fileEntrySize = len(`{"path":"","size":1000000000,"mime_type":"","saved_as":""},`)
)

// fit cuts a result until it takes at most room bytes, as text or as JSON.
// It returns how many files it took off the list.
func fit(result *sandpit.Result, room int) (unlisted int) {
	result.Error = tool.Cut(result.Error, maxLine)
	result.Notes = result.Notes[:min(len(result.Notes), maxNotes)]
	room -= fixedSize + tool.Size(result.Error) + fitLines(result.Notes) + fitLines(result.Installed)

	listing := 0
	for i, file := range result.Files {
		size := tool.Size(file.Path) + tool.Size(file.SavedAs) + len(file.MIMEType) + fileEntrySize
		if listing+size > room/2 {
			result.Files, unlisted = result.Files[:i], len(result.Files)-i
			break
		}
		listing += size
	}

	value := string(result.Result)
	share := tool.Share(room-listing,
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
	return unlisted
}

// noteUnlisted is for the structured half. The text lists fewer files, and gives its own count.
func noteUnlisted(result *sandpit.Result, unlisted int) {
	if unlisted > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d more files are not listed", unlisted))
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
