package judge0_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

func TestInvalidSubmissions(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{Languages: []string{"bash", "python"}, Memory: 256 << 20})
	with := func(name string, value any) object { return program(bash, ":", object{name: value}) }
	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint(i), "")
	}
	for want, submission := range map[string]object{
		`"source_code":["can't be blank"]`:                                   program(bash, " \n"),
		`"language_id":["can't be blank"`:                                    {"source_code": ":"},
		`"language_id":["language with id 70 doesn't exist"]`:                program(70, ":"),
		`"language_id":["language with id 50 is not available: --languages`:  program(c, ":"),
		`"callback_url":["setting callback is not allowed"]`:                 with("callback_url", "http://site.test/done"),
		`"cpu_time_limit":["is not a number"]`:                               with("cpu_time_limit", "NaN"),
		`"wall_time_limit":["must be greater than or equal to 1"]`:           with("wall_time_limit", 0.5),
		`"wall_time_limit":["must be less than or equal to 600"]`:            with("wall_time_limit", 100000),
		`"memory_limit":["must be less than or equal to 262144"]`:            with("memory_limit", 262145),
		`"max_processes_and_or_threads":["must be greater`:                   with("max_processes_and_or_threads", 1),
		`"compiler_options":["setting compiler options is only allowed for`:  with("compiler_options", "-x"),
		`"command_line_arguments":["is too long (maximum is 512 characters)`: with("command_line_arguments", strings.Repeat("a", 513)),
		`"command_line_arguments":["cannot be split`:                         with("command_line_arguments", "it's"),
		`"source_code":["must be blank"]`:                                    program(multiFile, ":", zipped("run", ":")),
		`"additional_files":["can't be blank"]`:                              program(multiFile, ""),
		`"additional_files":["is not a zip`:                                  with("additional_files", b64("text")),
		`../up`:                                                              program(bash, ":", zipped("a/../../up", "")),
		`/absolute`:                                                          program(bash, ":", zipped("/absolute", "")),
		`is not a regular file`:                                              program(bash, ":", zipped("link@", "..")),
		`holds more than 10240 KB`:                                           program(bash, ":", zipped("a", "1", "b", strings.Repeat("0", 10<<20))),
		`has more than 999 entries`:                                          program(bash, ":", zipped(many...)),
		`"base":["\"a\" is a file`:                                           program(bash, ":", zipped("a", "", "a/b", "")),
	} {
		s.expect(t, 422, want, "POST", "/submissions?wait=true", submission)
	}
	s.expect(t, 400, "not a JSON object", "POST", "/submissions", "{")
	s.expect(t, 400, `{"error":"invalid fields: [colour, size]"}`, "POST", "/submissions?fields=colour,time,size", program(bash, ":"))
	s.expect(t, 403, "cannot be listed", "GET", "/submissions", nil)
}

func TestWaysOfSendingASubmission(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{})
	loose := object{
		"language_id": "46", "source_code": "cat", "stdin": 12, "expected_output": nil, "unknown": []int{1}, "callback_url": "",
		"cpu_time_limit": "", "memory_limit": nil, "enable_network": "false", "compiler_options": "", "wait": "true",
		"max_processes_and_or_threads": 10,
	}
	shown := decode[object](t, s.expect(t, 201, `"stdout":"12"`, "POST", "/submissions/", loose))
	if got := strings.Join(slices.Sorted(maps.Keys(shown)), " "); got != "compile_output memory message status stderr stdout time token" {
		t.Errorf("the usual fields are %s", got)
	}
	if memory, _ := shown["memory"].(float64); memory <= 0 {
		t.Errorf("memory is %v", shown["memory"])
	}
	form := url.Values{"language_id": {"46"}, "source_code": {"echo 'a&b'"}}.Encode()
	s.expect(t, 201, `{"stdout":"a&b\n"}`, "POST", "/submissions/?wait=true&fields=stdout", form,
		"Content-Type: application/x-www-form-urlencoded")
	part := "--edge\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"
	form = fmt.Sprintf(part+part+"--edge--\r\n", "language_id", "46", "source_code", "echo parts")
	s.expect(t, 201, `"stdout":"parts\n"`, "POST", "/submissions?wait=true", form, "Content-Type: multipart/form-data; boundary=edge")
}

func TestBase64(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{})
	input := "\xff\x00" + strings.Repeat("a", 50)
	wrapped := b64(input)[:60] + "\n" + b64(input)[60:] + "\n"
	submission := program(bash, strings.TrimRight(b64("cat; : \xe9"), "="), object{"stdin": wrapped, "expected_output": wrapped})
	shown := decode[object](t, s.expect(t, 201, "", "POST", "/submissions?wait=true&base64_encoded=true&fields=*", submission))
	check(t, shown, object{"status_id": 3, "stdout": wrapped, "stdin": wrapped, "stderr": nil})

	const advice = " cannot be converted to UTF-8, use base64_encoded=true query parameter"
	token := shown["token"].(string)
	s.expect(t, 400, "some attributes for this submission"+advice, "GET", "/submissions/"+token, nil)
	s.expect(t, 400, "one or more submissions"+advice, "GET", "/submissions/batch?tokens="+token, nil)
	s.expect(t, 200, `{"status_id":3}`, "GET", "/submissions/"+token+"?fields=status_id", nil)

	reply := s.expect(t, 201, advice, "POST", "/submissions?wait=true", program(bash, `printf '\377'; exit 1`))
	check(t, s.poll(t, decode[object](t, reply)["token"].(string), 3),
		object{"stdout": "/w==\n", "message": b64("Exited with error status 1") + "\n"})
}

func TestLanguagesAndInformation(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{Languages: []string{"python"}})
	shown := decode[object](t, s.expect(t, 201, "", "POST", "/submissions?wait=true",
		program(113, "import platform; print(platform.python_version(), end='')")))
	listed := decode[[]object](t, s.expect(t, 200, `{"id":71,`, "GET", "/languages/", nil))
	for _, language := range listed {
		check(t, language, object{"name": fmt.Sprintf("Python (%s)", shown["stdout"])})
	}
	s.expect(t, 200, `"source_file":"script.py"`, "GET", "/languages/71", nil)
	s.expect(t, 200, `"id":46,"is_archived":true`, "GET", "/languages/all", nil)
	s.expect(t, 404, "error", "GET", "/languages/1000", nil)
	s.expect(t, 200, `{"description":"Exec Format Error","id":14}]`, "GET", "/statuses", nil)
	s.expect(t, 200, `"version":"1.14.0"`, "GET", "/about", nil)
	s.expect(t, 200, "", "POST", "/authenticate", nil)
	check(t, decode[object](t, s.expect(t, 200, "", "GET", "/config_info", nil)),
		object{"max_memory_limit": 1 << 20, "cpu_time_limit": 5, "enable_callbacks": false, "allow_enable_network": false})
	s.expect(t, 401, `"error"`, "GET", "/about", nil, "X-Auth-Token: wrong")

	uuid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	if token := shown["token"].(string); !uuid.MatchString(token) {
		t.Errorf("the token %q is no UUID", token)
	}
}

func TestTheKeyInTheQuery(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{})
	path := "/submissions/" + s.submit(t, program(bash, ":")) + "?fields=language_id&X-Auth-Token="
	for key, status := range map[string]int{apitest.FirstToken: 200, apitest.SecondToken: 404, "wrong": 401, "": 401} {
		if reply := s.Do(t, "GET", path+key, nil); reply.Status != status || status == 200 && reply.Body != `{"language_id":46}`+"\n" {
			t.Errorf("the key %q got %d %s, want %d", key, reply.Status, reply.Body, status)
		}
	}
	if reply := s.Do(t, "GET", "/v1/languages?X-Auth-Token="+apitest.FirstToken, nil); reply.Status != 401 {
		t.Errorf("Sandpit's own route took the key, with %d", reply.Status)
	}
}

func TestEachSubmissionHasItsLineInTheAuditLog(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "audit")
	s := start(t, sandpit.Policy{AuditLog: log})
	s.Do(t, "POST", "/submissions?base64_encoded=true&X-Auth-Token="+apitest.FirstToken, program(70, b64("alone")))
	s.expect(t, 201, "", "POST", "/submissions?wait=true", program(plainText, "text"))
	batch := object{"submissions": []object{program(70, "in a batch"), program(bash, ":")}}
	s.poll(t, decode[[]object](t, s.expect(t, 201, "", "POST", "/submissions/batch", batch))[1]["token"].(string), 3)

	content, _ := os.ReadFile(log)
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	want := [][2]string{{"alone", "refused"}, {"text", "ok"}, {"in a batch", "refused"}, {":", "ok"}}
	if len(lines) != len(want) || strings.Contains(string(content), apitest.FirstToken) {
		t.Fatalf("the log is:\n%s", content)
	}
	for i, line := range lines {
		check(t, decode[object](t, apitest.Reply{Body: line}),
			object{"caller": "first", "status": want[i][1], "code_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(want[i][0])))})
	}
}

func TestTheDefaultsFitASmallPolicy(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{Memory: 48 << 20, Processes: 20})
	check(t, s.poll(t, s.submit(t, program(bash, ":")), 3), object{"status_id": 3, "memory_limit": 48 << 10})
}
