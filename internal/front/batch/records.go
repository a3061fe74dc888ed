package batch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/sandpit/sandpit/internal/text"
)

// records reads back the results in a file.
type records struct {
	name   string
	reader *bufio.Reader
	// head is the next record, or nil after the last. It starts at offset.
	head   *record
	offset int64
	row    int
}

func readRecords(file *os.File) (*records, error) {
	r := &records{name: file.Name(), reader: bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), 64<<10)}
	return r, r.advance()
}

// lastRecord checks a whole file. It returns the input line of the last result, and where that result ends.
func lastRecord(file *os.File) (line int, end int64, err error) {
	r, err := readRecords(file)
	for ; err == nil && r.head != nil; err = r.advance() {
		line = r.head.Line
	}
	return line, r.offset, err
}

// advance moves to the next record. One that a kill cut short counts as the end.
func (r *records) advance() error {
	previous := 0
	if r.head != nil {
		previous = r.head.Line
		r.offset += int64(len(r.head.text))
		r.head = nil
	}
	for {
		r.row++
		row, err := r.reader.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return err
		}
		content := bytes.TrimSpace(text.TrimBOM(row))
		if err == io.EOF && torn(content) {
			return nil
		}
		if len(content) == 0 {
			r.offset += int64(len(row))
			continue
		}
		next := record{text: row}
		if json.Unmarshal(content, &next) != nil || next.Status == "" || next.Line < 1 {
			return fmt.Errorf("cannot resume: line %d of %s is not a result of a batch", r.row, r.name)
		}
		if next.Line <= previous {
			return fmt.Errorf("cannot resume: line %d of %s is out of order", r.row, r.name)
		}
		if err == nil {
			r.head = &next
		}
		return nil
	}
}

// torn reports whether a last line with no newline is the start of a record. After
// a power cut, a file can also end in zeros.
func torn(content []byte) bool {
	start := strings.TrimRight(string(content[:min(len(content), len(recordStart))]), "\x00")
	return strings.HasPrefix(recordStart, start)
}
