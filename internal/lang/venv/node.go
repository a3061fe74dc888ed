package venv

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/sandpit/sandpit/internal/sandbox"
)

//go:embed host-packages.cjs
var nodeHook []byte

// hooksNode says that Node must be kept from the host's packages. Most hosts have none that it could reach.
func (v *Venv) hooksNode() bool {
	return !v.HostPackages && (v.Interpreters.NodeSearched || v.Interpreters.NodeCommands)
}

func (v *Venv) nodeFiles() []sandbox.File {
	if !v.hooksNode() {
		return nil
	}
	lists, _ := json.Marshal([][]string{append([]string{}, v.Interpreters.NodeGlobal...), v.Interpreters.NodeTools})
	return []sandbox.File{{Path: "host-packages.cjs", Data: slices.Concat(nodeHook, []byte("hide(..."), lists, []byte(");\n"))}}
}

func (v *Venv) nodeEnv(env []string) []string {
	switch global := v.Interpreters.NodeGlobal; {
	case v.hooksNode():
		hook := "--require " + strconv.Quote(v.dir("host-packages.cjs"))
		return []string{join("NODE_OPTIONS", " ", hook, lookup(env, "NODE_OPTIONS"))}
	case v.HostPackages && len(global) > 0:
		return []string{join("NODE_PATH", ":", slices.Concat([]string{lookup(env, "NODE_PATH")}, global)...)}
	}
	return nil
}
