//go:build unix

package toolchain

import (
	"slices"
	"strings"
	"testing"
)

func TestShellGetsSdkmansMavenWithoutItsSettings(t *testing.T) {
	h := newHost(t, "~/tools/jdk/bin")
	const maven = ".sdkman/candidates/maven/"
	h.lay(map[string]string{
		"tools/jdk/bin/javac": "v21", "tools/jdk/bin/java": "v21", maven + "current": "->3.9",
		maven + "3.9/bin/mvn": "v3.9", maven + "3.9/lib/core.jar": "", maven + "3.9/conf/settings.xml": "", maven + "3.9/conf/logging/a": "",
	})
	table, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	shell, err := h.finder().Find(t.Context(), table.Shell())
	if err != nil {
		t.Fatal(err)
	}
	root := h.home + "/" + maven + "3.9"
	if !strings.Contains(shell.Env[0], root+"/bin") || !slices.Contains(shell.Dirs, root+"/lib") ||
		!slices.Contains(shell.Dirs, root+"/conf/logging") || withinAny(root+"/conf/settings.xml", shell.Dirs) {
		t.Errorf("%s, and it is shown %q", shell.Env[0], shell.Dirs)
	}
}
