# scripts/release.sh runs this.
version: 2
project_name: sandpit

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &build
    id: linux
    main: ./cmd/sandpit
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/sandpit/sandpit/internal/front/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux]
    goarch: [amd64, arm64]
    hooks:
      post: cp "{{ .Path }}" "{{ .Env.EXTRAS }}/sandpit-guest-{{ .Arch }}"
  - <<: *build
    id: desktop
    goos: [darwin, windows]
    hooks: {}

# An engine's architecture need not be the binary's, so macOS and Windows carry both guests.
archives:
  - id: linux
    ids: [linux]
    name_template: &name "sandpit_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - README.md
      - docs
      - &completions {src: "{{ .Env.EXTRAS }}/completions", dst: completions}
  - id: desktop
    ids: [desktop]
    name_template: *name
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - LICENSE
      - README.md
      - docs
      - *completions
      - &guests {src: "{{ .Env.EXTRAS }}/sandpit-guest-*", strip_parent: true}
  - id: linux-bundle
    ids: [linux]
    name_template: &bundle "sandpit_{{ .Version }}_{{ .Os }}_{{ .Arch }}.mcpb"
    formats: [zip]
    files:
      - LICENSE
      - &manifest {src: "{{ .Env.EXTRAS }}/{{ .Os }}/manifest.json", strip_parent: true}
  - id: desktop-bundle
    ids: [desktop]
    name_template: *bundle
    formats: [zip]
    files: [LICENSE, *manifest, *guests]

# The bundles are renamed afterwards.
checksum:
  disable: true
