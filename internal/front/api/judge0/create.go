package judge0

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

const (
	maxBatch = 20
	// longestWait is Judge0's. After it, wait=true gets the submission as it stands.
	longestWait = 10 * time.Minute
)

func (s *server) create(w http.ResponseWriter, r *http.Request, call api.Call) {
	p, _, err := readParams(r, call.Body)
	var v view
	if err == nil {
		v, err = viewOf(p)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	replies, tokens, err := s.submit(r.Context(), call, []params{p}, v.isBase64)
	switch {
	case err != nil:
		call.Fail(err)
	case len(tokens) == 0:
		api.WriteJSON(w, http.StatusUnprocessableEntity, replies[0])
	case p["wait"] != "true":
		api.WriteJSON(w, http.StatusCreated, replies[0])
	default:
		s.replyWhenEnded(w, r, call, tokens[0], v)
	}
}

func (s *server) replyWhenEnded(w http.ResponseWriter, r *http.Request, call api.Call, token string, v view) {
	reply := engine.Of(call.Runner).Await(r.Context(), engine.Options{Caller: call.Caller}, token, longestWait, false)
	if reply.TestResult != nil {
		reply.TestResult.Close()
	}
	switch shown, err := s.describe(r.Context(), call, token, v); {
	case errors.Is(err, errNotText):
		api.WriteJSON(w, http.StatusCreated, object{"error": err.Error(), "token": token})
	case err != nil:
		call.Fail(err)
	default:
		api.WriteJSON(w, http.StatusCreated, shown)
	}
}

func (s *server) createBatch(w http.ResponseWriter, r *http.Request, call api.Call) {
	p, listed, err := readParams(r, call.Body)
	var batch []params
	if err == nil {
		batch, err = readBatch(listed)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	switch replies, tokens, err := s.submit(r.Context(), call, batch, p["base64_encoded"] == "true"); {
	case err != nil:
		call.Fail(err)
	case len(tokens) == 0:
		api.WriteJSON(w, http.StatusUnprocessableEntity, replies)
	default:
		api.WriteJSON(w, http.StatusCreated, replies)
	}
}

func readBatch(listed json.RawMessage) (batch []params, _ error) {
	// Decoding into an array passes over what does not fit, so a long list costs no memory.
	var items [maxBatch + 1]json.RawMessage
	_ = json.Unmarshal(listed, &items) // What is no list has no submissions.
	for _, item := range items {
		if item != nil {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(item, &fields) // What is no object lacks every field.
			batch = append(batch, paramsOf(fields))
		}
	}
	return batch, checkBatchSize(len(batch))
}

func checkBatchSize(size int) error {
	switch {
	case size == 0:
		return errors.New("there should be at least one submission in a batch")
	case size > maxBatch:
		return fmt.Errorf("number of submissions in a batch should be less than or equal to %d", maxBatch)
	}
	return nil
}

// A gate holds a request's submissions until each has its place, so that a batch is queued whole or not at all.
type gate struct {
	open chan struct{}
	// refusal is set before open is closed.
	refusal error
}

// submit queues those of a batch that are valid. Each gets a reply: its token or its problems.
func (s *server) submit(
	ctx context.Context, call api.Call, batch []params, isBase64 bool,
) (replies []any, tokens []string, _ error) {
	var ids []int
	for _, p := range batch {
		ids = append(ids, p.languageID())
	}
	offers, limits := offersOf(ctx, call.Runner, ids...), limitsUnder(new(call.Runner.Policy()))
	g := &gate{open: make(chan struct{})}
	defer close(g.open)
	for _, p := range batch {
		sub, wrong := newSubmission(p, isBase64, offers, limits)
		if len(wrong) > 0 {
			call.AuditInvalid(sub.code())
			replies = append(replies, wrong)
			continue
		}
		switch err := s.enqueue(ctx, call, sub, g); {
		case err == nil:
			replies, tokens = append(replies, object{"token": sub.token}), append(tokens, sub.token)
		case errors.Is(err, sandpit.ErrInvalid), errors.Is(err, sandpit.ErrTooLarge):
			// That is Rails's name for what is wrong with no one field.
			replies = append(replies, problems{"base": {err.Error()}})
		default:
			g.refusal = err
			return nil, nil, err
		}
	}
	return replies, tokens, nil
}

// enqueue starts the submission as a long run, which waits at the gate and then for a core.
func (s *server) enqueue(ctx context.Context, call api.Call, sub *submission, g *gate) error {
	sub.token = newToken(call)
	name := owner{call.Caller, sub.token}
	runner := engine.With(call.Runner, func(o *engine.Options) {
		sub.configure(o)
		o.NewID, o.RequestBytes = func() string { return sub.token }, sub.size()
		o.MergeOutput, o.Offline = sub.mergesOutput, !sub.hasNetwork
		o.SentCode = new(sub.code())
		o.Judge = func(ctx context.Context, job engine.Job, _ string, w io.Writer) (engine.Verdict, bool) {
			defer s.unfinished.Delete(name)
			if job.Refusal == nil {
				<-g.open
				job.Refusal = g.refusal
			}
			r, outcome := sub.execute(ctx, call.Runner, job)
			if job.Refusal == nil {
				sub.record(r).write(w)
			}
			return outcome.Verdict, outcome.Began
		}
	})
	request := sandpit.TestRequest{Request: sub.request(), Cases: []sandpit.Case{{}}}
	request.WaitMS = 1
	s.unfinished.Store(name, sub)
	// A cancelled call would wait for its run, which waits at the gate.
	_, err := runner.RunTests(context.WithoutCancel(ctx), request)
	if err != nil {
		s.unfinished.Delete(name)
	}
	return err
}

// newToken makes a version 4 UUID, which some clients insist on. Among replicas a token has to name its owner, which is longer.
func newToken(call api.Call) string {
	if engine.OptionsOf(call.Runner).NewID != nil {
		return call.NewID()
	}
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
