package sandbox

import (
	"fmt"
	"testing"
)

func TestTheOperatorsMountsComeBeforeOutputFolders(t *testing.T) {
	for mount, want := range map[string]string{
		"/mnt/c/work":    "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] [/mnt/data /mnt/user-data/uploads]",
		"/mnt/database":  "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] [/mnt/data /mnt/user-data/uploads]",
		"/mnt/data/in":   "[/mnt/data /mnt/user-data/outputs /tmp/outputs] [/mnt/data /mnt/user-data] [/mnt/user-data/uploads]",
		"/mnt/data":      "[/mnt/user-data/outputs /tmp/outputs] [/mnt/user-data] [/mnt/user-data/uploads]",
		"/mnt/user-data": "[/mnt/data /tmp/outputs] [/mnt/data] [/mnt/data]",
		"/mnt":           "[/tmp/outputs] [] []",
		"/tmp":           "[/mnt/data /mnt/user-data/outputs] [/mnt/data /mnt/user-data] [/mnt/data /mnt/user-data/uploads]",
	} {
		var d Dirs
		d.AddOutputs(View{Mounts: []ResolvedMount{{Mount: Mount{Source: mount}, Real: "/real"}}}, func(host string) string { return host })
		if got := fmt.Sprint(d.Outputs, d.OutputMounts, d.Inputs); got != want {
			t.Errorf("%s: got %s", mount, got)
		}
	}
}

func TestTheWorkingFolderIsNeverAtAMount(t *testing.T) {
	for mount, want := range map[string]string{
		"/mnt/database": "/mnt/data", "/mnt": "/workspace", "/mnt/data": "/workspace", "/mnt/data/in": "/workspace",
	} {
		view := View{Mounts: []ResolvedMount{{Mount: Mount{Source: mount}, Real: "/real"}}}
		if got := (Spec{WorkInData: true}).WorkspaceName(view, func(host string) string { return host }); got != want {
			t.Errorf("with a mount at %s it is %s, want %s", mount, got, want)
		}
	}
}
