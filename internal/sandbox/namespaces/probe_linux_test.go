package namespaces

import (
	"strings"
	"testing"
)

func TestFixNamesTheHostsOwnObstacle(t *testing.T) {
	for setting, want := range map[[2]string]string{
		{"kernel/apparmor_restrict_unprivileged_userns", "1"}: `profile sandpit "/opt/my tools/sandpit" flags=(unconfined) { userns, }`,
		{"kernel/unprivileged_userns_clone", "0"}:             "kernel.unprivileged_userns_clone=1",
		{"user/max_user_namespaces", "0"}:                     "user.max_user_namespaces=",
		{}:                                                    "--security-opt seccomp=unconfined",
	} {
		read := func(name string) string { return map[string]string{setting[0]: setting[1]}[name] }
		if got := fix(read, "/opt/my tools/sandpit"); !strings.Contains(got, want) {
			t.Errorf("%v: got %q", setting, got)
		}
	}
}
