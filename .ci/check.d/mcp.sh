# shellcheck shell=bash
# Types and lints the examples.
"$TOOLS/javascript/node_modules/.bin/tsc" --project examples --typeRoots "$TOOLS/javascript/node_modules/@types"
"$TOOLS/javascript/node_modules/.bin/oxlint" --deny-warnings examples/*.mjs examples/spreadsheet examples/migrating
"$TOOLS/python-lint/bin/ruff" format --no-cache --check --config internal/lang/python/driver/ruff.toml examples/migrating
"$TOOLS/python-lint/bin/ruff" check --no-cache --config internal/lang/python/driver/ruff.toml examples/migrating
"$TOOLS/python-lint/bin/mypy" --strict --ignore-missing-imports --cache-dir /dev/null examples/migrating
