"""Configure ML training from documented dataclasses, layered files and flags.

The names in `__all__` are the public surface. Every module below this one is private.
"""

from setpoint.api.entry import cli, load
from setpoint.api.resolved import Resolved
from setpoint.diagnostics.model import ConfigError, Diagnostic, Invalid, Origin
from setpoint.schema.markers import Env, Secret

__all__ = ["ConfigError", "Diagnostic", "Env", "Invalid", "Origin", "Resolved", "Secret", "cli", "load"]
