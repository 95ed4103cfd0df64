"""Tables of settings that were tuned for particular hardware."""

from setpoint.tuned.reading import read

__all__ = ["read"]
