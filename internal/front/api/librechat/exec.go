package librechat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/lang"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// maxOutput is each stream's characters. LibreChat reads files through stdout, so it is more than a model needs.
const maxOutput = 1 << 20

// An execRequest leaves out what the service's stateless profile ignores too, such as session_id and runtime_session_hint.
type execRequest struct {
	Lang  string    `json:"lang"`
	Code  *string   `json:"code"`
	Args  []string  `json:"args"`
	Files []fileRef `json:"files"`
	// Timeout is in milliseconds.
	Timeout           float64 `json:"timeout"`
	ShellOutputFilter string  `json:"shell_output_filter"`
}

// A fileRef names a stored file, in both a request and a reply.
type fileRef struct {
	ID               string `json:"id"`
	Name             string `json:"name"`
	SessionID        string `json:"session_id"`
	StorageSessionID string `json:"storage_session_id"`
}

// aliases are the service's names that Sandpit's table lacks, or gives to another runtime.
var aliases = map[string]string{
	"bun": "javascript", "bun-js": "javascript", "node-js": "javascript", "node-javascript": "javascript",
	"bun-ts": "typescript", "bun-typescript": "typescript",
}

func decodeExec(body []byte) (q execRequest, _ error) {
	switch err := json.Unmarshal(body, &q); {
	case err != nil:
		return q, engine.Refuse(engine.ErrInvalid, "the request is malformed: %.300v", err)
	case q.Lang == "" || q.Code == nil:
		return q, engine.Refuse(engine.ErrInvalid, "lang and code are required")
	case q.Timeout < 0:
		return q, engine.Refuse(engine.ErrInvalid, "timeout cannot be negative")
	case len(q.Files) > engine.MaxFiles:
		return q, engine.TooMany("files", engine.MaxFiles)
	case q.ShellOutputFilter != "" && q.ShellOutputFilter != "raw":
		return q, engine.Refuse(engine.ErrInvalid, "Sandpit does not filter output; leave out shell_output_filter")
	}
	return q, nil
}

func (all *sessions) exec(w http.ResponseWriter, r *http.Request, call api.Call) {
	q, err := decodeExec(call.Body)
	if err != nil {
		call.Fail(err)
		return
	}
	name := cmp.Or(aliases[strings.ToLower(q.Lang)], q.Lang)
	language, err := engine.Of(call.Runner).Lookup(engine.PolicyOf(call.Runner), name)
	if err != nil {
		refuseForGood(w, err.Error())
		return
	}
	inputs, err := all.inputs(call, q.Files)
	if err != nil {
		api.WriteJSON(w, http.StatusForbidden, object{"error": "Unauthorized file reference", "details": err.Error()})
		return
	}

	deleted := []string{}
	runner := engine.With(call.Runner, func(o *engine.Options) {
		o.Compat, o.WorkInData, o.UploadsAreData = true, true, true
		o.Removed = func(name string) {
			if !inputs[name].readOnly {
				deleted = append(deleted, name)
			}
		}
	})
	result, err := run(r.Context(), runner, q.translate(call, language, inputs))
	switch {
	case errors.As(err, new(*toolchain.MissingError)):
		refuseForGood(w, err.Error())
		return
	case errors.Is(err, sandpit.ErrTooLarge):
		// Clients take 413 for a passing fault.
		refuse(w, http.StatusBadRequest, err.Error())
		return
	case err != nil:
		call.Fail(err)
		return
	case result.Retry:
		refuse(w, http.StatusServiceUnavailable, api.HostFault(result))
		return
	}
	made := keepOutputs(r.Context(), call, result, inputs)
	reply := replyOf(result, all.add(call, made.files), made)
	reply.DeletedFiles = deleted
	api.WriteJSON(w, http.StatusOK, reply)
}

// run goes on without dependencies that cannot be had, since the code may only have mentioned them.
func run(ctx context.Context, runner *sandpit.Runner, request sandpit.Request) (*sandpit.Result, error) {
	first, err := runner.Run(ctx, request)
	isForbidden := errors.Is(err, sandpit.ErrInvalid)
	if request.Dependencies == nil || first.Retry || first.Status != sandpit.StatusInstallError && !isForbidden {
		return first, err
	}
	request.Dependencies = nil
	result, err := runner.Run(ctx, request)
	result.Notes = append(result.Notes, "this ran without Python's libraries: "+first.Error)
	return result, err
}

// inputs finds the files by their paths in the sandbox. The last to have a path wins, since it is the newest version.
func (all *sessions) inputs(call api.Call, refs []fileRef) (map[string]file, error) {
	inputs, used := map[string]file{}, map[string][]file{}
	for _, ref := range refs {
		sessionID := cmp.Or(ref.StorageSessionID, ref.SessionID)
		if _, ok := used[sessionID]; !ok {
			used[sessionID] = all.use(call, sessionID)
		}
		f, found := withID(used[sessionID], ref.ID)
		if !found {
			return nil, fmt.Errorf("there is no file %.200q with those ids: %s", ref.Name, whyMissing)
		}
		inputs[path.Clean(cmp.Or(ref.Name, f.name))] = f
	}
	return inputs, nil
}

func (q *execRequest) translate(call api.Call, language *toolchain.Language, inputs map[string]file) sandpit.Request {
	request := sandpit.Request{
		// The service runs an empty program, and calls no function.
		Language: language.ID, Code: cmp.Or(*q.Code, "\n"), Entry: lang.NoEntry, Args: q.Args,
		TimeoutMS: int64(math.Ceil(min(q.Timeout, math.MaxInt32))), MaxOutput: maxOutput,
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		request.Files = append(request.Files, sandpit.File{Path: name, Upload: inputs[name].upload})
	}
	if language.AllToolchains {
		request.Dependencies = pythonLibraries(call, request.Code, inputs)
	}
	return request
}
