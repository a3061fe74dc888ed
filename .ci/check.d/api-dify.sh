# shellcheck shell=bash
# Drives serve --api dify with Dify's own code executor.
SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE scripts/drive-api.sh "$SANDPIT_BIN" dify \
	"$TOOLS/api-dify/bin/python" internal/front/api/dify/testdata/client.py
