// Sandpit runs code for AI assistants in a sandbox, over MCP, over HTTP and
// from the command line. See "sandpit --help".
package main

import (
	"os"

	"github.com/sandpit/sandpit/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
