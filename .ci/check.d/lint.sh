# shellcheck shell=bash
# A shared cache would repeat another checkout's findings under that checkout's paths. Once it is
# gone, the nolint comments that excuse them cannot be read.
# With the same flags it finds the packages that the tests have compiled.
CGO_ENABLED=1 GOFLAGS="$GOFLAGS ${RACE_FLAGS[*]@Q}" GOLANGCI_LINT_CACHE=$WORK/lint-cache GOGC=400 \
	"$TOOLS/lint/bin/golangci-lint" run ./...
go mod tidy -diff
git ls-files -z .ci/run '*.sh' | xargs -0 shellcheck --shell bash
