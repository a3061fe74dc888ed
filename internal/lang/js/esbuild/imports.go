package esbuild

import (
	"slices"
	"strings"
)

var (
	staticImport = pattern(`^(?:import |(?:import|export) (?:[^"=(]|"[^"]*" as)*? from )"([^"]*)"`)
	// Literals are matched too, so that a call inside one is passed over.
	importCall = pattern(`(?:^|[^\w$."'/]|\.\.\.)(?:require\d*(?:\.resolve)?|import)\((?:\s|` +
		comment + `)*"([^"]*)"\s*[,)]|` + literal)
)

// packages returns the specifiers in statements that name something to install.
func packages(statements []statement) (specifiers []string) {
	for _, s := range statements {
		if match := staticImport().FindStringSubmatch(s.text); match != nil {
			specifiers = append(specifiers, match[1])
		} else if strings.Contains(s.text, "require") || strings.Contains(s.text, "import(") {
			for _, match := range importCall().FindAllStringSubmatch(s.text, -1) {
				specifiers = append(specifiers, match[1])
			}
		}
	}
	return slices.DeleteFunc(specifiers, func(specifier string) bool { return !IsPackage(specifier) })
}

// IsPackage says whether specifier is neither a file nor built into the runtime.
func IsPackage(specifier string) bool {
	if specifier == "" || strings.ContainsAny(specifier[:1], "./#") {
		return false
	}
	if strings.Contains(specifier, ":") {
		return isURL(specifier)
	}
	return !strings.Contains(builtins, " "+specifier+" ")
}

// isURL says whether specifier is one that Deno alone can load.
func isURL(specifier string) bool {
	scheme, _, found := strings.Cut(specifier, ":")
	return found && slices.Contains([]string{"npm", "jsr", "https", "http"}, scheme)
}

// builtins are the modules that need no "node:". The list is closed: newer ones always need it.
const builtins = " _http_agent _http_client _http_common _http_incoming _http_outgoing _http_server" +
	" _stream_duplex _stream_passthrough _stream_readable _stream_transform _stream_wrap _stream_writable" +
	" _tls_common _tls_wrap assert assert/strict async_hooks buffer child_process cluster console constants" +
	" crypto dgram diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https" +
	" inspector inspector/promises module net os path path/posix path/win32 perf_hooks process punycode" +
	" querystring readline readline/promises repl stream stream/consumers stream/promises stream/web" +
	" string_decoder sys timers timers/promises tls trace_events tty url util util/types v8 vm wasi" +
	" worker_threads zlib "
