# shellcheck shell=bash
# The engine starts in check.d/container.sh and only that check is told of it.
apt_need docker.io python3 php-cli gcc g++ default-jdk-headless curl procps tzdata
export DOCKER_HOST=unix:///dev/null/docker.sock

install_mcpb() {
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$TOOLS/mcpb" @anthropic-ai/mcpb@2.1.2
}
after_install install_mcpb
