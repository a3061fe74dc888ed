package wire

import (
	"bytes"
	"errors"
)

// ChunkSize is the most file data that one Put holds.
const ChunkSize = 256 << 10

// Chunk is a piece of a file. A file's chunks follow one another, up to the Last.
type Chunk struct {
	Path             string
	Executable, Last bool
	// Link makes the file a symbolic link to Data.
	// An Optional link, or file of one chunk, is left out where anything is in its way.
	Link, Optional bool
	// Attributes makes Data the Attributes of a file that is there, or of a folder, which is made.
	Attributes bool
	// Remove removes whatever lies at Path instead or, if Optional, only an empty folder.
	Remove bool
	// Copy makes the file a copy of the workspace's file that Data names, if it can.
	Copy bool
	Data []byte
}

const (
	flagExecutable = 1 << iota
	flagLast
	flagLink
	flagAttributes
	flagRemove
	flagOptional
	flagCopy
)

// Head is what precedes Data in a payload: a byte of flags, the path and a NUL.
func (c Chunk) Head() []byte {
	var flags byte
	if c.Executable {
		flags |= flagExecutable
	}
	if c.Last {
		flags |= flagLast
	}
	if c.Link {
		flags |= flagLink
	}
	if c.Attributes {
		flags |= flagAttributes
	}
	if c.Remove {
		flags |= flagRemove
	}
	if c.Optional {
		flags |= flagOptional
	}
	if c.Copy {
		flags |= flagCopy
	}
	return append(append([]byte{flags}, c.Path...), 0)
}

// ParseChunk reads a Put's payload. The chunk's Data shares its memory.
func ParseChunk(payload []byte) (Chunk, error) {
	if len(payload) > 0 {
		if path, data, ok := bytes.Cut(payload[1:], []byte{0}); ok {
			has := func(flag byte) bool { return payload[0]&flag != 0 }
			return Chunk{
				Path: string(path), Executable: has(flagExecutable), Last: has(flagLast), Link: has(flagLink),
				Optional: has(flagOptional), Attributes: has(flagAttributes), Remove: has(flagRemove), Copy: has(flagCopy),
				Data: data,
			}, nil
		}
	}
	return Chunk{}, errors.New("a file chunk has no path")
}
