// Sandpit runs code for AI assistants in a sandbox, over MCP, over HTTP and
// from the command line. See "sandpit --help".
package main

import (
	"os"

	"github.com/sandpit/sandpit/internal/front/cli"
	"github.com/sandpit/sandpit/internal/sandbox/cgroup"
)

func main() {
	release := cgroup.Claim()
	code := cli.Main(os.Args)
	release()
	os.Exit(code)
}
