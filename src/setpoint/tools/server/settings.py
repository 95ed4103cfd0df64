"""All that is known of one key or flag, with its secrets masked."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Fatal
from setpoint.engine.forms import children_of, descend
from setpoint.engine.history import Step
from setpoint.engine.loader import Loader
from setpoint.engine.merged import Merged
from setpoint.engine.parts import hidden_part
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, dotted
from setpoint.schema.catalog import catalog_of
from setpoint.schema.encoder import Encoder
from setpoint.schema.queries import is_secret
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.finder import CredentialFinder
from setpoint.secrets.scrubber import MASK
from setpoint.tools.project.declared.defaults import secret_paths
from setpoint.tools.project.declared.review import SourceReview
from setpoint.tools.server.declarations import Declared

_MOST_ITEMS = 200
_WORD = re.compile(r"\w+")


class SettingFacts(NamedTuple):
    """One key or flag.

    Attributes:
        name: As it is shown.
        path: The key, which also decides what looks like a credential.
        declared: What the source says of it.
        steps: Its values, masked, the one in effect last.
        inputs: The values that it is computed from.
        comment: What a config says of it.
        remarks: Plain sentences on how far this holds.
    """

    name: str
    path: KeyPath
    declared: Declared | None = None
    steps: Sequence[Step] = ()
    inputs: Sequence[tuple[KeyPath, Step]] = ()
    comment: str = ""
    remarks: Sequence[str] = ()

    @property
    def is_secret(self) -> bool:
        return bool(self.declared and self.declared.is_secret) or any(step.value == MASK for step in self.steps)


class Values:
    """A config's values with their history. The secrets are those that `explain` would mask."""

    def __init__(self, review: SourceReview, loader: Loader, request: Request) -> None:
        loader = loader.replace(leaves_open=True)
        merged = loader.merge(request)
        files = [layer for layer in request.layers if isinstance(layer, str)]
        names = review.secret_names(files, children_of(merged.root))
        stored = (field for each in merged.selection.sections.values() for field in each.fields.values())
        names |= {field.name for field in stored if is_secret(field.shape)}
        if secrets := secret_paths(merged, names, None):
            loader = loader.replace(secrets=secrets)
            merged = loader.merge(request)
        merged = _without_long_lists(merged)
        self.result = loader.attempt(merged, partial=True, construct=False)
        self._snapshot = Snapshot(self.result)

    def setting(self, path: KeyPath, declared: Declared | None) -> SettingFacts:
        setting = SettingFacts(dotted(path), path, declared)
        if self.result.draft is None:
            return setting
        if path[0] in self.result.merged.hidden:
            return setting._replace(steps=self._hidden.history.steps(path))
        history = self._snapshot.history
        try:
            steps, inputs = history.steps(path), [each for _, inputs in history.inputs(path) for each in inputs]
        except (ConfigError, Fatal):
            return setting
        if declared and declared.is_secret:
            steps, inputs = [Step(MASK, step.origin) for step in steps], []
        if isinstance(descend(self.result.merged.root, path), MappingNode):
            inputs = []
        return setting._replace(steps=steps, inputs=inputs)

    @cached_property
    def _hidden(self) -> Snapshot:
        return Snapshot(hidden_part(self.result))

    def scrubbed(self, text: str) -> str:
        return self._snapshot.redactor.scrub_message(text) if text else ""


def _without_long_lists(merged: Merged) -> Merged:
    """A list of 100,000 names would take seconds to decode, and only its start is shown.

    One whose key is named in some value stays whole, since a reference may pick from it or count it.
    """
    named = {word for text in _texts_in(merged.root) for word in _WORD.findall(text)}

    @cache
    def cut(node: Node) -> Node:
        if isinstance(node, SequenceNode) and len(node.items) > _MOST_ITEMS:
            return SequenceNode(node.items[:_MOST_ITEMS], *node.position)
        if not isinstance(node, MappingNode):
            return node
        shorter = copy.copy(node)
        shorter.entries = {
            key: part if isinstance(part, SequenceNode) and named.issuperset(_WORD.findall(key)) else cut(part)
            for key, part in node.entries.items()
        }
        return node if shorter.entries == node.entries else shorter

    overridden = tuple((path, cut(node)) for path, node in merged.overridden)
    return merged.replace(root=cut(merged.root), overridden=overridden)


def _texts_in(node: Node) -> Iterator[str]:
    """As far as they are shown."""
    if isinstance(node, ScalarNode):
        yield node.text
    for child in node.items[:_MOST_ITEMS] if isinstance(node, SequenceNode) else children_of(node).values():
        yield from _texts_in(child)


def masked_value(path: KeyPath, value: Any, declared: Declared | None) -> Any:
    """For a value that went through no load, as a default or a word of a command."""
    if declared and declared.is_secret and value is not None:
        return MASK
    return Encoder(catalog_of(dict), finder=CredentialFinder()).encode(value, UNTYPED, path)
