"""One view of a config for the calls that write it out, whether or not it came with its origins."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from setpoint.api.class_secrets import remembered
from setpoint.api.program import secret_keys
from setpoint.api.resolved import Resolved
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.schema.catalog import catalog_of
from setpoint.schema.codecs.given import Codecs
from setpoint.schema.readers.dispatch import is_section_class


def result_of(config: object, types: Codecs | None = None, secrets: Collection[str] = ()) -> Result:
    if isinstance(config, Resolved):
        if secrets:
            raise TypeError("a `Resolved` knows its secrets already: give `secrets=` to `cli` or `load`")
        return config._result
    if type(config) is tuple and config and all(is_section_class(type(part)) for part in config):
        catalog = catalog_of(tuple(map(type, config)), types)
    elif is_section_class(type(config)) or isinstance(config, Mapping):
        catalog = catalog_of(dict if isinstance(config, Mapping) else type(config), types)
    else:
        raise TypeError(f"expected an instance of a schema, a mapping or a `Resolved`, not a `{type(config).__name__}`")
    result = Loader(catalog, secrets=[*secret_keys(secrets), *remembered(config)]).adopt(config)
    result.check()
    return result
