# shellcheck shell=bash
# graphon needs Python 3.12 or 3.13. Of its dependencies, the code executor imports only these.
conda_need api-dify python=3.13
install_dify_client() {
	local install=("$TOOLS/uv/bin/uv" pip install --quiet --python "$TOOLS/api-dify/bin/python")
	"${install[@]}" --no-deps graphon==0.8.0
	"${install[@]}" charset-normalizer==3.5.3 httpx==0.29.0 json-repair==0.64.11 jsonschema==4.26.0 orjson==3.13.0 \
		pydantic==2.14.4 pydantic-extra-types==2.11.1 pyyaml==6.0.5
}
after_install install_dify_client
