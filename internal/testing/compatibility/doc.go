// Package compatibility checks that the Go API, its JSON names and the MCP tools
// still offer all that testdata records. scripts/record-compatibility.sh records them anew.
package compatibility
