"""The `setpoint` program. Each command is a module with `configure(parser)` and `run(args)`."""
