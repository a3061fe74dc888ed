# shellcheck shell=bash
# The checkers of the JavaScript drivers.
install_javascript_checkers() {
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$TOOLS/javascript" \
		typescript@7.1.2 @types/node@20.19.43 oxlint@1.99.0
}
after_install install_javascript_checkers
