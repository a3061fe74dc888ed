# shellcheck shell=bash
# A shared cache would repeat another checkout's findings under that checkout's paths. Once it is
# gone, the nolint comments that excuse them cannot be read.
# With -race it finds the packages that the tests have compiled.
CGO_ENABLED=1 GOFLAGS="$GOFLAGS -race" GOLANGCI_LINT_CACHE=$WORK/lint-cache GOGC=400 "$TOOLS/lint/bin/golangci-lint" run ./...
go mod tidy -diff
git ls-files -z .ci/run '*.sh' | xargs -0 shellcheck --shell bash
