package packaging

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type named struct{ Name string }

func TestTheManifestStartsAServerWithTheUsersAnswersAndNoExecuteBit(t *testing.T) {
	var manifest struct {
		Tools  []named
		Server struct {
			Config struct {
				Command string
				Args    []string
				Env     map[string]string
			} `json:"mcp_config"`
		}
	}
	data, err := os.ReadFile("manifest.json")
	folder := filepath.Join(t.TempDir(), "my files, old")
	err = errors.Join(err, json.Unmarshal(data, &manifest), os.Mkdir(folder, 0o755), os.WriteFile(folder+"/a", []byte("shown"), 0o644),
		os.Chmod(filepath.Dir(filepath.Dir(folder)), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	// This is how Claude Desktop unpacks a bundle.
	bundle := filepath.Join(t.TempDir(), "Claude's $Extensions")
	binary, err := os.ReadFile(sandpittest.Binary(t))
	if err := errors.Join(err, os.Mkdir(bundle, 0o700), os.WriteFile(bundle+"/sandpit", binary, 0o600)); err != nil {
		t.Fatal(err)
	}
	answer := strings.NewReplacer("${__dirname}", bundle, "${user_config.folders}", folder,
		"${user_config.out}", "", "${user_config.network}", "none", "${user_config.hosts}", "").Replace
	config := manifest.Server.Config
	cmd := exec.Command(answer(config.Command))
	cmd.Env, cmd.Dir = append(os.Environ(), "SANDPIT_CONFIG="+os.DevNull, "SANDPIT_CACHE_DIR="+sandpittest.CacheDir()), "/"
	for _, arg := range config.Args {
		cmd.Args = append(cmd.Args, answer(arg))
	}
	for name, value := range config.Env {
		cmd.Env = append(cmd.Env, name+"="+answer(value))
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil || !slices.Contains(manifest.Tools, named{tool.Name}) {
			t.Errorf("the manifest lacks %+v: %v", tool, err)
		}
	}
	reply, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "run_code", Arguments: map[string]any{"language": "bash", "code": `cat "$1/a"`, "args": []string{folder}},
	})
	if got, _ := json.Marshal(reply); err != nil || !strings.Contains(string(got), `"stdout":"shown"`) {
		t.Errorf("got %s, %v", got, err)
	}
}
