# shellcheck shell=bash
# Builds the Python package as users do, and tests what was installed: outside the checkout, with no Go.
package=$PWD/python wheel=$WORK/wheel lint=$TOOLS/python-lint/bin python=$TOOLS/python-package/bin/python
on_exit "rm -rf $wheel"
unset SANDPIT_BIN
export PATH=$TOOLS/uv/bin:$PATH UV_PYTHON=$python UV_CACHE_DIR=$wheel/uv-cache SANDPIT_CONFIG=/dev/null
export SANDPIT_CACHE_DIR=$SANDPIT_TEST_CACHE
without_go=$(tr : '\n' <<<"$PATH" | while read -r dir; do [ -e "$dir/go" ] || echo "$dir"; done | paste -sd :)

"$lint/ruff" format --no-cache --check python
"$lint/ruff" check --no-cache python

echo "from a git URL, with pip"
# In a new folder Go compiles Sandpit's own packages again, which is quicker unoptimized.
GOFLAGS="$GOFLAGS '-gcflags=work=-dwarf=false -N -l'" \
	"$python" -m pip install --quiet --root-user-action ignore --target "$wheel/target" "git+file://$PWD#subdirectory=python"
[ "$(PYTHONPATH=$wheel/target "$python" -m sandpit run -l bash -c 'expr 6 \* 7')" = 42 ]

echo "a wheel, by way of an sdist"
uv build --quiet --out-dir "$wheel/dist" python
cp -r python/tests python/pyproject.toml "$wheel"
cd "$wheel" || exit
PATH=$without_go

echo "with no Go, a build says what it needs"
if said=$(uv build --wheel --out-dir unbuilt "$package" 2>&1); then exit 1; fi
grep 'Building Sandpit needs Go' <<<"$said"

echo "in an empty environment"
uv venv --quiet venv
export VIRTUAL_ENV=$wheel/venv PATH=$wheel/venv/bin:$PATH
uv pip install --quiet --python venv dist/*.whl
[ "$(sandpit run -l python -c 'print(6 * 7)')" = 42 ]
sandpit config claude-code | grep -F "\"$wheel/venv/bin/sandpit\""

echo "through uvx"
"$TOOLS/agents/bin/python" "$package/tests/call_mcp.py" uvx --quiet --from dist/*.whl sandpit mcp
if said=$(uvx --quiet --from dist/*.whl sandpit config claude-code 2>&1); then exit 1; fi
grep 'install it first' <<<"$said"

uv pip install --quiet --python venv --group test
pytest -q
uv pip install --quiet --python venv hatchling
cd "$package" && "$lint/mypy" --strict --cache-dir /dev/null --python-executable "$wheel/venv/bin/python"
