"""The snapshot of whatever a program hands to a call that writes a config out."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from setpoint.api.class_secrets import remembered
from setpoint.api.program import secret_keys
from setpoint.api.resolved import Resolved
from setpoint.api.saving.snapshots import Snapshot
from setpoint.engine.options import LoadOptions
from setpoint.schema.catalog import catalog_of
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.readers.dispatch import is_section_class


def snapshot_of(config: object, types: Codecs | None = None, secrets: Collection[str] = ()) -> Snapshot:
    if isinstance(config, Resolved):
        if secrets:
            raise TypeError("a `Resolved` knows its secrets already: give `secrets=` to `cli` or `load`")
        return config._snapshot
    options = LoadOptions(catalog_of(_schema_of(config), types), secrets=[*secret_keys(secrets), *remembered(config)])
    snapshot = Snapshot.of_values(options, config)
    snapshot.result.check()
    return snapshot


def _schema_of(config: object) -> object:
    if type(config) is tuple and config and all(is_section_class(type(part)) for part in config):
        return tuple(map(type, config))
    if isinstance(config, Mapping):
        return dict
    if is_section_class(type(config)):
        return type(config)
    raise TypeError(f"expected an instance of a schema, a mapping or a `Resolved`, not a `{type(config).__name__}`")
