#!/usr/bin/env bash
# Runs the official MCP conformance suite and the Inspector against a real server on loopback.
# Usage: scripts/conformance.sh SANDPIT_BINARY
# Needs Node 22 or later, and the two npm packages that .ci/setup.d/http.sh names, on PATH.
set -euo pipefail
expected=$(dirname "$0")/../internal/front/httpserver/testdata/conformance
work=$(mktemp -d)
"$1" serve --listen 127.0.0.1:0 2>"$work/server.log" &
server=$!
trap 'kill "$server"; wait "$server"; rm -rf "$work"' EXIT

fail() {
	cat "$work/$1" >&2
	echo "$2" >&2
	exit 1
}

for _ in $(seq 300); do
	url=$(sed -n 's|.*"msg":"listening","url":"\([^"]*\)".*|\1/mcp|p' "$work/server.log")
	[ -n "$url" ] && break
	sleep 0.1
done
[ -n "$url" ] || fail server.log "the server did not start"

for revision in 2025-11-25 2026-07-28; do
	conformance server --url "$url" --requirements "$revision" --expected-failures "$expected/$revision.yaml" >"$work/suite" 2>&1 ||
		fail suite "conformance $revision failed"
	echo "conformance $revision: passed, apart from the expected failures"
done

for era in legacy modern; do
	# The Inspector exits 0 on warnings, which it writes to stderr.
	if ! HOME=$work mcp-inspector --cli "$url" --protocol-era "$era" --method tools/list --strict >"$work/tools" 2>"$work/warnings" ||
		[ -s "$work/warnings" ] || ! grep -q '"name": "run_code"' "$work/tools"; then
		fail warnings "the Inspector's strict tools/list failed ($era protocol)"
	fi
	echo "Inspector, $era protocol: no warning"
done
