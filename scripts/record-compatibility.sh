#!/usr/bin/env bash
# Records today's Go API, JSON names, commands, flags and tools as the baselines
# that the tests hold later versions to. Run it for each release. A line that
# disappears from a baseline breaks a released program.
set -euo pipefail
cd "$(dirname "$0")/.."
go test -count=1 ./internal/testing/compatibility -update
go test -count=1 ./internal/front/cli -run TestNoRecordedCommandOrFlagIsGone -update
git --no-pager diff --stat -- internal/testing/compatibility/testdata internal/front/cli/testdata
