# shellcheck shell=bash
# Drives serve --api librechat with LibreChat's own client.
SANDPIT_CONFIG=/dev/null SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE \
	node internal/front/api/librechat/testdata/drive.mjs "$TOOLS/librechat"
