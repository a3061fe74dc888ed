#!/usr/bin/env bash
# Makes the archives and .mcpb bundles for every system in dist/, and publishes
# nothing. It needs Go and goreleaser. The version is the argument, or the commit's tag.
set -euo pipefail
cd "$(dirname "$0")/.."

VERSION=${1:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo 0.0.0-dev)}
export VERSION=${VERSION#v} EXTRAS=.release
if ! [[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
	echo "$VERSION is not a version such as 1.2.3" >&2
	exit 2
fi

trap 'rm -rf "$EXTRAS"' EXIT
mkdir -p "$EXTRAS"/{completions,linux,darwin,windows}
for pair in bash:sandpit.bash zsh:_sandpit fish:sandpit.fish powershell:sandpit.ps1; do
	CGO_ENABLED=0 go run -trimpath ./cmd/sandpit completion "${pair%:*}" >"$EXTRAS/completions/${pair#*:}"
done

# manifest GOOS PLATFORM PROGRAM
# Except on Windows its command is a shell, which restores the execute bit that Claude Desktop drops.
manifest() {
	sed -e "s/\"0.0.0-dev\"/\"$VERSION\"/" -e "s/\[\"linux\"\]/[\"$2\"]/" -e "/entry_point/s/sandpit/$3/" \
		packaging/manifest.json >"$EXTRAS/$1/manifest.json"
}
manifest linux linux sandpit
manifest darwin darwin sandpit
manifest windows win32 sandpit.exe

goreleaser release --snapshot --clean
cd dist
for bundle in *.mcpb.zip; do mv "$bundle" "${bundle%.zip}"; done
shasum -a 256 sandpit_*.* >SHA256SUMS
