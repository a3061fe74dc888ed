package cli

import (
	"testing"
	"time"
)

func TestTheBarStaysOnOneLineAndObeysNoMessage(t *testing.T) {
	for want, got := range map[string]string{
		"[=====               ] 1/4 2s cases":            barLine(1, 4, 2500*time.Millisecond, "cases", 80),
		"[   <=>              ] 0s installing a  [2Jb":   barLine(0, 0, 300*time.Millisecond, "installing a\n\x1b[2Jb", 80),
		"[                <=> ] 1s building a very long": barLine(0, 0, 1800*time.Millisecond, "building a very long name", 47),
	} {
		if got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}
