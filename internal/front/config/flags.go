package config

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Flags are the policy flags of one command line.
type Flags struct {
	flags []*flag
	// file is the value of --config.
	file string
	// piped is what the file held, if it is a pipe. A second read would find nothing, and so the default policy.
	piped []byte
}

// flag is a setting with the values that the command line gave it.
type flag struct {
	setting
	given []string
}

func (f *flag) Set(value string) error {
	f.given = append(f.given, value)
	return nil
}

func (f *flag) String() string { return strings.Join(f.given, ",") }

// Type is the argument's name in help, where "bool" stands for none.
func (f *flag) Type() string {
	if f.value == "" {
		return "bool"
	}
	return f.value
}

func (f *flag) values() []string {
	if f.shape == words {
		return splitCommas(f.String(), true)
	}
	return f.given
}

// AddFlags defines --config and a flag for each setting in set.
func AddFlags(set *pflag.FlagSet) *Flags {
	flags := &Flags{}
	set.StringVar(&flags.file, "config", "", "policy `FILE` (default sandpit/config.toml in the user's config folder)")
	for _, s := range settings() {
		f := &flag{setting: s}
		if defined := set.VarPF(f, s.name, "", s.usage); s.value == "" {
			defined.NoOptDefVal = "true"
		}
		flags.flags = append(flags.flags, f)
	}
	return flags
}

// Choices returns the fixed values of the flags that have them, for shell completion.
func (f *Flags) Choices() map[string][]string {
	choices := map[string][]string{}
	for _, flag := range f.flags {
		if flag.choices != nil {
			choices[flag.name] = flag.choices
		}
	}
	return choices
}

// Args returns the flags that were given, with absolute paths, so that they
// mean the same in any folder.
func (f *Flags) Args() ([]string, error) {
	var args []string
	if f.file != "" {
		path, err := parsePath(f.file, "")
		if err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
		args = append(args, "--config", path)
	}
	for _, flag := range f.flags {
		for _, value := range flag.given {
			words, err := flag.args(value)
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", flag.name, err)
			}
			args = append(args, words...)
		}
	}
	return args, nil
}

func (f *flag) args(value string) (words []string, err error) {
	name := "--" + f.name
	if f.value == "" {
		if value != "true" {
			name += "=" + value
		}
		return []string{name}, nil
	}
	value, err = f.absolute(value)
	return []string{name, value}, err
}

// absolute returns one value of the setting as it must be written to mean the same in any folder.
func (s *setting) absolute(value string) (string, error) {
	switch s.value {
	case "PATH", "DIR", "FILE":
		return parsePath(value, "")
	case "PATH[:MODE]":
		mount, err := parseMount(value, "")
		if mount.Writable {
			mount.Path += ":rw"
		} else if mount.Copy {
			mount.Path += ":copy"
		}
		return mount.Path, err
	}
	return value, nil
}
