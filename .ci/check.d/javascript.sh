# shellcheck shell=bash
# Types and lints the JavaScript drivers.
"$TOOLS/javascript/node_modules/.bin/tsc" --project internal/lang/js/driver --typeRoots "$TOOLS/javascript/node_modules/@types"
"$TOOLS/javascript/node_modules/.bin/oxlint" --deny-warnings --config internal/lang/js/driver/.oxlintrc.json internal/lang/js/driver
