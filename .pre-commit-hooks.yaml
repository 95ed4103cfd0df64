- id: setpoint-check
  name: setpoint check
  description: Report the mistakes in config files.
  entry: setpoint check
  language: python
  files: (^|/)(conf|config|configs)/.*\.(ya?ml|json|toml)$
  require_serial: true
- id: setpoint-lint
  name: setpoint lint
  description: Check config classes against their docstrings.
  entry: setpoint lint
  language: python
  types: [python]
  require_serial: true
