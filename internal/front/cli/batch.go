package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit/internal/front/batch"
	"github.com/sandpit/sandpit/internal/progress"
)

// batchLogInterval is how often a batch reports where stderr is a log and can show no bar.
const batchLogInterval = 10 * time.Second

type batchFlags struct {
	output, shard string
	resume        bool
}

func batchCommand(app *app) *cobra.Command {
	var flags batchFlags
	cmd := &cobra.Command{
		Use:   "batch FILE",
		Short: "Run JSON Lines of requests and print one result a line",
		Long: "Run JSON Lines of requests, one program a core, and print one result a line in the\n" +
			"input's order. A line with \"cases\" or \"test_code\" is a test request. \"stdin_file\",\n" +
			"\"expected_file\" and \"source\" name files in FILE's folder. FILE - is standard input.",
		Example: `  echo '{"tag": 1, "language": "python", "code": "print(6 * 7)"}' | sandpit batch -
  sandpit batch requests.jsonl --output results.jsonl --resume`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && isTerminal(app.stdin) {
				return errors.New("name a file of requests, or - to type them")
			}
			if len(args) == 0 || args[0] == "-" {
				return app.batch(cmd, app.stdin, "", flags)
			}
			input, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer input.Close()
			return app.batch(cmd, input, folderOf(input), flags)
		},
	}
	cmd.Flags().StringVarP(&flags.output, "output", "o", "",
		"write results to `FILE`, which must be new or empty without --resume")
	cmd.Flags().BoolVar(&flags.resume, "resume", false, "keep the results in --output and run the rest")
	cmd.Flags().StringVar(&flags.shard, "shard", "",
		"run only share `I/N` of the requests, from 0; N alone takes I from "+batch.JobIndexVariable)
	return cmd
}

// folderOf returns "" for a name such as /dev/stdin, which says nothing of where the input lies.
func folderOf(input *os.File) string {
	dir := filepath.Dir(input.Name())
	if dir == "/dev" || dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
		return ""
	}
	return dir
}

func (a *app) batch(cmd *cobra.Command, input io.Reader, folder string, flags batchFlags) (err error) {
	if flags.output == "-" {
		flags.output = ""
	}
	if flags.resume && flags.output == "" {
		return errors.New("--resume needs --output FILE")
	}
	shard, err := batch.ParseShard(flags.shard, os.Getenv(batch.JobIndexVariable))
	if err != nil {
		return err
	}
	expected, err := countRequests(input, shard)
	if err != nil {
		return err
	}
	runner, err := a.runner(cmd)
	if err != nil {
		return err
	}

	bar := a.progress()
	output := batch.Stream(a.stdout)
	if flags.output != "" {
		if output, err = batch.Open(flags.output, flags.resume); err != nil {
			return err
		}
	} else if isTerminal(a.stdout) {
		output = batch.Stream(bar.Clearing(a.stdout))
	}

	start := time.Now()
	logged := start
	// Every line of a batch may report the same step, such as a build.
	var lastStep atomic.Value
	ctx := progress.With(cmd.Context(), func(step string) {
		if step != "" && lastStep.Swap(step) != step {
			fmt.Fprintln(bar.Clearing(a.stderr), step)
		}
	})
	bar.Count(0, expected, "")
	report := func(s batch.Summary) {
		pace := s.Pace(expected, time.Since(start))
		if bar.Count(s.Total, expected, pace); bar.terminal == nil && time.Since(logged) > batchLogInterval {
			if logged = time.Now(); expected > 0 {
				pace = fmt.Sprintf("%d/%d, %s", s.Total, expected, pace)
			}
			fmt.Fprintln(a.stderr, pace)
		}
	}
	summary, err := batch.Run(ctx, runner, input, output, batch.Options{Shard: shard, Folder: folder, Progress: report})
	bar.Clear()
	fmt.Fprintln(a.stderr, summary.Line(time.Since(start)))
	if errors.Is(err, context.Canceled) && flags.output != "" {
		fmt.Fprintln(a.stderr, "Interrupted. The same command with --resume continues.")
	}
	if err := errors.Join(err, output.Close()); err != nil || summary.Unfinished == 0 {
		return err
	}
	fmt.Fprintf(a.stderr, "%d could not be run on this host, as their errors or notes say. --resume tries them again.\n",
		summary.Unfinished)
	return exitCode(exitOwnFailure)
}

// countRequests returns zero for an input that can be read only once.
func countRequests(input io.Reader, shard batch.Shard) (int, error) {
	file, ok := input.(*os.File)
	if !ok {
		return 0, nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0, err
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	return batch.Count(io.NewSectionReader(file, offset, info.Size()-offset), shard)
}
