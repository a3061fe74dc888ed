#!/usr/bin/env bash
# Records today's Go API, JSON names, commands, flags and tools as the promise
# that the tests hold later versions to. Run it for each release. A line that
# disappears from a baseline is a broken promise.
set -euo pipefail
cd "$(dirname "$0")/.."
go test -count=1 ./internal/promise -update
go test -count=1 ./internal/cli -run TestNoRecordedCommandOrFlagIsGone -update
git --no-pager diff --stat -- internal/promise/testdata internal/cli/testdata
