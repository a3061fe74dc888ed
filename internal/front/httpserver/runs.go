package httpserver

import (
	"crypto/sha256"
	"io"
	"net/http"
	"strconv"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/front/schema"
)

const (
	runPath   = "/v1/run"
	testPath  = "/v1/test"
	runsPath  = "/v1/runs/{id}"
	byKeyPath = "/v1/runs"
	keyHeader = "Idempotency-Key"
)

// keyOf must see the body before it is decoded, which changes it.
func keyOf(r *http.Request, body []byte) (key engine.Key) {
	if key.Name = r.Header.Get(keyHeader); key.Name != "" {
		digest := sha256.New()
		_, _ = io.WriteString(digest, r.URL.Path+"\n")
		digest.Write(body)
		digest.Sum(key.Request[:0])
	}
	return key
}

func (s *Server) run(w http.ResponseWriter, r *http.Request, in admitted) {
	key := keyOf(r, in.body)
	request, err := schema.DecodeRequest(in.body)
	if err != nil {
		fail(w, r, err)
		return
	}
	s.answer(w, r, in, key, func(runner *sandpit.Runner) (*sandpit.Result, *sandpit.TestResult, error) {
		result, err := runner.Run(r.Context(), request)
		return result, nil, err
	})
}

func (s *Server) test(w http.ResponseWriter, r *http.Request, in admitted) {
	key := keyOf(r, in.body)
	request, err := schema.DecodeTestRequest(in.body)
	if err != nil {
		fail(w, r, err)
		return
	}
	s.answer(w, r, in, key, func(runner *sandpit.Runner) (*sandpit.Result, *sandpit.TestResult, error) {
		result, err := runner.RunTests(r.Context(), request)
		return nil, result, err
	})
}

// waitRun serves GET, and DELETE, which stops the run first.
func (s *Server) waitRun(w http.ResponseWriter, r *http.Request, in admitted) {
	request := sandpit.WaitRequest{ID: r.PathValue("id"), Stop: r.Method == http.MethodDelete}
	var err error
	if given := r.URL.Query().Get("wait_ms"); given != "" {
		request.WaitMS, err = strconv.ParseInt(given, 10, 64)
	} else if wantsEvents(r) {
		request.WaitMS = 1 << 62
	}
	if err != nil {
		refuse(w, r, http.StatusBadRequest, "wait_ms must be a whole number of milliseconds")
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	s.answer(w, r, in, engine.Key{}, func(runner *sandpit.Runner) (*sandpit.Result, *sandpit.TestResult, error) {
		return runner.WaitRun(r.Context(), request)
	})
}

// stopByKey serves a client that gives up on a request before a reply has told it the run's id.
func (s *Server) stopByKey(w http.ResponseWriter, r *http.Request, in admitted) {
	key := r.Header.Get(keyHeader)
	if key == "" {
		refuse(w, r, http.StatusBadRequest, "name the run with its Idempotency-Key header, or use /v1/runs/ID")
		return
	}
	id, err := engine.Of(s.options.Runner).RunToStop(in.caller, key)
	if err != nil {
		fail(w, r, err)
		return
	}
	r.SetPathValue("id", id)
	s.waitRun(w, r, in)
}

// answer makes a call, and sends its result as JSON or as the last of its events.
func (s *Server) answer(
	w http.ResponseWriter, r *http.Request, in admitted, key engine.Key,
	call func(*sandpit.Runner) (*sandpit.Result, *sandpit.TestResult, error),
) {
	var long spooled
	defer long.close()
	var events *eventStream
	if wantsEvents(r) {
		events = newEventStream(w)
		defer events.stop()
	}
	result, tests, err := call(engine.With(long.collect(s.runnerFor(in)), func(o *engine.Options) {
		if o.Key = key; events != nil {
			o.Stream, o.Watched = events.send, true
		}
	}))
	write := func(out io.Writer) {
		if tests != nil {
			writeTestResult(out, *tests, long.streams)
		} else {
			writeResult(out, result, long.streams)
		}
	}
	if events != nil && (events.stop() || err == nil) {
		events.begin()
		events.event("result", write)
		return
	}
	api.BeginJSON(w, statusOf(err))
	write(w)
}
