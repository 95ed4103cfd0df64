"""Works out some references of a `DictConfig`, whose load leaves them all as they are written."""

from __future__ import annotations

import copy
import enum
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from omegaconf import ValueNode
from omegaconf.errors import OmegaConfBaseException

from setpoint.diagnostics.limits import recording
from setpoint.dialects.hydra.containers import node_in
from setpoint.engine.decode.decoder import Decoder
from setpoint.engine.merge.merger import Merger
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath
from setpoint.schema.shapes import UNTYPED, Sentinel
from setpoint.values.trees import contains, spell


def with_values_at(result: Result, keys: Iterable[str]) -> Result:
    """No resolver is called for any other key. A reference that has no value stays, with a warning."""
    merged = result.merged
    decoder = Decoder(Merger(merged, merged.report.trial()), raw=False)
    with recording(decoder.report):
        for key in keys:
            path, node, _ = _nearest(result.navigator, split_key(key) or (key,))
            if path and node:
                decoder.decode(node, UNTYPED, path)

    decoded, draft = decoder.decoded(None), result.draft
    for path, work in decoded.computations.items():
        if not contains(work.value, Sentinel):
            draft = _replaced(draft, path, _as_its_type(result.value, path, work.value))
    report = result.report.copy()
    known = {finding.message for finding in report.findings}
    found = (finding for finding in decoder.report.findings if finding.message not in known)
    report.extend(finding.replace(severity="warning") for finding in found if finding.code != "missing-value")
    decoded = decoded.replace(merged=decoded.merged.replace(report=report), draft=draft, is_raw=True)
    return Result(decoded, result.value, report)


def _nearest(navigator: Navigator, path: KeyPath) -> Cursor:
    """The place of a key, or of the computed value that it may be a part of."""
    place = navigator.top
    while path:
        for end in range(1, len(path) + 1):  # a key may itself have dots in it
            if child := navigator.child(place, ".".join(path[:end])):
                place, path = child, path[end:]
                break
        else:
            break
    return place


def _as_its_type(config: Any, path: KeyPath, value: Any) -> Any:
    """A field of a structured config converts what its reference gives."""
    if isinstance(field := node_in(config, path), ValueNode):
        with suppress(OmegaConfBaseException):
            converted = field.validate_and_convert(value)
            return converted.name if isinstance(converted, enum.Enum) else converted
    return value


def _replaced(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    changed = copy.copy(data)
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        if spell(key) == path[0]:
            changed[key] = _replaced(data[key], path[1:], value)
    return changed
