package judge0

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

var errNoSubmission = engine.Refuse(sandpit.ErrNotFound, "Not Found")

// handOver bounds the moment between a submission's end and the engine's having its record.
const handOver = 30 * time.Second

// describe shows one of this replica's submissions.
func (s *server) describe(ctx context.Context, call api.Call, token string, v view) (object, error) {
	if sub, found := s.unfinished.Load(owner{call.Caller, token}); found {
		return v.show(sub.(*submission).record(nil))
	}
	reply := engine.Of(call.Runner).Await(ctx, engine.Options{Caller: call.Caller}, token, handOver, false)
	if reply.TestResult == nil && reply.Status == engine.StatusInternalError {
		return nil, reply.Err
	} else if reply.TestResult == nil {
		return nil, errNoSubmission
	}
	defer reply.TestResult.Close()
	rec, err := readRecord(reply.TestResult, v.fields)
	if err != nil {
		return nil, errNoSubmission // The id is that of tests from the JSON API.
	}
	return v.show(rec)
}

func (s *server) show(w http.ResponseWriter, r *http.Request, call api.Call) {
	v, err := viewOf(queryParams(r))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	switch shown, err := s.describe(r.Context(), call, r.PathValue("token"), v); {
	case errors.Is(err, errNotText):
		refuse(w, http.StatusBadRequest, err.Error())
	case err != nil:
		call.Fail(err)
	default:
		api.WriteJSON(w, http.StatusOK, shown)
	}
}

func (s *server) remove(w http.ResponseWriter, r *http.Request, call api.Call) {
	token := r.PathValue("token")
	v, err := viewOf(queryParams(r))
	if sub, found := s.unfinished.Load(owner{call.Caller, token}); found && err == nil {
		state := sub.(*submission).state()
		err = fmt.Errorf("submission cannot be deleted because its status is %d (%s)", state, descriptions[state])
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	// The client cannot ask again, so Judge0 always uses the encoding that cannot fail.
	v.isBase64 = true
	shown, err := s.describe(r.Context(), call, token, v)
	if err != nil {
		call.Fail(err)
		return
	}
	engine.Of(call.Runner).Forget(call.Caller, token)
	api.WriteJSON(w, http.StatusOK, shown)
}
