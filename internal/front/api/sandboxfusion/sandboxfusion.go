// Package sandboxfusion serves SandboxFusion's /run_code, which reinforcement-learning trainers call for their rewards.
package sandboxfusion

import (
	"net/http"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

// New returns the API.
func New() *api.API {
	return &api.API{KeyAsPassword: true, Refuse: refuse, Routes: []api.Route{
		{Method: http.MethodPost, Path: "/run_code", Serve: runCode},
		{Method: http.MethodGet, Path: "/v1/ping", Public: true, Serve: ping},
	}}
}

// statusRetry is the only status that verl retries. It scores any other error as a failed case.
const statusRetry = http.StatusGatewayTimeout

func ping(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	api.WriteJSON(w, http.StatusOK, "pong")
}

func refuse(w http.ResponseWriter, status int, message string) {
	switch {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		api.WriteJSON(w, statusRetry, sandboxError(message))
	case status == http.StatusBadRequest:
		api.WriteJSON(w, http.StatusOK, sandboxError(message))
	default:
		api.WriteJSON(w, status, map[string]string{"detail": message})
	}
}

func runCode(w http.ResponseWriter, r *http.Request, call api.Call) {
	q, invalid := decode(call.Body)
	if invalid != nil {
		api.WriteJSON(w, http.StatusUnprocessableEntity, map[string]any{"detail": []*fieldError{invalid}})
		return
	}
	program, err := q.program()
	if err != nil {
		call.Fail(engine.Refuse(engine.ErrInvalid, "%v", err))
		return
	}

	run := &run{request: q, files: newFetcher(q)}
	runner := engine.With(call.Runner, func(o *engine.Options) {
		// A refusal as busy, or a time limit passed on a shared core, would be a wrong reward.
		o.Bulk = true
		o.Plain, o.Compat, o.KeepNothing = true, true, true
		o.SentCode, o.Built, o.Inspect = q.Code, run.noteBuild, run.files.fetch
		if q.language.compiles {
			o.BuildTimeout = q.compileTimeout
		}
	})
	reply := keepAlive(w)
	defer reply.stop()
	result, err := runner.Run(r.Context(), program)
	reply.send(run.response(result, err, call.Runner.Policy()))
}
