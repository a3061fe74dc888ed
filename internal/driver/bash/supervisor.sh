# Keeps a Bash session going. Bash cannot catch exit, set -e or an unset variable,
# so they end the shell, which saves its state; this starts the next one.
trap : INT
rm -f "${0%/*}/closed" "${0%/*}/state.sh"
printf 'ready\n' >&4
while :; do
	"$BASH" "${0%/*}/shell.sh" 5>&-
	code=$?
	[[ -e ${0%/*}/closed ]] && exit 0
	printf 'done code:%d\n%d' "${#code}" "$code" >&4
done
