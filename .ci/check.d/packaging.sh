# shellcheck shell=bash
"$TOOLS/mcpb/node_modules/.bin/mcpb" validate packaging/manifest.json
SANDPIT_TEST_PLATFORMS=1 go test -count=1 -run EveryPlatform ./packaging
# Only the linker checks the stack of the guest's fork.
GOARCH=arm64 go build -o /dev/null ./packaging/testdata/guest
