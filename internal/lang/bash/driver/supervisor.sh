# Keeps a Bash session going. Bash cannot catch exit, set -e or an unset variable,
# so they end the shell, which saves its state; this starts the next one.
dir=${0%/*}
trap : INT
: >"$dir/state.sh"
printf 'ready\n' >&4
while :; do
	: >"$dir/running"
	"$BASH" "$dir/shell.sh" 5>&-
	code=$?
	# With no cell running, the host has gone or something killed the shell.
	[[ -s $dir/running ]] || exit "$code"
	printf 'done code:%d\n%d' "${#code}" "$code" >&4
done
