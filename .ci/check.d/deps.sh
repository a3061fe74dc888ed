# shellcheck shell=bash
# Types the import hook that npm environments carry.
"$TOOLS/javascript/node_modules/.bin/tsc" --project internal/deps/data --typeRoots "$TOOLS/javascript/node_modules/@types"
