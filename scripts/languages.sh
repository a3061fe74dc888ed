#!/usr/bin/env bash
# Installs every toolchain that Debian or conda-forge has, then tests each language in the sandbox.
# Needs Debian or Ubuntu, Go, micromamba or pixi, and about 10 GiB of disk.
# Arguments go to "go test". SANDPIT_TEST_ISOLATION=landlock tests that tier.
set -euo pipefail
cd "$(dirname "$0")/.."

debian=(
	python3 nodejs g++ default-jdk-headless perl ruby php-cli lua5.4 rakudo groovy clojure racket chicken-bin sbcl
	ghc ocaml crystal libpcre3-dev libevent-dev libgc-dev nim ldc elixir erlang-base r-base-core coffeescript
	gfortran fp-compiler tcl sqlite3
)
conda=(rust deno julia dart sass csharp powershell kotlin scala zig)

missing=()
for package in "${debian[@]}"; do
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
	sudo=()
	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" apt-get update
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
fi
go run ./cmd/sandpit install "${conda[@]}"

SANDPIT_TEST_STRICT=1 SANDPIT_TEST_LANGUAGES=all \
	go test ./internal/testing/matrix -run 'TestLanguages$' -count=1 -timeout=1h -v "$@"
