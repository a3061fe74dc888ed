package guest

import (
	"bytes"
	"os"
	"strconv"
)

// procFolder is the /proc of the guest's own PID namespace.
var procFolder = "/proc"

func procPath(pid int, name string) string { return procFolder + "/" + strconv.Itoa(pid) + "/" + name }

// readProc reads a file in /proc, which is empty once its process has gone.
func readProc(path string) []byte {
	data, _ := os.ReadFile(path)
	return data
}

func namesIn(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// statFields returns the fields of a process's stat that follow its name, so that index 0 is its state.
func statFields(pid int) [][]byte {
	stat := readProc(procPath(pid, "stat"))
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

// procValue reads the number that follows key in a file such as status. It is -1 where there is none.
func procValue(data []byte, key string) int64 { return valueAfter(data, "\n"+key+":") }

func valueAfter(data []byte, label string) int64 {
	_, rest, _ := bytes.Cut(data, []byte(label))
	for field := range bytes.FieldsSeq(rest) {
		return number(field)
	}
	return -1
}

func number(field []byte) int64 {
	n, _ := strconv.ParseInt(string(field), 10, 64)
	return n
}
