package build

import (
	"fmt"
	"regexp"
	"sync"
)

// The first errors matter most; the last lines hold the linker's and the count.
const (
	keptHead = 192 << 10
	keptTail = 16 << 10
)

// colours matches what some compilers, such as Scala's, print even into a pipe.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// diagnostics keeps the start and the end of what a compiler prints.
type diagnostics struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (d *diagnostics) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total += int64(len(data))
	room := min(keptHead-len(d.head), len(data))
	d.head = append(d.head, data[:room]...)
	d.tail = append(d.tail, data[room:]...)
	d.tail = d.tail[max(0, len(d.tail)-keptTail):]
	return len(data), nil
}

func (d *diagnostics) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.total == 0 {
		return ""
	}
	text := string(d.head) + string(d.tail)
	if cut := d.total - int64(len(d.head)+len(d.tail)); cut > 0 {
		text = fmt.Sprintf("%s\n[%d bytes of diagnostics cut]\n%s", d.head, cut, d.tail)
	}
	return colours().ReplaceAllString(text, "")
}
