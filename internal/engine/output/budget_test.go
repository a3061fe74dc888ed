package output

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sandpit/sandpit/internal/engine/output/spool"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// A crowd reserves room for files and writes none.
type crowd struct {
	*Store
	buffers *spool.Store
}

func newCrowd(t *testing.T) crowd {
	store := NewStore()
	t.Cleanup(store.Close)
	return crowd{store, spool.NewStore(t.TempDir(), StoreBudget, store.Reclaim)}
}

// add returns why each file is refused.
func (c crowd) add(caller, id string, mebibytes ...int64) []error {
	var files []sandbox.FileInfo
	for _, size := range mebibytes {
		files = append(files, sandbox.FileInfo{Size: size << 20})
	}
	run := NewRecord(c.buffers, 0)
	refused, _ := c.Expect(caller, run, files, 4<<30)
	c.Add(caller, id, run, Rich)
	return refused
}

func TestFilesEvictOnlyWhatHelpsAndIsIdle(t *testing.T) {
	c := newCrowd(t)
	c.add("", "small", 1)
	c.add("", "a", 400)
	c.add("", "b", 400)
	a, b := c.Get("", "a"), c.Get("", "b")
	refused := c.add("", "c", 400, 1, 2000)
	if !errors.Is(refused[0], ErrCrowded) || refused[1] != nil || !errors.Is(refused[2], errPastBudget) {
		t.Errorf("while two are being read: %v", refused)
	}
	b.Release()
	if err := c.add("", "d", 400)[0]; err != nil || c.Evicted("", "a") || !c.Evicted("", "b") || c.Evicted("", "small") {
		t.Errorf("want only the idle large run gone, got the error %v", err)
	}
	a.Release()
	if c.Close(); c.reserved.Load() != 0 {
		t.Errorf("%d bytes stay reserved", c.reserved.Load())
	}
}

func TestACallerDoesNotEvictWhatAnotherIsAboutToRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		c.add("ada", "a", 400)
		c.add("bob", "b", 400)
		if err := c.add("bob", "newer", 400)[0]; err != nil || !c.Evicted("bob", "b") || c.Evicted("ada", "a") {
			t.Errorf("want the caller's own run gone, got the error %v", err)
		}
		if err := c.add("eve", "early", 400)[0]; !errors.Is(err, ErrCrowded) {
			t.Errorf("got the error %v", err)
		}
		time.Sleep(grace)
		c.Get("ada", "a").Release()
		if err := c.add("eve", "later", 400)[0]; err != nil || c.Evicted("ada", "a") {
			t.Errorf("want the unread run gone, got the error %v", err)
		}
	})
}

func TestACallerCannotHoldAllTheRoomAgainstAnother(t *testing.T) {
	c := newCrowd(t)
	c.add("eve", "a", 512)
	c.add("eve", "b", 512)
	if err := c.add("ada", "c", 100)[0]; err != nil || !c.Evicted("eve", "a") {
		t.Errorf("got the error %v", err)
	}
}

func TestASessionsFileNeedsRoomWhileItIsOpen(t *testing.T) {
	c := newCrowd(t)
	c.add("", "full", 1024)
	source := func(_ string, _ int64, w io.Writer) error {
		_, err := io.WriteString(w, "content")
		return err
	}
	full := c.Get("", "full")
	if _, err := c.Copy("", c.buffers, source, "a", 100); !errors.Is(err, ErrCrowded) {
		t.Errorf("got the error %v", err)
	}
	full.Release()
	file, err := c.Copy("", c.buffers, source, "a", 100)
	if err != nil {
		t.Fatal(err)
	}
	if file.Close(); c.reserved.Load() != 0 {
		t.Errorf("%d bytes stay reserved", c.reserved.Load())
	}
}

func TestEscapedPathsAreUTF8AndLeadBack(t *testing.T) {
	pieces := rapid.SampledFrom([]string{escape, "\xe9", "\xef", "\xbf", "\xbd", "E9", "e9", "E", "2F", "é", "/"})
	rapid.Check(t, func(t *rapid.T) {
		path := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		escaped := EscapePath(path)
		ordinary := utf8.ValidString(path) && !strings.Contains(path, escape)
		if !utf8.ValidString(escaped) || UnescapePath(escaped) != path || ordinary && escaped != path {
			t.Fatalf("%q became %q", path, escaped)
		}
	})
}
