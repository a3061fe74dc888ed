package judge0_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api/judge0"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

func TestMain(m *testing.M) {
	// A missing language looks for a container engine, and must not find the user's.
	os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(os.DevNull, "no-engine"))
	m.Run()
}

type object = map[string]any

// Judge0 CE's ids.
const (
	plainText  = 43
	executable = 44
	bash       = 46
	c          = 50
	cpp        = 54
	golang     = 60
	java       = 62
	javascript = 63
	python     = 71
	typescript = 74
	sql        = 82
	multiFile  = 89
)

const (
	first  = "X-Auth-Token: " + apitest.FirstToken
	second = "X-Auth-Token: " + apitest.SecondToken
)

type server struct{ *apitest.Server }

func start(t *testing.T, policy sandpit.Policy, changes ...func(*httpserver.Options)) server {
	t.Helper()
	return server{apitest.Start(t, judge0.New(), policy, changes...)}
}

func program(language int, source string, more ...object) object {
	submission := object{"language_id": language, "source_code": source}
	for _, fields := range more {
		maps.Copy(submission, fields)
	}
	return submission
}

// expect sends a request as the first caller, and checks its status and a part of its reply.
func (s server) expect(t *testing.T, status int, part, method, path string, body any, headers ...string) apitest.Reply {
	t.Helper()
	reply := s.Do(t, method, path, body, append([]string{first}, headers...)...)
	if reply.Status != status || !strings.Contains(reply.Body, part) {
		t.Errorf("%s %.200s: got %d %.600s, want %d with %s", method, path, reply.Status, reply.Body, status, part)
	}
	return reply
}

func decode[T any](t *testing.T, reply apitest.Reply) (value T) {
	t.Helper()
	reply.Decode(t, &value)
	return value
}

// submit returns the token.
func (s server) submit(t *testing.T, submission object) string {
	t.Helper()
	return decode[map[string]string](t, s.expect(t, 201, "token", "POST", "/submissions", submission))["token"]
}

func (s server) submitBatch(t *testing.T, batch []object) (tokens []string) {
	t.Helper()
	reply := s.expect(t, 201, "token", "POST", "/submissions/batch", object{"submissions": batch})
	for _, created := range decode[[]map[string]string](t, reply) {
		tokens = append(tokens, created["token"])
	}
	return tokens
}

// poll asks until the submission's status has at least that id.
func (s server) poll(t *testing.T, token string, status float64) object {
	t.Helper()
	for {
		reply := s.Do(t, "GET", "/submissions/"+token+"?fields=*&base64_encoded=true", nil, first)
		if reply.Status != 200 {
			t.Fatalf("polling %s: %d %s", token, reply.Status, reply.Body)
		}
		if shown := decode[object](t, reply); shown["status_id"].(float64) >= status {
			return shown
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// containing is a wanted field whose text need only hold this.
type containing string

func check(t *testing.T, got, want object) {
	t.Helper()
	for name, value := range want {
		gotJSON, _ := json.Marshal(got[name])
		wantJSON, _ := json.Marshal(value)
		_, present := got[name]
		matches := present && bytes.Equal(gotJSON, wantJSON)
		if part, isPart := value.(containing); isPart {
			matches = strings.Contains(fmt.Sprint(got[name]), string(part))
		}
		if !matches {
			t.Errorf("%s is %.600s, want %.600s (message %v, stderr %.300v, compile_output %.300v)",
				name, gotJSON, wantJSON, got["message"], got["stderr"], got["compile_output"])
		}
	}
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// zipped takes each file's name and then its content. A name that ends in @ is a symbolic link's.
func zipped(files ...string) object {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := 0; i < len(files); i += 2 {
		name, isLink := strings.CutSuffix(files[i], "@")
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if isLink {
			header.SetMode(fs.ModeSymlink)
		}
		content, _ := w.CreateHeader(header)
		_, _ = content.Write([]byte(files[i+1]))
	}
	w.Close()
	return object{"additional_files": b64(archive.String())}
}

// held returns a policy, and a submission that runs under it until it is released.
func held(t *testing.T) (policy sandpit.Policy, submission object, release func()) {
	t.Helper()
	dir := t.TempDir()
	// A root server's programs run as another user.
	if err := errors.Join(os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	source := fmt.Sprintf("until [ -e %q/go ]; do sleep 0.02; done; echo released", dir)
	release = func() {
		if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o644); err != nil {
			t.Error(err)
		}
	}
	policy = sandpit.Policy{Mounts: []sandpit.Mount{{Path: dir}}}
	return policy, program(bash, source, object{"wall_time_limit": 120, "cpu_time_limit": 120}), release
}
