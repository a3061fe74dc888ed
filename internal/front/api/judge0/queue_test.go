package judge0_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
)

func TestTheLifeOfASubmission(t *testing.T) {
	t.Parallel()
	policy, waiting, release := held(t)
	defer release()
	policy.Concurrency = 1
	s := start(t, policy)
	token := s.submit(t, waiting)
	path := "/submissions/" + token
	check(t, s.poll(t, token, 2), object{"status_id": 2, "stdout": nil, "time": nil, "finished_at": nil, "language_id": bash})
	behind := s.submit(t, program(bash, "echo behind"))
	s.expect(t, 200, `"status":{"description":"In Queue","id":1}`, "GET", "/submissions/"+behind, nil)
	s.expect(t, 400, "cannot be deleted because its status is 2 (Processing)", "DELETE", path, nil)
	s.expect(t, 404, "error", "GET", path, nil, second)

	release()
	s.poll(t, token, 3)
	s.expect(t, 404, "error", "GET", path, nil, second)
	s.expect(t, 404, "error", "DELETE", path, nil, second)
	s.expect(t, 200, `{"submissions":[null]}`, "GET", "/submissions/batch?tokens="+token, nil, second)
	s.expect(t, 200, b64("released\n"), "DELETE", path, nil)
	s.expect(t, 404, "error", "GET", path, nil)
	check(t, s.poll(t, behind, 3), object{"status_id": 3})
}

func TestBatches(t *testing.T) {
	t.Parallel()
	s := start(t, sandpit.Policy{})
	batch := func(submissions ...object) object { return object{"submissions": submissions} }
	replies := decode[[]object](t, s.expect(t, 201, `{"source_code":["can't be blank"]}`,
		"POST", "/submissions/batch/?base64_encoded=true", batch(program(bash, ""), program(bash, b64("echo a")))))
	token := replies[1]["token"].(string)
	s.poll(t, token, 3)
	const want = `{"submissions":[null,{"stdout":"a\n"}]}`
	s.expect(t, 200, want, "GET", "/submissions/batch?fields=stdout&tokens=unknown,"+token+",", nil)
	s.expect(t, 200, want, "GET", "/submissions/batch?fields=stdout", nil, "Tokens: unknown,"+token)

	s.expect(t, 422, `[{"source_code"`, "POST", "/submissions/batch", batch(program(bash, "")))
	s.expect(t, 400, "at least one submission", "POST", "/submissions/batch", batch())
	s.expect(t, 400, "at least one submission", "GET", "/submissions/batch", nil)
	s.expect(t, 400, "less than or equal to 20", "POST", "/submissions/batch", batch(slices.Repeat([]object{{}}, 30)...))
	s.expect(t, 400, "less than or equal to 20", "GET", "/submissions/batch?tokens="+strings.Repeat("a,", 21), nil)
}

func TestAClassQueuesPastTheServersOwnQueue(t *testing.T) {
	t.Parallel()
	policy, waiting, release := held(t)
	defer release()
	policy.Concurrency = 1
	s := start(t, policy)
	s.poll(t, s.submit(t, waiting), 2)
	var class []object
	for i := range 60 {
		class = append(class, program(bash, "cat", object{"stdin": i, "expected_output": i}))
	}
	var tokens []string
	for batch := range slices.Chunk(class, 20) {
		tokens = append(tokens, s.submitBatch(t, batch)...)
	}
	release()
	for i, token := range tokens {
		check(t, s.poll(t, token, 3), object{"status_id": 3, "stdout": b64(fmt.Sprint(i)) + "\n"})
	}
}

func TestASubmissionSurvivesADrain(t *testing.T) {
	t.Parallel()
	policy, waiting, release := held(t)
	defer release()
	s := start(t, policy)
	token := s.submit(t, waiting)
	s.Drain()
	// The engine finds this one's fault for as long as it takes submissions.
	invalid := program(bash, ":", zipped("a", "", "a/b", ""))
	for s.Do(t, "POST", "/submissions", invalid, first).Status == http.StatusUnprocessableEntity {
		time.Sleep(10 * time.Millisecond)
	}
	s.expect(t, 503, "stopping", "POST", "/submissions", program(bash, ":"))
	release()
	check(t, s.poll(t, token, 3), object{"status_id": 3})
}

func TestATokenFindsItsReplica(t *testing.T) {
	t.Parallel()
	join := func(o *httpserver.Options) { o.ClusterListen, o.ClusterSecret = "127.0.0.1:0", "0123456789abcdef" }
	one, other := start(t, sandpit.Policy{}, join), start(t, sandpit.Policy{}, join)
	far, near := one.submit(t, program(bash, "echo far")), other.submit(t, program(bash, "echo near"))
	other.poll(t, far, 3)
	other.poll(t, near, 3)
	both := "/submissions/batch?fields=stdout,stderr&tokens=" + far + ",unknown," + near
	other.expect(t, 200, `[{"stderr":null,"stdout":"far\n"},null,{"stderr":null,"stdout":"near\n"}]`, "GET", both, nil)
	other.expect(t, 200, `[null,null,null]`, "GET", both, nil, second)
	other.expect(t, 200, far, "DELETE", "/submissions/"+far, nil)
	one.expect(t, 404, "error", "GET", "/submissions/"+far, nil)
}
