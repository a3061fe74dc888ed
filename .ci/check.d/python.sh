(
	set -e
	cd internal/driver/python
	lint=$TOOLS/python-lint/bin
	"$lint/ruff" format --no-cache --check --config ruff.toml . ../../../examples/speak/speak.py
	"$lint/ruff" check --no-cache --config ruff.toml . ../../../examples/speak/speak.py
	"$lint/mypy" --cache-dir /dev/null . ../../../examples/speak/speak.py

	# The driver leans on the interpreter's internals, so it also runs on the oldest one supported.
	SANDPIT_TEST_PYTHON=3.9 PATH=$TOOLS/python-oldest/bin:$PATH \
		go test -race -count=1 -skip 'Pandas|Packages|Figure|Picture|Speak' .
)
