# shellcheck shell=bash
# The agent libraries that examples/agents uses.
conda_need uv uv
install_agent_libraries() {
	"$TOOLS/uv/bin/uv" venv --quiet --allow-existing --python python3 "$TOOLS/agents"
	"$TOOLS/uv/bin/uv" pip install --quiet --python "$TOOLS/agents" --requirements examples/agents/requirements.txt
}
after_install install_agent_libraries
