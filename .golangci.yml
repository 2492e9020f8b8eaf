version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - durationcheck
    - errorlint
    - exhaustive
    - gochecksumtype
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - wastedassign
  settings:
    exhaustive:
      explicit-exhaustive: true # only the switches that follow //exhaustive:enforce
    gochecksumtype:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # unchecked Close, Flush, Remove and printing

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
