package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// UserName is the user that programs run as, where the tier lets Sandpit choose.
const UserName = "sandpit"

// noLeakCheck is for sandboxes with a seccomp filter. AddressSanitizer's search for leaks
// needs ptrace, which that denies, and would fail every program at its exit.
const noLeakCheck = "LSAN_OPTIONS=detect_leaks=0"

// baseEnv is the environment of every process in a sandbox. With proxyLoopback,
// clients send even requests for localhost to the proxy.
func baseEnv(dirs Dirs, tier []string, proxyPort int, proxyLoopback bool) []string {
	env := slices.Concat(
		[]string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "USER=" + UserName},
		tier,
		[]string{"HOME=" + dirs.Home, "TMPDIR=" + dirs.Tmp},
	)
	if proxyPort == 0 {
		return env
	}
	set := func(name, value string) { env = append(env, name+"="+value, strings.ToLower(name)+"="+value) }
	proxy := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	set("HTTP_PROXY", proxy)
	set("HTTPS_PROXY", proxy)
	if proxyLoopback {
		set("NO_PROXY", "0.0.0.0")
	} else {
		set("NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0")
	}
	return append(env, "NODE_USE_ENV_PROXY=1")
}

// lastWins drops each entry that a later one of the same name overrides.
func lastWins(env []string) []string {
	last := make(map[string]int, len(env))
	for i, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		last[name] = i
	}
	kept := env[:0]
	for i, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); last[name] == i {
			kept = append(kept, entry)
		}
	}
	return kept
}
