# shellcheck shell=bash
# The tests that need large packages or long builds, which the README's test command leaves out.
# shellcheck disable=SC2046 # The list is meant to be split.
go test -tags slow -count=1 -run '^TestSlow' $(git grep -l '^//go:build.*slow' -- '*_test.go' | xargs dirname | sort -u | sed 's|^|./|')
