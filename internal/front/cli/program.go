package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/config"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// programFlags are the flags of "sandpit run" that describe the program.
type programFlags struct {
	language, code, params, entry string
	dependencies, files, options  []string
	cpuLimit                      time.Duration
	stack                         string
}

func (f *programFlags) define(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.language, "language", "l", "", "the program's `LANG`, an id or an alias")
	flags.StringVarP(&f.code, "code", "c", "", "the program's `CODE`, in place of FILE")
	flags.StringVarP(&f.params, "params", "p", "", "call the entry function with this `JSON` (or @FILE) and print its result")
	flags.StringVar(&f.entry, "entry", "", "the entry function's `NAME`, such as Solution.solve; none calls nothing")
	flags.StringArrayVar(&f.options, "flag", nil, "add an `OPTION` for the compiler, or the interpreter where there is none")
	flags.DurationVar(&f.cpuLimit, "cpu-limit", 0, "end the program after this `DURATION` of CPU time")
	flags.StringVar(&f.stack, "stack", "", "the `SIZE` of the main thread's stack, such as 512MiB")
	flags.StringArrayVar(&f.dependencies, "dep", nil, "add or pin a package by its `SPEC`, such as pandas==2.2.3")
	flags.StringArrayVar(&f.files, "file", nil, "copy the file or folder at `PATH` into the working folder")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("language", completeLanguage))
}

func completeLanguage(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	table, err := toolchain.Load("")
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return table.IDs(), cobra.ShellCompDirectiveNoFileComp
}

// request reads what the flags and the arguments name.
func (f *programFlags) request(app *app, cmd *cobra.Command, args []string, policy sandpit.Policy) (sandpit.Request, error) {
	var err error
	request := sandpit.Request{
		Language: f.language, Code: f.code, Entry: f.entry, Flags: f.options, Dependencies: f.dependencies, Args: args,
	}
	if err := f.setLimits(&request); err != nil {
		return request, err
	}
	// A CPU limit would bring a time limit of its own.
	if f.cpuLimit > 0 && cmd.Flags().Changed("timeout") {
		request.TimeoutMS = min(policy.Timeout, policy.MaxTimeout).Milliseconds()
	}
	var file string
	switch hasFile, hasCode := len(args) > 0 && cmd.ArgsLenAtDash() != 0, cmd.Flags().Changed("code"); {
	case hasFile && hasCode:
		return request, fmt.Errorf("give a file or -c, not both; if %q is an argument, put -- before it", args[0])
	case hasFile:
		file, request.Args = args[0], args[1:]
		if request.Code, err = app.readText(file, engine.MaxCodeBytes); err != nil {
			return request, err
		}
	case !hasCode:
		return request, errors.New(`give a file, "-" for standard input, or -c CODE`)
	}
	if request.Language == "" {
		if request.Language, err = languageOf(file, policy); err != nil {
			return request, err
		}
	}
	if request.Params, err = app.readParams(f.params); err != nil {
		return request, err
	}
	if file != "-" && f.params != "@-" && !inBackground(app.stdin) {
		passStdin(app.stdin, &request)
	}
	request.Files, err = collectFiles(f.files, file, app.stderr)
	return request, err
}

// setLimits rounds up, since a limit of 0 is none.
func (f *programFlags) setLimits(request *sandpit.Request) error {
	if f.cpuLimit < 0 {
		return errors.New("--cpu-limit cannot be negative")
	}
	stack, err := config.ParseSize(cmp.Or(f.stack, "0"))
	if err != nil {
		return fmt.Errorf("--stack: %w", err)
	}
	request.CPULimitMS = int64(math.Ceil(float64(f.cpuLimit) / float64(time.Millisecond)))
	request.StackMB = int64(math.Ceil(float64(stack) / (1 << 20)))
	return nil
}

func languageOf(file string, policy sandpit.Policy) (string, error) {
	if file == "" || file == "-" {
		return "", errors.New("name the language with -l, such as -l python")
	}
	table, err := toolchain.Load(policy.LanguageTable)
	if err != nil {
		return "", err
	}
	if l := table.ForFile(file); l != nil {
		return l.ID, nil
	}
	return "", fmt.Errorf("the extension of %q does not tell its language; name it with -l", file)
}

// readText returns a file's text, where "-" is standard input.
func (a *app) readText(path string, limit int) (string, error) {
	from := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("%s is over the limit of %d MiB", path, limit>>20)
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return decoded, nil
}

// readParams takes JSON, or @FILE for more of it than a command line holds.
func (a *app) readParams(value string) (params json.RawMessage, err error) {
	if value == "" {
		return nil, nil
	}
	if path, ok := strings.CutPrefix(value, "@"); ok {
		if value, err = a.readText(path, engine.MaxRequestBytes); err != nil {
			return nil, fmt.Errorf("--params: %w", err)
		}
	}
	if err := json.Unmarshal([]byte(value), &params); err != nil {
		return nil, fmt.Errorf("--params is not JSON: %w", err)
	}
	return params, nil
}
