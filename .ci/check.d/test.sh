# shellcheck shell=bash
# The README's test command, with the slow tests and the race detector. Every sandbox starts a guest,
# and one built for the detector starts slowly, so the plain binary is the guest.
CGO_ENABLED=1 SANDPIT_TEST_GUEST=$SANDPIT_BIN go test -race -tags slow -timeout 20m -count=1 -skip "$BULKY_TESTS" ./...
