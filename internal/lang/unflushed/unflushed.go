// Package unflushed recovers what a C or C++ program printed and never flushed, because it crashed or was killed.
//
// The code in the folder "runtime" is linked into the program, and keeps stdout's buffer in a mapped file
// that the host reads afterwards. Unlike a signal handler, that also works for SIGKILL. Unlike line buffering,
// it costs nothing for each line, and a program that forgets to flush still keeps its interactor waiting.
package unflushed

import (
	"embed"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
)

const (
	suffix = ".unflushed"
	// Name is the file's, beside the built program, which finds it by its own name.
	Name = "main" + suffix
	// Size is the file's.
	Size = 16 << 10

	// Stdout is the source that every program needs, and Cout the one for sync_with_stdio(false).
	Stdout, Cout = "stdout.c", "cout.cpp"
	// CoutOption must be given to the linker with Cout.
	CoutOption = "-Wl,--wrap=_ZNSt8ios_base15sync_with_stdioEb"

	// pipeAtom is PIPE_BUF: a write of no more than this is never cut short.
	pipeAtom = 4096
)

//go:embed runtime
var runtime embed.FS

// Sources returns one of the two sources, and then its header.
func Sources(name string) []sandbox.File {
	source, _ := runtime.ReadFile("runtime/" + name)
	header, _ := runtime.ReadFile("runtime/area.h")
	constants := "#define SANDPIT_SUFFIX " + strconv.Quote(suffix) + "\n#define SANDPIT_SIZE " + strconv.Itoa(Size) + "\n"
	return []sandbox.File{{Path: name, Data: source}, {Path: "area.h", Data: append([]byte(constants), header...)}}
}

// Blank returns the file as a program must find it.
func Blank() sandbox.File { return sandbox.File{Path: Name, Data: make([]byte, Size)} }

// Read returns what is pending in the file, which the program may have filled with anything.
// killedAfter is the end of its output if it was killed from outside, and otherwise "".
func Read(file []byte, killedAfter string) (pending string) {
	const word, header = 8, 6 * 8
	if len(file) < header {
		return ""
	}
	size, self := uint64(len(file)), binary.LittleEndian.Uint64(file)
	// follow gives the offset that the pointer at an offset leads to, or size if that is outside the file.
	follow := func(at uint64) uint64 {
		if at > size-word {
			return size
		}
		return min(binary.LittleEndian.Uint64(file[at:])-self, size)
	}
	if redirected := follow(follow(word)) == size; self == 0 || redirected {
		return ""
	}
	for at := uint64(2 * word); at < header; at += 2 * word {
		if begin, end := follow(follow(at)), follow(follow(at+word)); begin < end && end < size {
			pending += withoutWritten(string(file[begin:end]), killedAfter)
		}
	}
	return pending
}

// withoutWritten allows for a kill during a flush, when the buffer still has what the pipe has taken.
// That looks the same as text that was printed twice, whose second copy is then lost.
func withoutWritten(buffer, output string) string {
	for n := len(buffer); n == len(buffer) || n > 0 && len(buffer) > pipeAtom; n-- {
		if strings.HasSuffix(output, buffer[:n]) {
			return buffer[n:]
		}
	}
	return buffer
}
