"""Callables and classes that a config names. A load that names none does not import this."""
