package mcpserver

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const (
	// maxListed is how many entries a reply's list of files has.
	maxListed = 100
	// entrySize is what an entry takes beside its strings.
	entrySize = len(`{"pattern":"","count":100000,"size":1000000000,"first":"","last":"","saved_in":""},`)
	// maxExample is the longest path that is given as a group's first or last.
	maxExample = 200
)

// A fileList names some files, and sums up the others.
type fileList struct {
	files  []sandpit.FileInfo
	groups []fileGroup
}

// A fileGroup stands for several files: frames/ for all in that folder, frames/*.png for those
// of one type directly in it, and frames/*/ for all in its folders.
type fileGroup struct {
	Pattern string `json:"pattern"`
	Count   int    `json:"count"`
	Size    int64  `json:"size"`
	// First and Last are paths, from which the others can often be guessed.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
	// SavedIn is a folder of the host that has them all beneath it.
	SavedIn string `json:"saved_in,omitempty"`
}

// listFiles returns a list that takes at most room bytes, unless one entry for all the files is larger.
func listFiles(files []sandpit.FileInfo, room int) fileList {
	for entries := maxListed; ; entries /= 2 {
		if list := sumUp(files, entries); entries == 1 || list.size() <= room {
			return list
		}
	}
}

// A bunch is the files of a group.
type bunch struct {
	pattern string
	files   []sandpit.FileInfo
}

// sumUp starts with one bunch of all the files, and splits bunches while that leaves at most so many entries.
// It takes the smallest first, so a report beside a thousand frames keeps its name.
func sumUp(files []sandpit.FileInfo, entries int) (list fileList) {
	if len(files) <= entries {
		return fileList{files: files}
	}
	open := []bunch{{cmp.Or(commonFolder(files), "./"), files}}
	for spare := entries - 1; len(open) > 0; {
		slices.SortStableFunc(open, func(a, b bunch) int { return cmp.Compare(len(a.files), len(b.files)) })
		next := open[0]
		if open = open[1:]; len(next.files)-1 <= spare {
			list.files, spare = append(list.files, next.files...), spare-(len(next.files)-1)
		} else if parts := next.split(spare + 1); parts != nil {
			open, spare = append(open, parts...), spare-(len(parts)-1)
		} else {
			list.groups = append(list.groups, next.group())
		}
	}
	slices.SortFunc(list.files, func(a, b sandpit.FileInfo) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(list.groups, func(a, b fileGroup) int { return strings.Compare(a.Pattern, b.Pattern) })
	return list
}

// split divides a bunch by folder and by type into two or more, but at most so many, or returns nil.
// Where there are too many folders, they stay together.
func (b bunch) split(most int) []bunch {
	folder := commonFolder(b.files)
	for _, byFolder := range []bool{true, false} {
		parts := map[string][]sandpit.FileInfo{}
		for _, file := range b.files {
			name, _, isFolder := strings.Cut(file.Path[len(folder):], "/")
			switch {
			case !isFolder:
				name = "*" + path.Ext(name)
			case byFolder:
				name += "/"
			default:
				name = "*/"
			}
			if parts[name] = append(parts[name], file); len(parts) > most {
				break
			}
		}
		if len(parts) > 1 && len(parts) <= most {
			var bunches []bunch
			for _, name := range slices.Sorted(maps.Keys(parts)) {
				bunches = append(bunches, bunch{folder + name, parts[name]})
			}
			return bunches
		}
	}
	return nil
}

func (b bunch) group() fileGroup {
	group := fileGroup{Pattern: b.pattern, Count: len(b.files)}
	first, last, saved := b.files[0].Path, b.files[0].Path, b.files[0].SavedAs
	for _, file := range b.files {
		group.Size += file.Size
		first, last, saved = min(first, file.Path), max(last, file.Path), commonStart(saved, file.SavedAs)
	}
	if len(first) <= maxExample && len(last) <= maxExample {
		group.First, group.Last = first, last
	}
	group.SavedIn, _ = filepath.Split(saved)
	return group
}

// commonFolder ends with a slash, unless it is empty.
func commonFolder(files []sandpit.FileInfo) string {
	start := files[0].Path
	for _, file := range files {
		start = commonStart(start, file.Path)
	}
	folder, _ := path.Split(start)
	return folder
}

func commonStart(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// size is at least the bytes that the list takes, as text or as JSON.
func (l fileList) size() (size int) {
	for _, file := range l.files {
		size += entrySize + tool.Size(file.Path+file.MIMEType+file.SavedAs)
	}
	for _, group := range l.groups {
		size += entrySize + tool.Size(group.Pattern+group.First+group.Last+group.SavedIn)
	}
	return size
}

func (l fileList) String() string {
	var text strings.Builder
	for _, file := range l.files {
		text.WriteString(fileLine(file))
	}
	for _, group := range l.groups {
		line := fmt.Sprintf("%s (%d files, %d bytes)", group.Pattern, group.Count, group.Size)
		if group.First != "" {
			line += " from " + group.First + " to " + group.Last
		}
		if group.SavedIn != "" {
			line += " saved in " + group.SavedIn
		}
		text.WriteString(printable(line) + "\n")
	}
	return text.String()
}

func fileLine(file sandpit.FileInfo) string {
	line := fmt.Sprintf("%s (%s, %d bytes)", file.Path, file.MIMEType, file.Size)
	if file.SavedAs != "" {
		line += " saved as " + file.SavedAs
	}
	return printable(line) + "\n"
}

func countFiles(count int) string {
	if count == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", count)
}
