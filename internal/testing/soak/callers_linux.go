package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/testing/livetest"
)

type caller struct{ name, token string }

// Only ann has the service.
var (
	ann           = caller{"ann", rand.Text()}
	bob           = caller{"bob", rand.Text()}
	callers       = []caller{ann, bob}
	serviceSecret = rand.Text()
)

const policies = `[service.echo]
url = %q
headers = { X-Key = %q }

[caller.ann]
env = ["CALLER=ann"]

[caller.bob]
env = ["CALLER=bob"]
services = []
memory = "192MiB"
upload-quota = "1GiB"
`

// startService answers with the last part of the path, if the request has the secret.
func startService() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == serviceSecret {
			fmt.Fprintln(w, path.Base(r.URL.Path))
		}
	}))
}

// callerFlags writes the files that its flags name.
func callerFlags(dir livetest.ServerDir, serviceURL string) ([]string, error) {
	config, tokens := dir.Path("config.toml"), dir.Path("tokens")
	return []string{"--config", config, "--token-file", tokens, "--audit-log", dir.Path("audit")}, errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, policies, serviceURL, serviceSecret), 0o600),
		os.WriteFile(tokens, fmt.Appendln(nil, ann.name, ann.token+"\n"+bob.name, bob.token), 0o600))
}

// checkAuditLog reads the log of a server that has ended. It must have at least that many runs.
func checkAuditLog(dir livetest.ServerDir, least int) error {
	file, err := os.Open(dir.Path("audit"))
	if err != nil {
		return err
	}
	defer file.Close()
	byCaller, programs := map[string]int{}, 0
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var line struct {
			Time, Caller, Status string
			Code                 string `json:"code_sha256"`
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil || line.Time == "" || line.Status == "" {
			return fmt.Errorf("the audit log has the line %.500q", lines.Text())
		}
		for _, private := range []string{serviceSecret, ann.token, bob.token, echoWord[:12]} {
			if strings.Contains(lines.Text(), private) {
				return fmt.Errorf("the audit log has a secret or code in %.500q", lines.Text())
			}
		}
		if byCaller[line.Caller]++; line.Code != "" {
			programs++
		}
	}
	fmt.Printf("\nThe audit log has %d lines for ann and %d for bob, and %d that name a program.\n",
		byCaller[ann.name], byCaller[bob.name], programs)
	if len(byCaller) != len(callers) || programs < least {
		return fmt.Errorf("the audit log has the callers %v and %d programs, of at least %d", byCaller, programs, least)
	}
	return lines.Err()
}
