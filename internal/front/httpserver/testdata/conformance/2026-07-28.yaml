# Expected failures of the official conformance suite. Each needs a fixture that only
# a test server has. The run fails on any other failure, and on an entry that passes.
server:
  # These call tools with fixed names, such as test_simple_text.
  - tools-call-simple-text
  - tools-call-image
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content
  - tools-call-error
  - tools-call-with-progress
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  # These checks call test_missing_capability, test_streaming_elicitation and
  # test_logging_tool. The rest of the scenario must pass.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # This gets the prompt test_input_required_result_prompt.
  - input-required-result-non-tool-request
  # These get or complete prompts with fixed names, such as test_prompt_with_arguments.
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  # These use resources at fixed test:// addresses.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
