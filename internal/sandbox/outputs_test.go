package sandbox

import (
	"fmt"
	"testing"
)

func TestTheOperatorsMountsComeBeforeOutputFolders(t *testing.T) {
	for mount, want := range map[string]string{
		"/mnt/c/work":    "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] true",
		"/mnt/database":  "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] true",
		"/mnt/data/in":   "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] false",
		"/mnt/data":      "[/mnt/user-data/outputs /tmp/outputs] [/mnt/user-data] false",
		"/mnt/user-data": "[/mnt/data /tmp/outputs] [/mnt/data] true",
		"/mnt":           "[/tmp/outputs] [] false",
		"/tmp":           "[/mnt/data /mnt/user-data/outputs] [/mnt/data /mnt/user-data] true",
	} {
		var d Dirs
		d.AddOutputs(View{Mounts: []ResolvedMount{{Mount{Source: mount}, "/real"}}}, func(host string) string { return host })
		if got := fmt.Sprint(d.Outputs, d.OutputMounts, d.linksInputs); got != want {
			t.Errorf("%s: got %s", mount, got)
		}
	}
}
