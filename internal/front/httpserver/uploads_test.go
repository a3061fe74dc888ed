package httpserver_test

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func (s *server) upload(content string, headers ...string) string {
	s.t.Helper()
	return s.expect(200, fmt.Sprintf(`"size":%d`, len(content)), "POST", "/v1/uploads", content, headers...).text("upload")
}

func extended(request, more object) object {
	request = maps.Clone(request)
	maps.Copy(request, more)
	return request
}

func uploaded(path, id string) []object { return []object{{"path": path, "upload": id}} }

// largeUpload is past what is read into memory, and is not text.
var largeUpload = strings.Repeat("\xff\x00\r\nabcd", 5<<20/8)

func TestUploadsServeAsFilesInputAndExpectedOutput(t *testing.T) {
	s := start(t, sandpit.Policy{Disk: 8 << 20}, httpserver.Options{})
	const windows = "\ufeffa\r\nb\r\n"
	large, saved, script := s.upload(largeUpload), s.upload(windows), s.upload("echo \"from $1\"\r\n")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(largeUpload)))

	t.Run("files and stdin arrive as they were sent", func(t *testing.T) {
		files := []object{{"path": "d/large", "upload": large, "executable": true}, {"path": "main.sh", "upload": script}}
		r := s.expect(200, `"ok"`, "POST", "/v1/run", extended(bash(`sha256sum <d/large; sha256sum; test -x d/large && . main.sh`),
			object{"files": files, "stdin_upload": large, "args": []string{"upload"}}))
		if want := sum + "  -\n" + sum + "  -\nfrom upload\n"; r.text("stdout") != want || r.fields["files"] != nil {
			t.Errorf("got %s; want %q and no files", r.body, want)
		}
		s.expect(200, sum, "POST", "/mcp",
			toolCall("run_code", extended(bash("sha256sum f"), object{"files": uploaded("f", large)})))
		tools := s.expect(200, "run_code", "POST", "/mcp", object{"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
		if strings.Contains(tools.body, "upload") {
			t.Errorf("the tools list uploads: %s", tools.body)
		}
	})

	t.Run("in a session", func(t *testing.T) {
		session := s.expect(200, `"stdout":"9\n"`, "POST", "/v1/run",
			extended(bash("kept=yes; wc -c"), object{"session": "new", "stdin_upload": saved, "files": uploaded("f", large)})).text("session")
		for _, more := range []object{{"stdin_upload": large}, {"files": uploaded("g", large)}} {
			s.expect(413, "--disk", "POST", "/v1/run", extended(bash("kept=no"), extended(more, object{"session": session})))
		}
		s.expect(200, sum+`  f\nyes`, "POST", "/v1/run",
			extended(bash("sha256sum f; echo $kept"), object{"session": session, "files": uploaded("f", large)}))
		s.expect(204, "", "DELETE", "/v1/sessions/"+session, nil)
	})

	t.Run("in tests", func(t *testing.T) {
		cases := []object{{"stdin_upload": large, "expected_upload": large}, {"stdin_upload": saved, "expected_upload": saved}}
		s.expect(200, `"passed":2`, "POST", "/v1/test", extended(bash("cat"), object{"cases": cases, "compare": "exact"}))
		r := s.expect(200, `"passed":1`, "POST", "/v1/test",
			extended(bash(`[ $(wc -c) = 9 ] && printf 'a\nb\n'`), object{"stdin_upload": saved, "expected_upload": saved}))
		if notes := fmt.Sprint(r.fields["notes"]); !strings.Contains(notes, "read as UTF-8") || !strings.Contains(notes, "got too") {
			t.Errorf("the notes do not say what became of Windows text: %s", notes)
		}
		checker := extended(bash(`[ $(wc -c <f) = $(cat "$2") ]`), object{"files": uploaded("f", large)})
		s.expect(200, `"passed":1`, "POST", "/v1/test",
			extended(bash("echo 5242880"), object{"checker": checker, "cases": []object{{}}}))
		s.expect(413, "--disk", "POST", "/v1/test", extended(bash("true"), object{"checker": checker, "expected_upload": large}))
	})

	t.Run("a build gets small ones", func(t *testing.T) {
		c := object{"language": "c", "code": "#include \"n.h\"\nint main(void) { return N; }"}
		s.expect(200, `"exit_code":7`, "POST", "/v1/run", extended(c, object{"files": uploaded("n.h", s.upload("#define N 7\n"))}))
		s.expect(200, "and not its build", "POST", "/v1/run", extended(c, object{"files": uploaded("n.bin", large)}))
	})

	t.Run("refusals", func(t *testing.T) {
		for part, more := range map[string]object{
			"stdin and stdin_upload": {"stdin": "x", "stdin_upload": saved},
			"takes the place of":     {"files": []object{{"path": "f", "content": "x", "upload": saved}}},
			"given twice":            {"files": append(uploaded("f", large), uploaded("f", saved)...)},
		} {
			s.expect(400, part, "POST", "/v1/run", extended(bash("true"), more))
		}
		s.expect(413, "--disk", "POST", "/v1/run",
			extended(bash("true"), object{"files": append(uploaded("f", large), uploaded("g", large)...)}))
		s.expect(404, "no upload", "POST", "/v1/test", extended(bash("true"), object{"stdin_upload": saved, "expected_upload": "x"}))
	})

	for _, id := range []string{large, saved, script} {
		s.expect(204, "", "DELETE", "/v1/uploads/"+id, nil)
		s.expect(404, "no upload", "DELETE", "/v1/uploads/"+id, nil)
	}
	if bytes := s.Uploads().Bytes; bytes != int64(len("#define N 7\n")) {
		t.Errorf("%d bytes are still held", bytes)
	}
}

func TestARunnerWithNoServerSaysThatItHasNoUploads(t *testing.T) {
	request := sandpit.Request{Language: "bash", Code: "cat", StdinUpload: "x"}
	_, err := sandpittest.Runner(t, sandpit.Policy{}).Run(t.Context(), request)
	if !errors.Is(err, sandpit.ErrInvalid) || !strings.Contains(err.Error(), "only with sandpit serve") {
		t.Errorf("got %v", err)
	}
}

// beginUpload sends the start of a request by hand, and returns the connection and a reader of its next status.
func (s *server) beginUpload(rest string) (conn net.Conn, status func() int) {
	s.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, "POST /v1/uploads HTTP/1.1\r\nHost: localhost\r\n", rest)
	replies := bufio.NewReader(conn)
	return conn, func() int {
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			s.t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
}

func TestAnUploadIsRefusedAtOnceAndABrokenOneFreesItsQuota(t *testing.T) {
	s := start(t, sandpit.Policy{UploadQuota: 10}, httpserver.Options{})
	for _, start := range []string{
		"Content-Length: 11\r\nExpect: 100-continue\r\n\r\n", "Content-Length: 11\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\nb\r\n12345678901\r\n",
	} {
		if _, status := s.beginUpload(start); status() != 413 {
			t.Errorf("%q was not refused", start)
		}
	}
	const waiting = "Content-Length: 10\r\nExpect: 100-continue\r\n\r\n"
	conn, status := s.beginUpload(waiting)
	if status() != 100 {
		t.Fatal("the server did not ask for the body")
	}
	s.expect(413, "other uploads hold 10", "POST", "/v1/uploads", "x")
	conn.Close()
	s.awaitOpen(0)
	// A reader of unknown length is sent in chunks.
	id := s.expect(200, `"size":10`, "POST", "/v1/uploads", io.MultiReader(strings.NewReader("1234567890"))).text("upload")
	s.expect(204, "", "DELETE", "/v1/uploads/"+id, nil)

	_, status = s.beginUpload(waiting)
	first := status()
	if s.drain(); first != 100 || status() != 503 {
		t.Error("the drain did not end an upload that waits")
	}
}

func TestARunReadsUploadsFromTheirOwnersEvenOnceTheyAreDeleted(t *testing.T) {
	policy, program, open := gate(t)
	policy.Concurrency = 1
	tokens := write(t, t.TempDir()+"/tokens", "ann ann-token\nbob bob-token\n")
	options := httpserver.Options{TokenFile: tokens, ClusterListen: "127.0.0.1:0", ClusterSecret: "0123456789abcdef"}
	a, b := start(t, policy, options), start(t, policy, options)
	const ann, bob = "Authorization: Bearer ann-token", "Authorization: Bearer bob-token"
	far, near := a.upload(largeUpload, ann), b.upload("near", ann)
	want := fmt.Sprintf("through\n%x  f\nnear", sha256.Sum256([]byte(largeUpload)))
	// With one slot, the second case gets its files only once the gate is open.
	request := extended(program, object{
		"code": fmt.Sprint(program["code"], "; sha256sum f; cat"), "files": uploaded("f", far), "stdin_upload": near,
		"cases": slices.Repeat([]object{{"expected_stdout": want}}, 2),
	})
	for _, s := range []*server{a, b} {
		s.expect(404, "no upload", "POST", "/v1/test", request, bob)
		s.expect(404, "no upload", "DELETE", "/v1/uploads/"+far, nil, bob)
	}

	replies := make(chan reply)
	go func() { replies <- b.do("POST", "/v1/test", request, ann) }()
	b.await("the holds", func() bool { return a.Uploads().InUse+b.Uploads().InUse == 2 })
	b.expect(204, "", "DELETE", "/v1/uploads/"+far, nil, ann)
	a.expect(204, "", "DELETE", "/v1/uploads/"+near, nil, ann)
	b.expect(404, "no upload", "POST", "/v1/test", request, ann)
	a.drain()
	open()
	if r := <-replies; r.fields["passed"] != 2.0 {
		t.Errorf("got %s", r.body)
	}
	if err := <-a.done; err != nil {
		t.Error(err)
	}
	if bytes := a.Uploads().Bytes + b.Uploads().Bytes; bytes != 0 {
		t.Errorf("%d bytes are still held", bytes)
	}
	b.expect(404, "is gone", "POST", "/v1/run", extended(bash("cat"), object{"stdin_upload": far}), ann)
}

func TestAClientThatSendsAllBeforeItReadsStillGetsItsRefusal(t *testing.T) {
	s := start(t, sandpit.Policy{UploadQuota: 1 << 10}, httpserver.Options{})
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	request := s.request(t.Context(), "POST", "/v1/uploads", strings.Repeat("x", 16<<20))
	if err := request.Write(conn); err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("got %s", response.Status)
	}
}
