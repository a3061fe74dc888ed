# shellcheck shell=bash
# Drives serve --api sandboxfusion with its own client and with verl's reward code.
SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE scripts/drive-api.sh "$SANDPIT_BIN" sandboxfusion \
	"$TOOLS/api-sandboxfusion/bin/python" internal/front/api/sandboxfusion/testdata/clients.py

lint=$TOOLS/python-lint/bin
mapfile -t sources < <(git ls-files 'internal/front/api/sandboxfusion/*.py' 'internal/front/api/dify/*.py')
"$lint/ruff" format --no-cache --check --config internal/lang/python/driver/ruff.toml "${sources[@]}"
"$lint/ruff" check --no-cache --config internal/lang/python/driver/ruff.toml "${sources[@]}"
"$lint/mypy" --strict --ignore-missing-imports --cache-dir /dev/null "${sources[@]}"

launchers=internal/front/api/sandboxfusion/_launchers node_modules=$TOOLS/javascript/node_modules
"$node_modules/.bin/tsc" --project "$launchers" --typeRoots "$node_modules/@types"
"$node_modules/.bin/oxlint" --deny-warnings --config internal/lang/js/driver/.oxlintrc.json "$launchers"
