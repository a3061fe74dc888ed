# shellcheck shell=bash
# The README's test command, with the slow tests and the race detector. Every sandbox starts a guest,
# and one built for the detector starts slowly, so the plain binary is the guest.
# A "go test" in Bash compiles Go's library. The projects check does that on this tier, and the tiers check on the other.
go list -tags slow ./... | grep -v '/internal/testing/faults$' | CGO_ENABLED=1 SANDPIT_TEST_GUEST=$SANDPIT_BIN \
	xargs go test "${RACE_FLAGS[@]}" -tags slow -timeout 20m -count=1 -skip "$BULKY_TESTS|TestEverydayPackages/.*/project-tests-in-bash"
