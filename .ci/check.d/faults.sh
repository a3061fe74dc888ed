# shellcheck shell=bash
# These test a plain binary from outside, so the race detector would only slow the client.
go test -tags slow -count=1 ./internal/testing/faults
