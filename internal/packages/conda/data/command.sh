# Starts one of a prefix's commands with the variables that its packages set on activation. Other programs do not get those.
# shellcheck shell=bash disable=SC1090 # The lines above this file's set CONDA_PREFIX and _command.
activate() {
	for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
		source "$script"
	done
}
activate </dev/null >/dev/null 2>&1
# The run's Python packages are not for the prefix's own Python.
export PYTHONNOUSERSITE=1
exec "$CONDA_PREFIX/bin/${_command:?}" "$@"
