package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"
)

// atLine puts the line of a key before err. The key is a path from the top of source, such as "caller", "ci", "memory".
func atLine(source string, err error, key ...string) error {
	if line := lineOf(source, key...); line > 0 {
		return fmt.Errorf("line %d: %s: %w", line, toml.Key(key), err)
	}
	return fmt.Errorf("%s: %w", toml.Key(key), err)
}

// lineOf gives the line at which source sets a key, or 0.
func lineOf(source string, key ...string) int {
	var value toml.Primitive
	meta, err := toml.Decode(source, &value)
	if err != nil {
		return 0
	}
	// A table that only dotted keys make has no position, so the first key within it stands in.
	for _, within := range meta.Keys() {
		if len(within) >= len(key) && slices.Equal([]string(within[:len(key)]), key) {
			return positionOf(&meta, value, within)
		}
	}
	return 0
}

// positionOf provokes an error at the key, since the TOML package gives positions nowhere else.
func positionOf(meta *toml.MetaData, value toml.Primitive, key toml.Key) int {
	for _, name := range key {
		var table map[string]toml.Primitive
		if _ = meta.PrimitiveDecode(value, &table); table == nil {
			break
		}
		value = table[name]
	}
	failure, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, new(undecodable)))
	return failure.Position.Line
}

type undecodable struct{}

func (*undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }
