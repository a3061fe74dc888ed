# shellcheck shell=bash
# Judge0's own SDK.
install_judge0_client() {
	"$TOOLS/uv/bin/uv" venv --quiet --allow-existing --python python3 "$TOOLS/api-judge0"
	"$TOOLS/uv/bin/uv" pip install --quiet --python "$TOOLS/api-judge0" judge0==0.0.8 httpx==0.29.0 pydantic==2.14.4
}
after_install install_judge0_client
