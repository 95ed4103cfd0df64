"""How a rerun gets the secrets that a saved config withholds, and how that names the keys which are none."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from setpoint.api.saving.snapshots import Snapshot
from setpoint.diagnostics.spans import ENVIRONMENT, Source, Span
from setpoint.formats.edits import ADD, Edit, split_key
from setpoint.formats.nodes import KeyPath, ValueNode, dotted
from setpoint.schema.encoder import HIDDEN, Hidden
from setpoint.secrets.credentials import is_distinctive
from setpoint.secrets.mask import Withheld
from setpoint.values.trees import part_at, parts

_PUBLIC = "# Not secret: "


def public_header(keys: Collection[KeyPath]) -> str:
    """For `setpoint runs`, which reads the file without the program's options."""
    if not keys:
        return ""
    return _PUBLIC + json.dumps([dotted(key) for key in keys]) + "\n"


def public_keys(text: str) -> list[KeyPath]:
    for line in text.split("\n", 4)[:4]:
        if line.startswith(_PUBLIC):
            with suppress(ValueError, TypeError, AttributeError):
                return list(filter(None, map(split_key, json.loads(line.removeprefix(_PUBLIC)))))
    return []


def secret_edits(secrets: Iterable[tuple[Iterable[str], Any]]) -> list[Edit]:
    """Gives a rerun the secrets that its file leaves out."""
    at = Span(Source("the secrets", ENVIRONMENT))
    return [Edit(ADD, tuple(path), ValueNode(value, at), at) for path, value in secrets]


def secrets_of(snapshot: Snapshot) -> Withheld:
    values = snapshot.secret_values
    found = [[list(path), value, list(_secret_parts(snapshot, path, value))] for path, value in values.items()]
    if not snapshot.is_raw:
        return found
    for path, texts in sorted(_read_later(snapshot).items()):
        if texts and path not in values and (reference := _reference_at(snapshot, path)):
            found.append([list(path), reference, sorted(texts)])
    return found


def _read_later(snapshot: Snapshot) -> dict[KeyPath, set[str]]:
    """A raw config is saved with its references, and the program reads their variables only when it runs."""
    finder = snapshot.finder
    in_variables = finder.texts & finder.variables.keys() if finder.at else set()
    found = {path: texts & in_variables for path, texts in finder.at.items()}
    if snapshot.evaluated is not snapshot:
        for key, _, texts in secrets_of(snapshot.evaluated):
            found.setdefault(tuple(key), set()).update(map(str, texts))
    return found


def _reference_at(snapshot: Snapshot, path: KeyPath) -> str | None:
    try:
        written = part_at(snapshot.revealed, path)
    except (IndexError, ValueError):  # it was in a list that a later layer replaced
        return None
    return written if isinstance(written, str) and "${" in written else None


def _secret_parts(snapshot: Snapshot, path: KeyPath, real: Any) -> Iterator[Any]:
    """A credential that is a plain word is not among them, since it would be masked in every log."""
    for inner, shown in parts(snapshot.data_at(path), path):
        if inner in snapshot.credentials and isinstance(shown, Hidden):
            yield from filter(is_distinctive, snapshot.credentials[inner].parts)
        elif shown is HIDDEN:
            yield part_at(real, inner[len(path) :])
