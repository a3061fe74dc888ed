package sandboxfusion

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// The statuses of a response, and of a command in it.
const (
	statusSuccess      = "Success"
	statusFailed       = "Failed"
	statusSandboxError = "SandboxError"

	commandFinished = "Finished"
	commandTimedOut = "TimeLimitExceeded"
)

// Sandpit's exit codes for a build that timed out, and for a program that it ended at a limit other than time.
const (
	exitTimeout = 124
	exitKilled  = 137
)

type response struct {
	Status        string            `json:"status"`
	Message       string            `json:"message"`
	CompileResult *command          `json:"compile_result"`
	RunResult     *command          `json:"run_result"`
	PodName       *string           `json:"executor_pod_name"`
	Files         map[string]string `json:"files"`
}

// A command is the compile step or the run.
type command struct {
	Status  string  `json:"status"`
	Seconds float64 `json:"execution_time"`
	// ReturnCode is nil after a timeout.
	ReturnCode *int   `json:"return_code"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
}

func sandboxError(message string) *response {
	return &response{Status: statusSandboxError, Message: message, Files: map[string]string{}}
}

// A run is what is known of a request besides its Result.
type run struct {
	*request
	files     *fetcher
	warnings  string
	buildTime time.Duration
}

func (r *run) noteBuild(warnings string, took time.Duration) {
	r.warnings, r.buildTime = warnings, took
}

// response takes what Run returned.
func (r *run) response(result *sandpit.Result, err error, policy sandpit.Policy) (status int, _ *response) {
	switch {
	// A missing toolchain does not come by asking again.
	case result.Retry && !errors.As(err, new(*toolchain.MissingError)):
		return statusRetry, sandboxError(api.HostFault(result))
	case err != nil || result.Status == sandpit.StatusInstallError:
		return http.StatusOK, sandboxError(result.Error)
	}

	reply := &response{Status: statusFailed, Message: r.remarks(result), Files: r.files.found}
	if result.Status == sandpit.StatusOK {
		reply.Status = statusSuccess
	}
	switch last := lastCommand(result); {
	case !r.language.compiles:
		reply.RunResult = last
	case result.Status == sandpit.StatusCompileError:
		reply.CompileResult, last.Seconds = last, r.buildTime.Seconds()
	default:
		reply.CompileResult = &command{commandFinished, r.buildTime.Seconds(), new(0), "", r.warnings}
		reply.RunResult = last
	}
	if unmet := r.unmet(result, policy); unmet != "" {
		reply.Status, reply.Message = statusSandboxError, unmet
	}
	return http.StatusOK, reply
}

func lastCommand(result *sandpit.Result) *command {
	last := &command{commandFinished, result.DurationMS / 1000, &result.ExitCode, result.Stdout, result.Stderr}
	if result.Status == sandpit.StatusTimeout || buildTimedOut(result) {
		last.Status, last.ReturnCode = commandTimedOut, nil
	}
	return last
}

func buildTimedOut(result *sandpit.Result) bool {
	return result.Status == sandpit.StatusCompileError && result.ExitCode == exitTimeout
}

// unmet says what the request asked for and did not get. A limit that was lowered to the policy's matters only if it was reached.
func (r *run) unmet(result *sandpit.Result, policy sandpit.Policy) string {
	const lowered = "the program reached this server's limit of %v, which is lower than %s; the operator can raise %s"
	switch {
	case result.Status == sandpit.StatusTimeout && r.runTimeout > policy.MaxTimeout:
		return fmt.Sprintf(lowered, policy.MaxTimeout, "run_timeout", "--max-timeout")
	case result.Status == sandpit.StatusMemoryLimit && r.memoryMB > policy.Memory>>20:
		return fmt.Sprintf(lowered, fmt.Sprintf("%d MiB", policy.Memory>>20), "memory_limit_MB", "--memory")
	case buildTimedOut(result) && r.compileTimeout > policy.BuildTimeout:
		return fmt.Sprintf(lowered, policy.BuildTimeout, "compile_timeout", "--build-timeout")
	case r.files.tooLarge:
		return fmt.Sprintf("fetch_files hold more than %d MiB", maxFetchedBytes>>20)
	}
	return ""
}

// remarks tell of what Sandpit did that the program's output does not show.
func (r *run) remarks(result *sandpit.Result) string {
	var remarks []string
	if result.Status == sandpit.StatusMemoryLimit {
		remarks = append(remarks, "the program passed its memory limit")
	} else if result.ExitCode == exitKilled {
		remarks = append(remarks, result.Error)
	}
	if result.Truncated {
		remarks = append(remarks, fmt.Sprintf("output past %d MiB lost its middle", engine.MaxOutputBytes>>20))
	}
	if r.files.unread != nil {
		remarks = append(remarks, r.files.unread.Error())
	}
	return strings.Join(remarks, "\n")
}
