package dify

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/lang"
)

// Sandpit knows both languages by these names.
const (
	python = "python3"
	node   = "nodejs"
)

// A loader is a line that runs the code from a file, in the scope where the preload has run.
type loader struct{ file, line string }

var loaders = map[string]loader{
	python: {"dify_code.py", `exec(compile(__import__("io").FileIO("dify_code.py").readall(), "dify_code.py", "exec"))`},
	node:   {"dify_code.js", `;eval(require("node:fs").readFileSync("dify_code.js", "utf8") + "\n//# sourceURL=dify_code.js")`},
}

type runData struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Error must be empty after a success: Dify takes any text in it as a failure.
	Error    string `json:"error"`
	ExitCode int    `json:"exit_code"`
}

func run(w http.ResponseWriter, r *http.Request, call api.Call) {
	q, ok := decode(w, r, call, python, node)
	if !ok {
		return
	}
	program := sandpit.Request{Language: q.Language, Code: q.Code, Entry: lang.NoEntry}
	// In a file the code keeps its line numbers, and has room for the large inputs that Dify writes into it.
	if q.Code != "" && (q.Preload != "" || len(q.Code) > engine.MaxCodeBytes) {
		load := loaders[q.Language]
		program.Code, program.Files = q.Preload+"\n"+load.line+"\n", []sandpit.File{{Path: load.file, Content: q.Code}}
	}
	result, err := plain(call.Runner, q).Run(r.Context(), program)
	switch {
	case err != nil:
		call.Fail(err)
	case result.Retry:
		call.Fail(errors.New(api.HostFault(result)))
	case result.Status == sandpit.StatusInstallError:
		refuse(w, http.StatusBadRequest, strings.TrimSpace(result.Error+"\n"+result.Stderr))
	case result.Truncated && result.Status == sandpit.StatusOK:
		// Dify would parse what is left of the node's value.
		call.Fail(engine.Refuse(sandpit.ErrTooLarge, "the program printed more than %d MiB", engine.MaxOutputBytes>>20))
	default:
		succeed(w, dataOf(result))
	}
}

// plain returns the runner for a request, which has the policy's network or none.
func plain(runner *sandpit.Runner, q request) *sandpit.Runner {
	return engine.With(runner, func(o *engine.Options) {
		o.Plain, o.Compat, o.KeepNothing = true, true, true
		o.SentCode, o.Offline = &q.Code, !q.EnableNetwork
	})
}

func dataOf(result *sandpit.Result) runData {
	data := runData{Stdout: result.Stdout, Stderr: result.Stderr, ExitCode: result.ExitCode}
	exited, cause := fmt.Sprintf("exited with code %d: ", result.ExitCode), ""
	switch {
	case result.Status == sandpit.StatusOK:
		return data
	case result.Status == sandpit.StatusTimeout:
		data.ExitCode, cause = -1, "error: timeout\n"+result.Error+"\n"
	case result.Status != sandpit.StatusCompileError && !strings.Contains(exited+result.Stderr, result.Error):
		// It may tell of a limit, or of what the policy denied.
		cause = "error: " + result.Error + "\n"
	}
	data.Error = fmt.Sprintf("process exited with code %d", data.ExitCode)
	if detail := cause + data.Stderr; detail != "" {
		data.Error += "\n" + detail
	}
	return data
}
