package librechat_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/apitest"
)

func TestListingsHaveWhatEachClientReads(t *testing.T) {
	s := start(t, sandpit.Policy{})
	file := s.upload("entity_id=", "agent_1", "dir/a.b.csv", "12345")[0]
	for _, base := range []string{"", "/v1"} {
		list := base + "/files/" + file.Session
		s.expect(200, `["`+file.path()+`.csv"]`, "GET", list, nil, key)
		s.expect(200, `"original-filename":"dir/a.b.csv"`, "GET", list+"?detail=full", nil, key)
		s.expect(200, `"name":"dir/a.b.csv"`, "GET", list+"?detail=normalized", nil, key)
		entries := make([]struct {
			Name         string
			Size         int
			LastModified time.Time
		}, 1)
		s.expect(200, "", "GET", list+"?detail=summary&entity_id=agent_1", nil, key).Decode(t, &entries)
		entries = append(entries, entries[0])
		entries[1].LastModified = time.Time{}
		s.expect(200, "", "GET", base+"/sessions/"+file.Session+"/objects/"+file.ID+"?kind=user", nil, key).Decode(t, &entries[1])
		for _, entry := range entries {
			if entry.Name != file.path()+".csv" || entry.Size != 5 || time.Since(entry.LastModified).Abs() > time.Hour {
				t.Errorf("an entry is %+v", entry)
			}
		}
	}

	// Sandpit's own route has the same pattern.
	var own struct{ ID string }
	bearer := "Authorization: Bearer " + apitest.FirstToken
	s.expect(200, "", "POST", "/v1/run", object{"language": "bash", "code": "echo own >a"}, bearer).Decode(t, &own)
	s.expect(200, "own", "GET", "/v1/files/"+own.ID+"?path=a", nil, bearer)
}

func TestADeletedFileIsGoneAndFreesItsQuota(t *testing.T) {
	s := start(t, sandpit.Policy{MaxUploads: 2})
	files := s.upload("a.html", "A", "b", "B")
	header := s.expect(200, "A", "GET", "/download/"+files[0].path(), nil, key).Header
	if got := header.Get("Content-Disposition"); got != "attachment; filename=a.html" {
		t.Errorf("Content-Disposition is %q", got)
	}
	s.expect(200, "deleted", "DELETE", "/files/"+files[0].path(), nil, key)
	s.expect(404, "File not found", "DELETE", "/files/"+files[0].path(), nil, key)
	s.expect(404, "File not found", "GET", "/download/"+files[0].path(), nil, key)
	s.expect(403, "a.html", "POST", "/exec", object{"lang": "bash", "code": "ls", "files": files}, key)
	s.expect(200, `["`+files[1].path()+`"]`, "GET", "/files/"+files[1].Session, nil, key)
	s.expect(200, "deleted", "DELETE", "/sessions/"+files[1].Session+"/objects/"+files[1].ID, nil, key)
	s.upload("c", "C", "d", "D")
}

func TestOnlyItsTokenAndBothIDsReachAFile(t *testing.T) {
	s := start(t, sandpit.Policy{})
	file, another := s.upload("entity_id=", "e", "secret.txt", "mine")[0], s.upload("other.txt", "")[0]
	request := object{"lang": "bash", "code": "cat *.txt", "files": []ref{file}}
	s.expect(200, "mine", "POST", "/exec", request, key)

	s.expect(403, "Unauthorized file reference", "POST", "/exec", request, otherKey)
	s.expect(200, "[]", "GET", "/files/"+file.Session, nil, otherKey)
	s.expect(404, "", "GET", "/download/"+file.path(), nil, otherKey)
	s.expect(404, "", "DELETE", "/files/"+file.path(), nil, otherKey)
	s.expect(404, "", "GET", "/download/"+another.Session+"/"+file.ID, nil, key)
	if got := s.send(object{"lang": "bash", "code": "ls", "entity_id": "e"}); got.Stdout != "main.sh\n" {
		t.Errorf("a run that names no file sees %q", got.Stdout)
	}
}

func TestAKeyComesInAHeaderOrTheURL(t *testing.T) {
	s := start(t, sandpit.Policy{})
	basic := func(pair string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
	}
	for header, status := range map[string]int{
		key: 200, "Authorization: Bearer " + apitest.FirstToken: 200,
		basic(apitest.FirstToken): 200, basic(apitest.FirstToken + ":"): 200, basic("any:" + apitest.FirstToken): 200,
		"X: y": 401, "X-API-Key: wrong": 401, basic("wrong:"): 401,
	} {
		s.expect(status, "", "GET", "/files/a", nil, header)
		s.expect(status, "", "GET", "/v1/files/"+strings.Repeat("a", 21), nil, header)
	}
	s.expect(401, "", "GET", "/v1/sessions", nil, basic(apitest.FirstToken+":"))
}

func TestARefusedFormKeepsNothing(t *testing.T) {
	s := start(t, sandpit.Policy{UploadQuota: 1000})
	refused := func(status int, part string, parts ...string) {
		t.Helper()
		body, contentType := form(parts...)
		s.expect(status, part, "POST", "/upload", body, key, contentType)
	}
	half := strings.Repeat("x", 500)
	refused(413, "--upload-quota", "a", half, "b", half+"x")
	refused(400, "stays in the working folder", "a", half, "../b", "")
	refused(400, "no file", "kind=", "user")
	refused(413, "needs a filename", "a", half, "file=", strings.Repeat("x", 65<<10))
	var many []string
	for i := range 201 {
		many = append(many, fmt.Sprint(i), "x")
	}
	refused(413, "more than 200 files", many...)
	s.expect(400, "multipart/form-data", "POST", "/upload", object{}, key)
	body, contentType := form("a", half, "b", half)
	s.expect(400, "broke off", "POST", "/upload", body[:len(body)-100], key, contentType)

	s.upload("a", half, "b", half)
}

func TestFilesExpireOnlyOnceTheirSessionIsLeftAlone(t *testing.T) {
	// A busy machine must not pause the test for this long.
	const lifetime = 4 * time.Second
	s := start(t, sandpit.Policy{UploadLifetime: lifetime})
	used, unused := s.upload("a", "A", "b", "B"), s.upload("c", "C")[0]
	for !t.Failed() && !strings.Contains(s.Do(t, "GET", "/metrics", nil).Body, "\nsandpit_upload_bytes 2\n") {
		s.expect(200, "lastModified", "GET", "/sessions/"+used[0].Session+"/objects/"+used[0].ID, nil, key)
		time.Sleep(20 * time.Millisecond)
	}
	s.expect(200, "B", "GET", "/download/"+used[1].path(), nil, key)
	s.expect(200, "[]", "GET", "/files/"+unused.Session+"?detail=summary", nil, key)
	s.expect(404, "expired", "GET", "/sessions/"+unused.Session+"/objects/"+unused.ID, nil, key)
}
