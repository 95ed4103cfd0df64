"""Finds the secrets among a command's own words by the keys that they set, whichever way a flag is spelt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from setpoint.api.saving.snapshots import Snapshot
from setpoint.engine.forms import children_of
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import KeyPath, Node, ScalarNode
from setpoint.schema.queries import is_secret
from setpoint.secrets.mask import Withheld
from setpoint.secrets.scrubber import DISTINCTIVE
from setpoint.tools.sweep.command_line import placeholders


def command_secrets(edits: Iterable[Edit], snapshot: Snapshot) -> Withheld:
    """`edits` are what the words set. The entry sets no key of a run's config, as the program has the words."""
    texts = [text for edit in edits if edit.value for text in _secrets_in(snapshot, edit.path, edit.value)]
    return [[[], {}, texts]] if texts else []


def _secrets_in(snapshot: Snapshot, key: KeyPath, node: Node) -> Iterator[str]:
    catalog = snapshot.catalog
    [path] = catalog.spelt([key])
    node = snapshot.result.navigator.try_open(node, catalog.shape_at(path))
    if not isinstance(node, ScalarNode):
        for inner, child in children_of(node).items():
            yield from _secrets_in(snapshot, (*path, inner), child)
        return
    if placeholders([node.text]):
        return
    is_marked = any(is_secret(catalog.shape_at(path[: end + 1])) for end in range(len(path)))
    if is_marked or snapshot.redactor.covers(path):
        yield node.text
        return
    credentials = (node.text[start:end] for start, end in snapshot.finder.within(path, node.text))
    # A shorter one would be masked all over a log.
    yield from (text for text in credentials if len(text) >= DISTINCTIVE)
