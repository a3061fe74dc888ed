# shellcheck shell=bash
# The official TypeScript client drives the examples, and the real Code Runner
# is what its stand-in is compared with.
install_mcp_peers() {
  npm install --prefix examples --silent --ignore-scripts --no-audit --no-fund
  npm install --prefix "$TOOLS/code-runner" --silent --ignore-scripts --no-audit --no-fund mcp-server-code-runner@0.1.8
}
after_install install_mcp_peers
export SANDPIT_TEST_CODE_RUNNER="$TOOLS/code-runner/node_modules/.bin/mcp-server-code-runner"
