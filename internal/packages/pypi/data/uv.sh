#!/bin/sh
# Stands for uv and uvx, which few hosts have where a sandbox can see them. The first use fetches them.
name=${0##*/}
declared=${0%/*}/../site-packages/bin/$name
[ -x "$declared" ] && exec "$declared" "$@"
own=$HOME/.local/share/sandpit-uv
[ -x "$own/$name" ] || "${0%/*}/python3" -I - '{index}' "$own" <<'END' || exit
{fetch_uv.py}
END
exec "$own/$name" "$@"
