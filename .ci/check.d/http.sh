# shellcheck shell=bash
PATH=$TOOLS/mcp-checkers/node_modules/.bin:$TOOLS/node22/bin:$PATH scripts/conformance.sh "$SANDPIT_BIN"
PATH=$TOOLS/kubernetes/bin:$PATH scripts/kubernetes.sh
