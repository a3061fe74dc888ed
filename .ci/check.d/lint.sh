# shellcheck shell=bash
GOGC=400 "$TOOLS/lint/bin/golangci-lint" run ./...
go mod tidy -diff
git ls-files -z .ci/run '*.sh' | xargs -0 shellcheck --shell bash
