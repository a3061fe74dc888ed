#!/bin/sh
# Stands for uv and uvx, which few hosts have where a sandbox can see them. The first use fetches them.
name=${0##*/}
declared=${0%/*}/../site-packages/bin/$name
[ -x "$declared" ] && exec "$declared" "$@"
own=$HOME/.local/share/sandpit-uv
[ -x "$own/bin/$name" ] || "${0%/*}/python3" -m pip install --quiet --no-compile --target "$own" uv >&2 || exit
exec "$own/bin/$name" "$@"
