"""`describe`: the fields of a schema as rows."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

from setpoint.api.argparse.flat_fields import settings_of
from setpoint.api.program import Options, Program
from setpoint.api.saving.plain_data import json_safe
from setpoint.formats.nodes import dotted
from setpoint.schema.shapes import Sentinel


class FieldRow(NamedTuple):
    """One setting.

    Attributes:
        path: Its dotted key.
        type: Its type, as the help writes it.
        default: Plain data, `***` for a secret, or `dataclasses.MISSING` if it has none that is known.
        description: Its documentation, or "".
    """

    path: str
    type: str
    default: Any
    description: str


def describe(schema: Callable[..., Any], /, **options: Unpack[Options]) -> list[FieldRow]:
    """A row for each setting, with its `path`, `type`, `default` and `description`. A list or a dict is one setting.

    Args:
        schema: A dataclass, an attrs class, a pydantic model, a TypedDict or a function.
        **options: As for `load`; `default`, `types` and `secrets` matter here.
    """
    loader = Program(schema, options).loader
    rows = []
    for path, setting in settings_of(loader.catalog, loader.options.default, loader.options.secrets).items():
        default = setting.entry.default
        default = dataclasses.MISSING if isinstance(default, Sentinel) else json_safe(default)
        rows.append(FieldRow(dotted(path), setting.shape.name, default, setting.entry.description))
    return rows
