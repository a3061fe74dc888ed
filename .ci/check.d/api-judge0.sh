# shellcheck shell=bash
# Drives serve --api judge0 with Judge0's own SDK.
client=internal/front/api/judge0/testdata/client.py
SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE scripts/drive-api.sh "$SANDPIT_BIN" judge0 "$TOOLS/api-judge0/bin/python" "$client"
"$TOOLS/python-lint/bin/ruff" format --no-cache --check --config internal/lang/python/driver/ruff.toml "$client"
"$TOOLS/python-lint/bin/ruff" check --no-cache --config internal/lang/python/driver/ruff.toml "$client"
"$TOOLS/python-lint/bin/mypy" --strict --ignore-missing-imports --cache-dir /dev/null "$client"
