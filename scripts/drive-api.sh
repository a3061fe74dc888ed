#!/usr/bin/env bash
# Usage: drive-api.sh SANDPIT API COMMAND...
# Serves another service's API on loopback, and runs a client's command with the server's URL as its last argument.
# The token is the URL's password, and is also in SANDPIT_TOKEN.
set -euo pipefail
export SANDPIT_CONFIG=/dev/null SANDPIT_TOKEN=token-$SRANDOM$SRANDOM NO_PROXY=127.0.0.1${NO_PROXY:+,$NO_PROXY}

exec {log}< <(exec "$1" serve --api "$2" --listen 127.0.0.1:0 2>&1)
server=$!
trap 'kill "$server"; wait "$server"' EXIT
until [[ ${line-} =~ \"url\":\"http://([^\"]*) ]]; do
	read -r -u "$log" line || exit
	echo "$line"
done
# A full pipe would hold the server up.
cat <&"$log" >/dev/null &

"${@:3}" "http://sandpit:$SANDPIT_TOKEN@${BASH_REMATCH[1]}"
