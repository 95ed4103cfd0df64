"""`to_dict`: a config as data for an experiment tracker."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from setpoint.api.saving.given_configs import snapshot_of
from setpoint.formats import nodes
from setpoint.schema.codecs.given import Codecs
from setpoint.values.bases import Tagged
from setpoint.values.trees import leaves, spell


def to_dict(
    config: object, /, dotted: bool = False, *, types: Codecs | None = None, secrets: Collection[str] = ()
) -> dict[str, Any]:
    """A config as data that strict JSON can hold, with its secrets masked. Infinity and NaN become text.

    Args:
        config: An instance of a schema, a mapping, or a `Resolved`.
        dotted: Give one flat dict, with keys such as `optimizer.lr`. Lists stay whole.
        types: As for `load`. A `Resolved` knows them already.
        secrets: As for `load`, with an instance or a mapping.
    """
    data: dict[str, Any] = json_safe(snapshot_of(config, types, secrets).data)
    if not dotted:
        return data
    return {nodes.dotted(path): value for path, value in leaves(data) if path}


def json_safe(value: Any) -> Any:
    if isinstance(value, Tagged):
        return {"__tag__": value.tag, "__value__": json_safe(value.value)}
    if isinstance(value, dict):
        return {spell(key): json_safe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_safe(item) for item in value]
    is_text = isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_text else value
