"""`to_dict`: a config as data for an experiment tracker."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import Any

from setpoint.api.saving.snapshots import result_of
from setpoint.formats import nodes
from setpoint.schema.codecs.basic import spell
from setpoint.schema.codecs.given import Codecs
from setpoint.values.bases import TaggedBase


def to_dict(
    config: object, /, dotted: bool = False, *, types: Codecs | None = None, secrets: Collection[str] = ()
) -> dict[str, Any]:
    """A config as data that strict JSON can hold, with its secrets masked. Infinity and NaN become text.

    Args:
        config: An instance of a schema, a mapping, or a `Resolved`.
        dotted: Give one flat dict, with keys such as `optimizer.lr`. Lists stay whole.
        types: The codecs of the program's own types. A `Resolved` knows them already.
        secrets: Further keys to mask in an instance or a mapping. `!key` shows one that looks like a credential.
    """
    data: dict[str, Any] = json_safe(result_of(config, types, secrets).data)
    return {nodes.dotted(path): value for path, value in _leaves(data, ())} if dotted else data


def json_safe(value: Any) -> Any:
    if isinstance(value, TaggedBase):
        return {"__tag__": value.tag, "__value__": json_safe(value.value)}
    if isinstance(value, dict):
        return {spell(key): json_safe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_safe(item) for item in value]
    is_text = isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_text else value


def _leaves(data: dict[str, Any], path: nodes.KeyPath) -> Iterator[tuple[nodes.KeyPath, Any]]:
    for key, value in data.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value
