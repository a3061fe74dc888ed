# shellcheck shell=bash
# Keeps the benchmark working. It fails on a wrong output, never on a figure.
go run ./internal/testing/benchmark -sandpit "$SANDPIT_BIN" -cache-dir "$SANDPIT_TEST_CACHE" -scale 0.01 -batch 2 \
	-run '^(python-pause|(user-)?bash-back-to-back|cold-run|session|files-made|http|stream|upload|waiting|callers|idle|batch|client(-map)?)$' -bubblewrap bwrap
"$TOOLS/python-lint/bin/ruff" format --no-cache --check --config internal/lang/python/driver/ruff.toml internal/testing/benchmark
"$TOOLS/python-lint/bin/ruff" check --no-cache --config internal/lang/python/driver/ruff.toml internal/testing/benchmark
"$TOOLS/python-lint/bin/mypy" --strict --ignore-missing-imports --cache-dir /dev/null internal/testing/benchmark
