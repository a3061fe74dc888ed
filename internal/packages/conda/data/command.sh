# Starts one of a prefix's commands with the variables that its packages set on activation. Other programs do not get those.
# shellcheck shell=bash disable=SC1090 # The lines above this file's set CONDA_PREFIX and _command.
activate() {
	for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
		source "$script"
	done
}
# A script that runs its package's command must not come back here.
PATH=$CONDA_PREFIX/bin:$PATH
activate </dev/null >/dev/null 2>&1
# The prefix stays first only for a command that looks its interpreter up on PATH.
LC_ALL=C read -r -d '' -n 20 _start <"$CONDA_PREFIX/bin/${_command:?}"
[[ $_start =~ ^#!\ ?/usr/bin/env\  ]] || PATH=${PATH/"$CONDA_PREFIX/bin:"/}
# The run's Python packages are not for the prefix's own Python.
export PYTHONNOUSERSITE=1
exec "$CONDA_PREFIX/bin/$_command" "$@"
