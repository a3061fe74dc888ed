package librechat_test

import (
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/api/librechat"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

const (
	key      = "X-API-Key: " + apitest.FirstToken
	otherKey = "X-API-Key: " + apitest.SecondToken
)

func TestMain(m *testing.M) {
	// A missing language looks for a container engine, and must not find the user's.
	os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(os.DevNull, "no-engine"))
	m.Run()
}

type object = map[string]any

// validID is the check of LibreChat's download route.
var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{21}$`)

type server struct {
	*apitest.Server
	t      *testing.T
	runner *sandpit.Runner
}

func start(t *testing.T, policy sandpit.Policy) (s server) {
	t.Helper()
	s.t, s.Server = t, apitest.Start(t, librechat.New(), policy, func(o *httpserver.Options) { s.runner = o.Runner })
	return s
}

// A ref is a file as the newest client names it.
type ref struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Session string `json:"storage_session_id"`
}

func (r ref) path() string { return r.Session + "/" + r.ID }

type ran struct {
	Session                 string `json:"session_id"`
	Stdout, Stderr, Message string
	Code                    int
	Files                   []ref
	Deleted                 []string `json:"deleted_files"`
	Delivery                object   `json:"artifact_delivery"`
}

func (r ran) names() string {
	var names []string
	for _, file := range r.Files {
		names = append(names, file.Name)
	}
	return strings.Join(names, " ")
}

func (s server) expect(status int, part, method, path string, body any, headers ...string) apitest.Reply {
	s.t.Helper()
	reply := s.Do(s.t, method, path, body, headers...)
	if reply.Status != status || !strings.Contains(reply.Body, part) {
		s.t.Fatalf("%s %s gave %d %.600s, want %d with %q", method, path, reply.Status, reply.Body, status, part)
	}
	return reply
}

func (s server) send(request object) (result ran) {
	s.t.Helper()
	s.expect(http.StatusOK, "", "POST", "/exec", request, key).Decode(s.t, &result)
	return result
}

func (s server) exec(lang, code string, files ...ref) ran {
	s.t.Helper()
	return s.send(object{"lang": lang, "code": code, "files": files})
}

func (s server) prints(want, lang, code string, files ...ref) ran {
	s.t.Helper()
	result := s.exec(lang, code, files...)
	if result.Stdout != want || result.Code != 0 {
		s.t.Fatalf("%s gave %+v, want the output %q", code, result, want)
	}
	return result
}

// form takes names and contents in turn. A name that ends in "=" is a field's.
func form(parts ...string) (body, contentType string) {
	var text strings.Builder
	writer := multipart.NewWriter(&text)
	for i := 0; i < len(parts); i += 2 {
		if field, ok := strings.CutSuffix(parts[i], "="); ok {
			_ = writer.WriteField(field, parts[i+1])
		} else {
			file, _ := writer.CreateFormFile("file", parts[i])
			_, _ = file.Write([]byte(parts[i+1]))
		}
	}
	writer.Close()
	return text.String(), "Content-Type: " + writer.FormDataContentType()
}

func (s server) upload(parts ...string) (files []ref) {
	s.t.Helper()
	var reply struct {
		Session    string `json:"storage_session_id"`
		OldSession string `json:"session_id"`
		Files      []struct{ FileID, Filename, Status string }
	}
	body, contentType := form(parts...)
	s.expect(http.StatusOK, `"message":"success"`, "POST", "/upload/batch", body, key, contentType).Decode(s.t, &reply)
	for _, file := range reply.Files {
		if !validID.MatchString(file.FileID) || !validID.MatchString(reply.Session) || reply.OldSession != reply.Session ||
			file.Status != "success" {
			s.t.Fatalf("LibreChat would not take %+v", reply)
		}
		files = append(files, ref{file.FileID, file.Filename, reply.Session})
	}
	return files
}

// hasOwnRoot says whether the tier under test can name its folders.
func (s server) hasOwnRoot() bool {
	result, _ := s.runner.Run(s.t.Context(), sandpit.Request{Language: "bash", Code: "pwd"})
	return result.Stdout == "/workspace\n"
}
