package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/wire"
)

// Omitted is what a listing leaves out, by the reason. A folder that was not entered counts as one.
type Omitted struct {
	// TooMany are past wire.MaxListed or wire.MaxListedBytes. Counting stops at some millions.
	TooMany Tally
	// TooLong have paths that safefs.CheckPath refuses for their length.
	TooLong Tally
	// Unreadable are files and folders that a program took the permissions off.
	Unreadable Tally
	// Special are symbolic links, pipes, sockets and devices.
	Special Tally
}

// Tally is a count of paths, with the first of them. That is the guest's word, fit only to be quoted.
type Tally = wire.Tally

// Notes gives a sentence for each reason that left something out.
func (o Omitted) Notes() (notes []string) {
	note := func(tally Tally, why string) {
		if tally.Count == 1 {
			notes = append(notes, fmt.Sprintf("%.80q was left out: %s", tally.First, why))
		} else if tally.Count > 1 {
			notes = append(notes, fmt.Sprintf("%.80q and %d more were left out: %s", tally.First, tally.Count-1, why))
		}
	}
	note(o.TooMany, fmt.Sprintf("a run returns at most %d files, with %d MiB of paths; put them in an archive",
		wire.MaxListed, wire.MaxListedBytes>>20))
	note(o.TooLong, "the path is too long; put such files in an archive")
	note(o.Unreadable, "there is no permission to read there")
	note(o.Special, "only regular files are returned, not links, pipes or sockets")
	return notes
}

func omitted(o wire.Omitted) Omitted {
	for _, tally := range []*Tally{&o.TooMany, &o.TooLong, &o.Unreadable, &o.Special} {
		tally.Count = max(0, tally.Count)
	}
	return Omitted(o)
}

// A listing gathers the files of one answer from its frames.
type listing struct {
	files []wire.File
	bytes int
}

// add refuses more than an honest guest sends, which bounds the host's memory.
func (l *listing) add(files []wire.File) error {
	for _, file := range files {
		l.bytes += file.Bytes()
	}
	if len(l.files)+len(files) > wire.MaxListed || l.bytes > wire.MaxListedBytes {
		return errors.New("its guest listed too many files")
	}
	l.files = append(l.files, files...)
	return nil
}

// listed keeps the entries of a guest's listing that are safe to use, sorted by path.
func listed(files []wire.File) []FileInfo {
	infos := slices.Grow([]FileInfo(nil), len(files))
	for _, file := range files {
		if file.Size >= 0 && safefs.CheckPath(file.Path) == nil {
			infos = append(infos, FileInfo{file.Path, file.Size, file.Executable})
		}
	}
	slices.SortFunc(infos, func(a, b FileInfo) int { return strings.Compare(a.Path, b.Path) })
	// A file that is the same in the workspace and an output folder comes twice.
	return slices.CompactFunc(infos, func(a, b FileInfo) bool { return a.Path == b.Path })
}
