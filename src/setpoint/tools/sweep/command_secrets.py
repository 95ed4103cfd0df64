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
    """`edits` are what the words set. The entry sets no key of a run's config, as the program has the words.

    A short credential is not among them, since it would be masked all over a log.
    """
    texts = [text for text, is_declared in _secrets_of(edits, snapshot) if is_declared or len(text) >= DISTINCTIVE]
    return [[[], {}, texts]] if texts else []


def short_credentials(edits: Iterable[Edit], snapshot: Snapshot) -> list[str]:
    """Those that are masked only in the command itself."""
    return [text for text, is_declared in _secrets_of(edits, snapshot) if not is_declared and len(text) < DISTINCTIVE]


def _secrets_of(edits: Iterable[Edit], snapshot: Snapshot) -> list[tuple[str, bool]]:
    """Each text, and whether its key is declared secret."""
    return [found for edit in edits if edit.value for found in _secrets_in(snapshot, edit.path, edit.value)]


def _secrets_in(snapshot: Snapshot, key: KeyPath, node: Node) -> Iterator[tuple[str, bool]]:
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
        yield node.text, True
    else:
        yield from ((node.text[start:end], False) for start, end in snapshot.finder.within(path, node.text))
