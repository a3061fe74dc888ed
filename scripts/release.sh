#!/usr/bin/env bash
# Makes the archives, .mcpb bundles and Python wheels for every system in dist/, and publishes nothing.
# It needs Go, goreleaser and Python with pip. The version is the argument, or the commit's tag.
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

# Each wheel gets the binaries of that platform's archive.
for platform in {linux,darwin,windows}_{amd64,arm64}; do
	binaries=$PWD/$EXTRAS/wheel_$platform
	mkdir "$binaries"
	cp dist/*_"$platform"_*/sandpit* "$binaries"
	if [[ $platform != linux_* ]]; then cp "$EXTRAS"/sandpit-guest-* "$binaries"; fi
	GOOS=${platform%_*} GOARCH=${platform#*_} SANDPIT_WHEEL_VERSION=$VERSION SANDPIT_WHEEL_BINARIES=$binaries \
		python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./python
done

cd dist
for bundle in *.mcpb.zip; do mv "$bundle" "${bundle%.zip}"; done
shasum -a 256 sandpit_*.* sandpit-*.whl >SHA256SUMS
