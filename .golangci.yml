version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, lll, revive, rowserrcheck, sqlclosecheck, unconvert, unparam]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be wrapped.
      - linters: [lll]
        source: '`(json|group|default|help|arg|cmd|name|env|short|placeholder|required):"'
formatters:
  enable: [gofmt]
