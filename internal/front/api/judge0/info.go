package judge0

import (
	"io"
	"net/http"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/front/api"
)

// version is the release whose ids the languages have. The Python SDK picks its table of aliases by this exact text.
const version = "1.14.0"

func showAbout(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	api.WriteJSON(w, http.StatusOK, object{
		"version": version, "homepage": "", "source_code": "", "maintainer": "Sandpit, which serves Judge0's API",
	})
}

func showVersion(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	_, _ = io.WriteString(w, version)
}

// showConfig gives every key of Judge0's, since the Python SDK does not start without them.
func showConfig(w http.ResponseWriter, _ *http.Request, call api.Call) {
	policy := call.Runner.Policy()
	config := object{
		"maintenance_mode": false, "use_docs_as_homepage": false, "submission_cache_duration": 0,
		"enable_wait_result": true, "enable_submission_delete": true, "max_queue_size": engine.MaxLongRuns,
		"enable_batched_submissions": true, "max_submission_batch_size": maxBatch,
		"enable_compiler_options": true, "allowed_languages_for_compile_options": []string{},
		"enable_command_line_arguments": true, "redirect_stderr_to_stdout": false,
		"enable_additional_files": true, "max_extract_size": maxExtractedBytes >> 10,
		"enable_callbacks": false, "callbacks_max_tries": 0, "callbacks_timeout": 0,
		"enable_network": false, "allow_enable_network": policy.Network != "none" || len(policy.AllowHosts) > 0,
	}
	for _, name := range perProcessLimits {
		config[name], config["allow_"+name] = false, true
	}
	for _, l := range limitsUnder(&policy) {
		config[l.name], config["max_"+l.name] = l.usual, l.most
	}
	api.WriteJSON(w, http.StatusOK, config)
}
