# shellcheck shell=bash
# Types the import hook that npm environments carry.
"$TOOLS/javascript/node_modules/.bin/tsc" --project internal/packages/npm/data --typeRoots "$TOOLS/javascript/node_modules/@types"
