package httpserver_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/engine"
)

func TestAllAPIsShareTheServersTokensPoliciesAndAuditLog(t *testing.T) {
	t.Parallel()
	log := &auditLog{t: t, path: filepath.Join(t.TempDir(), "audit")}
	config := write(t, filepath.Join(t.TempDir(), "config.toml"), "[caller.bob]\nenv = [\"WHO=only-bob\"]\n")
	s, _ := launch(t, "--api", "judge0,dify", "--api", "sandboxfusion", "--api", "librechat", "--api", "dify", "--config", config,
		"--token-file", tokenFile(t, "ann token-a\nbob token-b\n"), "--audit-log", log.path, "--languages", "python")
	// These routes are not in the OpenAPI description, to which s.do holds a reply.
	post := func(path string, body object, headers ...string) (status int, text string) {
		t.Helper()
		response, err := s.client.Do(s.request(t.Context(), "POST", path, body, headers...))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		data, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(data)
	}

	const code = `import os; print(os.environ.get("WHO", "no-one"))`
	for path, body := range map[string]object{
		"/v1/run":                {"language": "python", "code": code},
		"/run_code":              {"language": "python", "code": code},
		"/submissions?wait=true": {"language_id": 71, "source_code": code},
		"/v1/sandbox/run":        {"language": "python3", "code": code},
		"/exec":                  {"lang": "py", "code": code},
	} {
		if status, text := post(path, body); status != 401 {
			t.Errorf("%s with no token: %d %s", path, status, text)
		}
		log.gained("status=refused reason=unauthenticated")
		if status, text := post(path, body, ann, "Origin: https://page.example"); status != 403 {
			t.Errorf("%s from a web page: %d %s", path, status, text)
		}
		log.gained("status=refused reason=forbidden")
		for _, caller := range []struct{ name, token, sees string }{{"ann", ann, "no-one"}, {"bob", bob, "only-bob"}} {
			if status, text := post(path, body, caller.token); !strings.Contains(text, `"stdout":"`+caller.sees+`\n"`) {
				t.Errorf("%s as %s: %d %s", path, caller.name, status, text)
			}
			log.gained("status=ok language=python caller=" + caller.name)
		}
	}

	// These refusals have the status 200, and these adapters give the engine other code than the caller's.
	digest := " caller=ann code_sha256=" + engine.Digest("pass")
	for _, c := range []struct {
		path string
		body object
		line string
	}{
		{"/run_code", object{"language": "cuda", "code": "pass"}, "status=refused reason=invalid" + digest},
		{"/run_code", object{"language": "jest", "code": "pass"}, "status=refused reason=invalid" + digest},
		{"/run_code", object{"language": "python", "code": ""}, "status=ok code_sha256="},
		{"/v1/sandbox/run", object{"code": "pass"}, "status=refused reason=invalid" + digest},
		{"/v1/sandbox/run", object{"language": "python3", "code": "pass", "preload": "1"}, "status=ok" + digest},
	} {
		post(c.path, c.body, ann)
		log.gained(c.line)
	}
}

func TestAnUnknownAPIIsRefusedWithTheNames(t *testing.T) {
	t.Parallel()
	said, err := command(t, "serve", "--listen", "127.0.0.1:0", "--api", "piston").CombinedOutput()
	if err == nil || !strings.Contains(string(said), "dify, judge0, librechat, sandboxfusion") {
		t.Errorf("%v: %s", err, said)
	}
}
