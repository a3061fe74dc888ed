# shellcheck shell=bash
apt_need curl openssl
conda_need node22 'nodejs>=22'
conda_need kubernetes kubernetes-server kubernetes-client etcd

install_mcp_checkers() {
	PATH=$TOOLS/node22/bin:$PATH npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$TOOLS/mcp-checkers" \
		@modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.12.0
}
after_install install_mcp_checkers
