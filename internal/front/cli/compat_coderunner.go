package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit/internal/front/compat"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

// codeRunnerCommand is the command line of mcp-server-code-runner.
func codeRunnerCommand(app *app, name string) *cobra.Command {
	var transport, port, host string
	cmd := compatStdioCommand(app, name, compat.CodeRunner, false)
	serveStdio := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch transport {
		case "stdio":
			return serveStdio(cmd, args)
		case "http":
			listen := net.JoinHostPort(host, cmp.Or(port, os.Getenv("PORT"), "3088"))
			return app.serveHTTP(cmd.Context(), compat.CodeRunner, httpserver.Options{Listen: listen, MCPOnly: true})
		}
		return fmt.Errorf("--transport must be stdio or http, not %q", transport)
	}
	cmd.Flags().StringVarP(&transport, "transport", "t", "stdio", "stdio or http")
	cmd.Flags().StringVarP(&port, "port", "p", "", "the HTTP `PORT` (default $PORT, else 3088)")
	cmd.Flags().StringVar(&host, "host", "127.0.0.1", "the HTTP `ADDRESS`; any but loopback needs SANDPIT_TOKEN")
	return cmd
}
