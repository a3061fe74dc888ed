package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// programFlags are the flags of "sandpit run" that describe the program.
type programFlags struct {
	language, code, params string
	dependencies, files    []string
}

func (f *programFlags) define(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.language, "language", "l", "", "the program's `LANG`, an id or an alias")
	flags.StringVarP(&f.code, "code", "c", "", "the program's `CODE`, in place of FILE")
	flags.StringVarP(&f.params, "params", "p", "", "call the entry function with this `JSON` (or @FILE) and print its result")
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
	request := sandpit.Request{Language: f.language, Code: f.code, Dependencies: f.dependencies, Args: args}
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
		request.Input = app.stdin
	}
	request.Files, err = collectFiles(f.files, file, app.stderr)
	return request, err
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
