"""Short ways to load a config that is expected to be wrong."""

import pytest

import setpoint


def mistakes(schema, *files, **options):
    with pytest.raises(setpoint.ConfigError) as caught:
        setpoint.load(schema, *files, **options)
    return caught.value


def codes(schema, *files, **options):
    return [diagnostic.code for diagnostic in mistakes(schema, *files, **options).diagnostics]


def report(schema, *files, **options):
    return str(mistakes(schema, *files, **options))
