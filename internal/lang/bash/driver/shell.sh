# Runs a session's cells in this one shell, so that variables, functions and jobs
# persist. The protocol is in internal/lang/message.go. Every name here
# starts with _sandpit, and cells may redefine commands, hence builtin.

_sandpit_dir=${0%/*}
_sandpit_workspace=$PWD
_sandpit_on_exit=

# Reads a run message's fields into _sandpit_main, _sandpit_args and so on.
_sandpit_receive() {
	builtin local LC_ALL=C IFS=' ' TMOUT=0 _sandpit_head _sandpit_word _sandpit_size _sandpit_item
	builtin local -a _sandpit_list
	_sandpit_args=() _sandpit_env=() _sandpit_stdin=/dev/null
	builtin read -r -u 3 _sandpit_head || builtin return
	for _sandpit_word in ${_sandpit_head#run}; do
		_sandpit_size=${_sandpit_word#*:} _sandpit_list=()
		while ((_sandpit_size > 0)); do
			# An item ends at a NUL or with its field.
			IFS= builtin read -r -u 3 -d '' -n "$_sandpit_size" _sandpit_item || builtin return
			_sandpit_list+=("$_sandpit_item")
			_sandpit_size=$((_sandpit_size - ${#_sandpit_item} - 1))
		done
		case ${_sandpit_word%:*} in
		main) _sandpit_main=$_sandpit_workspace/$_sandpit_item ;;
		stdin) _sandpit_stdin=$_sandpit_item ;;
		args) _sandpit_args=("${_sandpit_list[@]}") ;;
		env) _sandpit_env=("${_sandpit_list[@]}") ;;
		esac
	done
}

# The same environment again must not undo what a cell did to PATH.
_sandpit_apply_env() {
	if ((${#_sandpit_env[@]})) && [[ ${_sandpit_env[*]} != "${_sandpit_applied-}" ]]; then
		_sandpit_applied=${_sandpit_env[*]}
		builtin export -- "${_sandpit_env[@]}"
	fi
}

# Writes a script that gives a new shell this one's state.
_sandpit_save() {
	builtin local IFS=$'\n' _sandpit_name
	builtin printf 'builtin cd -- %q\n' "$PWD"
	builtin umask -p
	builtin shopt -p
	# shellcheck disable=SC2154 # An eval below assigns it.
	for _sandpit_name in "${_sandpit_inherited[@]}"; do
		[[ ${!_sandpit_name+set} ]] || builtin printf 'builtin unset %q\n' "$_sandpit_name"
	done
	builtin eval "builtin set -- $_sandpit_every_name"
	for _sandpit_name; do
		case $_sandpit_name in
		_sandpit_applied) builtin declare -p "$_sandpit_name" ;;
		_sandpit* | _ | BASH | BASH[_OP]* | COMP_WORDBREAKS | DIRSTACK | EPOCH* | EUID | FUNCNAME) ;;
		GROUPS | HISTCMD | IFS | LINENO | PIPESTATUS | PPID | PWD | RANDOM | SECONDS) ;;
		SHELLOPTS | SHLVL | SRANDOM | UID) ;;
		*) builtin declare -p "$_sandpit_name" ;;
		esac
	done
	builtin declare -f
	builtin alias -p
	builtin shopt -po pipefail noclobber noglob allexport
}

# Each call is a script to its own EXIT trap and to set -eux.
_sandpit_end_cell() {
	builtin trap : INT
	builtin trap - ERR DEBUG RETURN
	if [[ $_sandpit_on_exit ]]; then
		builtin set -- "$_sandpit_on_exit"
		_sandpit_on_exit=
		# In a subshell, where exit is harmless, with the cell's code in $?.
		(
			(builtin exit "$_sandpit_code")
			builtin eval -- "$1"
		) 3<&- 4>&-
	fi
	_sandpit_save >|"$_sandpit_dir/state.sh" 2>/dev/null
}

# Keeps a cell's EXIT trap from replacing the one that saves the state.
trap() {
	[[ ${1-} == -- ]] && builtin shift
	if ((BASH_SUBSHELL || $# < 2)) || [[ $1 == -[lp] ]]; then
		# shellcheck disable=SC2064 # These are the cell's own arguments.
		builtin trap "$@"
		builtin return
	fi
	builtin local _sandpit_signal
	for _sandpit_signal in "${@:2}"; do
		case $_sandpit_signal in
		EXIT | exit | 0) _sandpit_on_exit=${1#-} ;;
		*) builtin trap -- "$1" "$_sandpit_signal" ;;
		esac
	done
}

# "${!a@}" lists the variables that start with a, with no subshell as compgen needs.
# shellcheck disable=SC2016
printf -v _sandpit_every_name '"${!%s@}" ' _ {a..z} {A..Z}
eval "_sandpit_inherited=($_sandpit_every_name)"
# shellcheck source=/dev/null
source "$_sandpit_dir/state.sh" 2>/dev/null

builtin trap : INT
builtin trap '{ _sandpit_code=$?; builtin set +eux +v; } 2>/dev/null; _sandpit_end_cell; builtin exit "$_sandpit_code"' EXIT
while :; do
	_sandpit_receive || builtin exit 0
	builtin echo >|"$_sandpit_dir/running"
	_sandpit_apply_env
	# The call's packages may have brought a command that an earlier call found elsewhere.
	builtin hash -r 2>/dev/null
	BASH_ARGV0=$_sandpit_main
	builtin set -- "${_sandpit_args[@]}"
	builtin trap 'builtin exit 130' INT
	builtin printf 'start\n' >&4
	# shellcheck source=/dev/null
	source "$_sandpit_main" <"$_sandpit_stdin" 3<&- 4>&-
	{
		_sandpit_code=$?
		builtin set +eux +v
	} 2>/dev/null
	_sandpit_end_cell
	: >|"$_sandpit_dir/running"
	builtin printf 'done code:%d\n%d' "${#_sandpit_code}" "$_sandpit_code" >&4
done
