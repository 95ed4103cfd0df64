"""Callables and classes that a config names. A plain launch does not import this."""
