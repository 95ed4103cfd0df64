- id: setpoint-check
  name: setpoint check
  description: Report the mistakes in config files and launch commands.
  entry: setpoint check --pre-commit
  language: python
  # A change to a class or a base can break any config. These files are only those that `--schema` is for.
  always_run: true
  files: (^|/)(conf|config|configs)/.*\.(ya?ml|json|toml)$
  require_serial: true
- id: setpoint-lint
  name: setpoint lint
  description: Check config classes against their docstrings.
  entry: setpoint lint
  language: python
  types: [python]
  require_serial: true
