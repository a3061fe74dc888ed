package cli

import (
	"context"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit/internal/front/mcpserver"
	"github.com/sandpit/sandpit/internal/front/mcpserver/stdio"
)

// servesStdio is the annotation of a command that an MCP client starts.
const servesStdio = "serves-stdio"

// explainToClient serves the client that started cmd, if cmd failed before it could. A person at a terminal needs no more.
func (a *app) explainToClient(ctx context.Context, cmd *cobra.Command, cause error) {
	transport := cmd.Flags().Lookup("transport")
	isStdio := cmd.Annotations[servesStdio] != "" && (transport == nil || transport.Value.String() == "stdio")
	if !isStdio || a.served || isTerminal(a.stdin) {
		return
	}
	if err := stdio.Serve(ctx, mcpserver.Broken(forModel(cause)), a.stdin, a.stdout); err != nil {
		fmt.Fprintf(a.stderr, "%s: %v\n", cmd.Root().Name(), err)
	}
}

// forModel takes out of an error what it may quote of a secret: a part of a URL,
// or a value of the config file that lacks its quotes.
func forModel(cause error) string {
	message := regexp.MustCompile(`[^\s"]*[@?/][^\s"]*`).ReplaceAllStringFunc(cause.Error(), withoutSecrets)
	return regexp.MustCompile(`but found "[^"]*" instead`).ReplaceAllString(message, "but found a word without quotes")
}
