package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/text"
)

func serveCommand(app *app) *cobra.Command {
	var options httpserver.Options
	var surface, secretFile string
	var private bool
	var apis []string
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.StringVar(&options.Listen, "listen", httpserver.DefaultListen, "listen on `ADDR`; any but loopback needs a token")
	flags.StringVar(&options.TokenFile, "token-file", "",
		"`FILE` of NAME TOKEN lines, read again on SIGHUP; SANDPIT_TOKEN gives one token")
	flags.StringSliceVar(&apis, "api", nil, "also serve the API of the service `NAME`: "+apiNames())
	flags.StringVar(&options.CertFile, "tls-cert", "", "serve HTTPS with the PEM certificate chain in `FILE`")
	flags.StringVar(&options.KeyFile, "tls-key", "", "`FILE` with that certificate's private key")
	flags.StringSliceVar(&options.ServerNames, "server-name", nil, "answer to the host `NAME`, as behind a reverse proxy")
	flags.DurationVar(&options.DrainDelay, "drain-delay", 0,
		"after SIGTERM, take calls for at least this `TIME` while /readyz fails")
	flags.StringVar(&options.ClusterListen, "cluster-listen", "", "`IP:PORT` at which other replicas reach this one")
	flags.StringSliceVar(&options.ClusterPeers, "cluster-peer", nil,
		"`HOST:PORT` of other replicas, for Idempotency-Key and the list of sessions; a name may stand for many")
	flags.StringVar(&secretFile, "cluster-secret-file", "",
		"`FILE` with the secret that replicas share; or set SANDPIT_CLUSTER_SECRET")

	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP and a JSON API over HTTP",
		Example: `  sandpit serve
  curl http://127.0.0.1:8787/v1/run -d '{"language": "python", "code": "print(6 * 7)"}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if private {
				return app.servePrivate(cmd.Context())
			}
			if err := fillFromVariables(flags); err != nil {
				return err
			}
			if options.APIs, err = newAPIs(apis); err != nil {
				return err
			}
			if options.ClusterSecret, err = clusterSecret(secretFile); err != nil {
				return err
			}
			return app.serveHTTP(cmd.Context(), surface, options, secretFile)
		},
	}
	cmd.Flags().AddFlagSet(flags)
	compatFlag(cmd, &surface)
	cmd.Flags().BoolVar(&private, "private", false,
		"serve only the parent process, and end with it: read settings from stdin, and print a URL and a token")
	cmd.MarkFlagsMutuallyExclusive("private", "compat")
	flags.VisitAll(func(flag *pflag.Flag) { cmd.MarkFlagsMutuallyExclusive("private", flag.Name) })
	return cmd
}

// fillFromVariables gives each flag that was not given the value of its SANDPIT_* variable.
func fillFromVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "SANDPIT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !flag.Changed {
			if bad := flag.Value.Set(value); bad != nil {
				err = fmt.Errorf("%s: %w", name, bad)
			}
		}
	})
	return err
}

func clusterSecret(file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv("SANDPIT_CLUSTER_SECRET")), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("--cluster-secret-file: %w", err)
	}
	secret, err := text.Decode(data)
	return strings.TrimSpace(secret), err
}

// serveHTTP serves a --compat surface, or "" for Sandpit's own, until ctx ends and
// the server has drained. No mount may reveal the server's keys or the further secrets.
func (a *app) serveHTTP(ctx context.Context, surface string, options httpserver.Options, secrets ...string) (err error) {
	options.Token = os.Getenv("SANDPIT_TOKEN")
	options.TokenFile = cmp.Or(options.TokenFile, os.Getenv("SANDPIT_TOKEN_FILE"))
	options.Log = slog.New(slog.NewJSONHandler(a.stderr, nil))
	var hidden []string
	for _, path := range append(secrets, options.TokenFile, options.KeyFile) {
		if path == "" {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		hidden = append(hidden, path)
	}
	if options.Runner, err = a.openSurface(surface, hidden...); err != nil {
		return err
	}
	options.Config = func() (*config.Loaded, error) { return a.readSurface(surface, hidden...) }
	options.MCP = func(runner *sandpit.Runner) (*mcp.Server, error) { return surfaceServer(surface, runner) }

	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer close(hangups)
	defer signal.Stop(hangups)
	server, err := httpserver.New(options)
	if err != nil {
		return err
	}
	go func() {
		for range hangups {
			if err := server.Reload(); err != nil {
				options.Log.Error("reload failed; what was loaded before stays in force", "error", err.Error())
			} else {
				options.Log.Info("reloaded")
			}
		}
	}()
	return server.Serve(ctx)
}
