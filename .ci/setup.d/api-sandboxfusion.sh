# shellcheck shell=bash
# SandboxFusion's client, and verl without torch: the check loads only its reward code.
install_sandboxfusion_clients() {
	local uv=$TOOLS/uv/bin/uv venv=$TOOLS/api-sandboxfusion
	"$uv" venv --quiet --allow-existing --python python3 "$venv"
	"$uv" pip install --quiet --python "$venv" sandbox-fusion==0.3.7
	"$uv" pip install --quiet --python "$venv" --no-deps verl==0.9.1
}
after_install install_sandboxfusion_clients
