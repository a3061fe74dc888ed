package esbuild

import (
	"bufio"
	"os"
	"runtime/debug"
)

// Entry is the one argument that turns any binary that imports this package
// into an analyzer. It then answers each Request on its channel with a Reply.
const Entry = "--sandpit-internal-esbuild"

func init() {
	if len(os.Args) == 2 && os.Args[1] == Entry {
		serve(os.NewFile(3, "requests"), os.NewFile(4, "replies"))
		os.Exit(0)
	}
}

func serve(requests, replies *os.File) {
	// Far deeper than Node's parser goes, and reached long before the memory limit.
	debug.SetMaxStack(64 << 20)
	in := bufio.NewReader(requests)
	for {
		if request, err := receive(in); err != nil || Analyze(request).send(replies) != nil {
			return
		}
	}
}
