package sandpit_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestWholeInputIsAReadOnlyFileAndStreamedInputIsAPipe(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{})
	requests := []sandpit.Request{
		python(`import mmap, os, sys
assert mmap.mmap(0, 0, prot=mmap.PROT_READ)[:] == sys.stdin.buffer.read() and sys.stdin.seek(0) == 0
try: os.write(0, b"x")
except OSError: print(os.fstat(0).st_size, open("/dev/stdin").read(), sys.stdin.read())`),
		node(`var fs = require("fs")
console.log(fs.fstatSync(0).size, fs.readFileSync("/dev/stdin", "utf8"), fs.readFileSync(process.stdin.fd, "utf8"))`),
		bash(`[[ -f /dev/stdin ]] && echo "$(wc -c </dev/stdin) $(cat /dev/stdin) $(cat)"`),
	}
	for _, request := range requests {
		session := runner.NewSession()
		for _, r := range []runs{runner, session} {
			request.Stdin = "first"
			prints(t, r, request, "5 first first\n")
			request.Stdin = "2nd"
			prints(t, r, request, "3 2nd 2nd\n")
		}
		session.Close()
	}
	for _, request := range []sandpit.Request{
		python("import os, stat\nstat.S_ISFIFO(os.fstat(0).st_mode) and print(input())"), bash("[[ -p /dev/stdin ]] && cat"),
	} {
		request.Input = strings.NewReader("streamed\n")
		prints(t, runner, request, "streamed\n")
	}
}

// countInput prints whether its input is a file, and its size. It holds little of it at once.
const countInput = `import os, sys
print(sys.stdin.seekable(), sum(map(len, iter(lambda: os.read(0, 1 << 16), b""))))`

func TestLargeInputTakesNoneOfTheProgramsMemory(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Disk: 96 << 20})
	data := make([]byte, 49<<20)
	request := python(countInput)
	request.Folder, request.MemoryMB = fstest.MapFS{"half": {Data: data[:48<<20]}, "more": {Data: data}}, 32
	for name, want := range map[string]string{"half": "True 50331648\n", "more": "False 51380224\n"} {
		request.StdinFile = name
		if result := prints(t, runner, request, want); result.PeakMemoryBytes > 24<<20 {
			t.Errorf("%s: the peak is %d MiB", name, result.PeakMemoryBytes>>20)
		}
	}
}

// failingFolder's files fail after their first read.
type failingFolder struct{ files fstest.MapFS }

func (f failingFolder) Open(name string) (fs.File, error) {
	file, err := f.files.Open(name)
	return &failingFile{File: file}, err
}

type failingFile struct {
	fs.File
	used bool
}

func (f *failingFile) Read(p []byte) (int, error) {
	if f.used {
		return 0, errors.New("the disk failed")
	}
	f.used = true
	return f.File.Read(p)
}

func TestInputThatTheHostCannotReadIsNeverTakenForTheWhole(t *testing.T) {
	runner := sandpittest.Runner(t, sandpit.Policy{Disk: 8 << 20})
	folder := failingFolder{fstest.MapFS{"file": {Data: make([]byte, 1<<20)}, "pipe": {Data: make([]byte, 5<<20)}}}
	for _, request := range []sandpit.Request{python(countInput), bash("wc -c")} {
		for name := range folder.files {
			request.Folder, request.StdinFile = folder, name
			result := expect(t, runner, request, sandpit.StatusInternalError, "the disk failed")
			if !result.Retry || result.Stdout != "" {
				t.Errorf("%s: got %s", name, show(result))
			}
		}
	}
}
