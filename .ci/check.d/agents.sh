# shellcheck shell=bash
# Drives a session through openai-agents and LangChain, against a scripted model.
sources=(examples/agents internal/testing/agents)
"$TOOLS/python-lint/bin/ruff" format --no-cache --check --config internal/lang/python/driver/ruff.toml "${sources[@]}"
"$TOOLS/python-lint/bin/ruff" check --no-cache --config internal/lang/python/driver/ruff.toml "${sources[@]}"
"$TOOLS/python-lint/bin/mypy" --strict --ignore-missing-imports --cache-dir /dev/null "${sources[@]}"
SANDPIT=$SANDPIT_BIN SANDPIT_CONFIG=/dev/null SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE PYTHONPATH=examples/agents \
	"$TOOLS/agents/bin/python" -B internal/testing/agents/check.py
