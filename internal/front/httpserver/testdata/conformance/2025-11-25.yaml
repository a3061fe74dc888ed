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
  - tools-call-with-logging
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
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
  - resources-subscribe
  - resources-unsubscribe
