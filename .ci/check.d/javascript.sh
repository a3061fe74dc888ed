# shellcheck shell=bash
# Types and lints the JavaScript drivers.
"$TOOLS/javascript/node_modules/.bin/tsc" --project internal/driver/js --typeRoots "$TOOLS/javascript/node_modules/@types"
"$TOOLS/javascript/node_modules/.bin/oxlint" --deny-warnings --config internal/driver/js/.oxlintrc.json internal/driver/js
