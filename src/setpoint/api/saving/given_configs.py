"""The snapshot of whatever a program hands to a call that writes a config out."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Mapping

from setpoint.api.class_secrets import remembered
from setpoint.api.namespace_loads import load_of, namespace_secrets
from setpoint.api.program import names_in, secret_keys
from setpoint.api.resolved import Resolved
from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.engine.result import Result
from setpoint.formats.nodes import dotted
from setpoint.schema.catalog import catalog_of
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.encoder import plain_class
from setpoint.schema.readers.dispatch import is_section_class


def snapshot_of(config: object, types: Codecs | None = None, secrets: Collection[str] = ()) -> Snapshot:
    if isinstance(config, Resolved):
        if secrets:
            raise TypeError("a `Resolved` knows its secrets already: give `secrets=` to `cli` or `load`")
        return config._snapshot
    if load := load_of(config):
        return _namespace_snapshot(config, load, secrets)
    if isinstance(config, Namespace):
        from setpoint.api.saving.namespaces import with_sections

        config, secrets = with_sections(vars(config)), [*names_in(secrets), *map(dotted, namespace_secrets())]
    options = LoadOptions(catalog_of(_schema_of(config), types), secrets=[*secret_keys(secrets), *remembered(config)])
    snapshot = Snapshot.of_values(options, config)
    snapshot.result.check()
    return snapshot


def _namespace_snapshot(args: object, load: Result, secrets: Collection[str]) -> Snapshot:
    """The parser's settings as they are now. What else the program has put on the Namespace is no setting."""
    from setpoint.api.saving.namespaces import namespace_edits

    loader = Loader(LoadOptions(load.options.catalog, secrets=[*secret_keys(secrets), *load.options.secrets]))
    request = Request(edits=namespace_edits(args, load.draft, load.options.catalog.shape_at))
    snapshot = Snapshot(loader.decode(loader.merge(request)), is_loaded=False)
    snapshot.result.check()
    return snapshot


def _schema_of(config: object) -> object:
    if type(config) is tuple and config and all(is_section_class(type(part)) for part in config):
        return tuple(plain_class(type(part)) for part in config)
    if isinstance(config, Mapping):
        return dict
    if is_section_class(type(config)):
        return plain_class(type(config))
    kinds = "an instance of a schema, a mapping, a Namespace or a `Resolved`"
    raise TypeError(f"expected {kinds}, not a `{type(config).__name__}`")
