version: "2"
run:
  build-tags: [slow]
linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - unconvert
  settings:
    lll:
      line-length: 130
      tab-width: 4
  exclusions:
    rules:
      # A test's program or expected message reads best on one line.
      - path: _test\.go
        linters: [lll]
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
