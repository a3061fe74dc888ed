#!/usr/bin/env bash
# Writes a root file system as a tar stream: this Debian machine's own Bash,
# Python, PHP, GCC, JDK, Node and Go. That takes seconds and no network.
set -euo pipefail

wanted="base-files bash dash coreutils findutils grep sed mawk procps util-linux libc-bin tzdata curl
	python3 php-cli gcc g++ libc6-dev $(dpkg -S "$(realpath /usr/bin/javac)" | cut -d: -f1)"

# Each dependency is met by the first of its alternatives that is installed.
packages() {
	dpkg-query -W -f '${db:Status-Status}\t${Package}\t${Pre-Depends},${Depends}\n' | awk -F'\t' -v wanted="$wanted" '
		function add(name,    needs, choices, i, j, n, m) {
			if (name in added) return
			added[name]; print name
			n = split(depends[name], needs, ",")
			for (i = 1; i <= n; i++) {
				m = split(needs[i], choices, "|")
				for (j = 1; j <= m; j++) if (choices[j] in depends) { add(choices[j]); break }
			}
		}
		$1 == "installed" { gsub(/\([^)]*\)|:any| /, "", $3); depends[$2] = $3 }
		END { count = split(wanted, names, /[ \t\n]+/); for (k = 1; k <= count; k++) add(names[k]) }'
}

paths() {
	packages | xargs dpkg -L | sed -nE 's#^/(bin|sbin|lib|lib64)/#/usr&#; /^\//p' |
		grep -vE '^/usr/share/(doc|man|info|locale|perl)|^/(proc|sys|dev|root|home)|/jmods/|/lto1$|lto-dump|san\.(a|so)'
	# What the packages' install scripts made.
	find /bin /sbin /lib /lib64 /etc/alternatives /etc/ld.so.cache /etc/php /usr/lib/python3.* -not -path '*/test/*' 2>/dev/null || true
	find /usr/bin -lname '/etc/alternatives/*'
}

node=$(node -p process.execPath)
npm=$(dirname "$(dirname "$(realpath "$(command -v npm)")")")
go=$(go env GOROOT)
own=$(mktemp -d)
trap 'rm -rf "$own"' EXIT
mkdir -p "$own/usr/local/bin"
ln -s ../lib/npm/bin/npm-cli.js "$own/usr/local/bin/npm"

{
	paths | sort -u
	find "$node" "$npm" "$own/usr/local/bin/npm"
	find "$go/" \( -name testdata -o -name '*_test.go' -o -path "$go/src/cmd" -o -path "$go/test" -o -path "$go/api" \) -prune -o -print
} | tar --create --absolute-names --no-recursion --ignore-failed-read --warning=no-failed-read --files-from - \
	--transform "flags=rh;s#^$own##;s#^$node\$#/usr/local/bin/node#;s#^$npm#/usr/local/lib/npm#;s#^$go#/usr/local/go#;s#^/#./#"
