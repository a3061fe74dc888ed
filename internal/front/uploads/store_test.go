package uploads

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/sandpit/sandpit/internal/engine"
)

var small = Limits{Bytes: 10, Count: 2, Lifetime: time.Hour}

func add(s *Store, caller, id, content string) error {
	_, err := s.Add(caller, id, strings.NewReader(content), -1, small)
	return err
}

func want(t *testing.T, what string, got, kind error) {
	t.Helper()
	if !errors.Is(got, kind) {
		t.Errorf("%s: got %v, want %v", what, got, kind)
	}
}

func TestEachCallerHasAQuotaOfBytesAndOfFiles(t *testing.T) {
	s := NewStore(t.TempDir())
	defer s.Close()
	want(t, "past the quota", add(s, "ann", "x", "12345678901"), engine.ErrTooLarge)
	want(t, "within it", add(s, "ann", "a", "123456"), nil)
	want(t, "past what is left", add(s, "ann", "x", "12345"), engine.ErrTooLarge)
	want(t, "all that is left", add(s, "ann", "b", "1234"), nil)
	want(t, "one too many", add(s, "ann", "x", ""), engine.ErrTooLarge)
	want(t, "another caller's", add(s, "bob", "c", "1234567890"), nil)
	want(t, "removing another's", s.Remove("bob", "a"), engine.ErrNotFound)
	want(t, "removing one's own", s.Remove("ann", "a"), nil)
	s.maxFiles = 2
	want(t, "past the descriptors", add(s, "ann", "x", "123456"), engine.ErrUnavailable)
	s.maxFiles = 3
	want(t, "in the freed room", add(s, "ann", "d", "123456"), nil)
}

func TestAFailedUploadLeavesNothing(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("broken")
	s := NewStore(dir)
	_, err := s.Add("ann", "a", io.MultiReader(strings.NewReader("12"), iotest.ErrReader(broken)), 10, small)
	want(t, "broken", err, broken)
	_, err = s.Add("ann", "a", strings.NewReader("12"), 10, small)
	want(t, "short", err, io.ErrUnexpectedEOF)
	_, err = s.Add("ann", "a", iotest.ErrReader(broken), 11, small)
	want(t, "declared too large, and so unread", err, engine.ErrTooLarge)
	_, err = s.Add("ann", "a", iotest.ErrReader(broken), 1<<61, Limits{Bytes: 1 << 62, Count: 1})
	want(t, "larger than the disk, and so unread", err, ErrDiskFull)
	if entries, _ := os.ReadDir(dir); len(entries)+len(s.used)+len(s.byID)+s.files > 0 {
		t.Errorf("left: %v, %v, %v, %d", entries, s.used, s.byID, s.files)
	}
}

func TestAnUploadExpiresButOutlastsItsHolds(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := NewStore(dir)
		want(t, "adding", add(s, "ann", "a", "1234567890"), nil)
		if entries, _ := os.ReadDir(dir); len(entries) > 0 && runtime.GOOS != "windows" {
			t.Errorf("the upload has a name: %v", entries)
		}
		time.Sleep(time.Hour - time.Second)
		content, release, err := s.Hold("ann", "a")
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Second)
		_, _, err = s.Hold("ann", "a")
		want(t, "expired", err, engine.ErrNotFound)
		want(t, "while it is held", add(s, "ann", "b", "1"), engine.ErrTooLarge)
		source, _ := content.Open()
		if data, err := io.ReadAll(source); string(data) != "1234567890" {
			t.Errorf("read %q, %v", data, err)
		}
		release()
		if len(s.used)+len(s.byID)+s.files > 0 {
			t.Errorf("left: %v, %v, %d", s.used, s.byID, s.files)
		}
	})
}
