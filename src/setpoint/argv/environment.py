"""Overrides from variables that carry the program's prefix."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from setpoint.diagnostics.spans import ENVIRONMENT, Source
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import WORD, ScalarNode


def variable(environment: Mapping[str, str], name: str) -> ScalarNode | None:
    text = environment.get(name)
    return None if text is None else ScalarNode(text, WORD, Source(f"env {name}", ENVIRONMENT))


def prefixed_edits(environment: Mapping[str, str], prefix: str, claimed: Collection[str]) -> list[Edit]:
    """With `TRAIN_`, `TRAIN_OPTIMIZER__LR` sets `optimizer.lr`. `claimed` variables belong to `Env` markers."""
    prefix = prefix.removesuffix("_") + "_"
    edits = []
    for name in sorted(environment):
        if (
            name.startswith(prefix)
            and name != prefix
            and name not in claimed
            and (value := variable(environment, name))
        ):
            edits.append(Edit(SET, tuple(name.removeprefix(prefix).lower().split("__")), value, value))
    return sorted(edits, key=lambda edit: len(edit.path))  # a whole section first, then its fields
