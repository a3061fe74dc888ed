// Package promise checks that the Go API, its JSON names and the MCP tools
// still offer all that testdata records. scripts/promise.sh records them anew.
package promise
