# shellcheck shell=bash
# The short form of the soak in docs/reliability.md.
go run ./internal/testing/soak -binary "$SANDPIT_BIN" -runs 1000
