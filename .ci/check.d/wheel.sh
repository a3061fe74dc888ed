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
"$python" -m pip install --quiet --root-user-action ignore --target "$wheel/target" "git+file://$PWD#subdirectory=python"
[ "$(PYTHONPATH=$wheel/target "$python" -m sandpit run -l bash -c 'expr 6 \* 7')" = 42 ]

# Each new folder costs Go half a minute. So this wheel gets a finished binary, as a release's do, and
# go list says whether the sdist has every package and embedded file.
echo "by way of an sdist"
SANDPIT_WHEEL_BINARIES=$wheel/target/bin uv build --quiet --out-dir "$wheel/sdist" python
tar -xf "$wheel"/sdist/*.tar.gz -C "$wheel/sdist" --strip-components 1
for system in linux darwin windows; do GOOS=$system go -C "$wheel/sdist/go" list -deps ./cmd/sandpit >/dev/null; done

echo "from the checkout"
uv build --quiet --wheel --out-dir "$wheel/dist" python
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
sandpit config cursor | grep -F "\"$wheel/venv/bin/sandpit\""

echo "through uvx"
"$TOOLS/agents/bin/python" "$package/tests/call_mcp.py" uvx --quiet --from dist/*.whl sandpit mcp
if said=$(uvx --quiet --from dist/*.whl sandpit config cursor 2>&1); then exit 1; fi
grep 'install it first' <<<"$said"

uv pip install --quiet --python venv --group test
pytest -q
uv pip install --quiet --python venv hatchling
cd "$package" && "$lint/mypy" --strict --cache-dir /dev/null --python-executable "$wheel/venv/bin/python"
