"""Follows the credentials of a load through its layers, variables and references."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics import credentials
from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.diagnostics.spans import ENVIRONMENT
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, ValueNode
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft
from setpoint.values.bases import Holder

if TYPE_CHECKING:
    from setpoint.diagnostics.credential_finder import CredentialFinder
    from setpoint.engine.decode import Decoder
    from setpoint.engine.interpolation import Computation

_NUMBERS = frozenset({int, float, bool, type(None)})


def note_credentials(decoder: Decoder, draft: Any) -> None:
    """Tell the load's finder of each credential that was given, the overridden ones too."""
    state = decoder.state
    finder = state.redactor.credentials
    for start, tree in [((), state.root), *state.overridden, ((), draft)]:
        flag: tuple[KeyPath, str] = (), ""
        for path, text, node in texts_in(tree, start):
            is_plain = len(text) < credentials.SHORTEST_FORM and not credentials.rank_at(path)
            may_be_named = flag[1].startswith("--") or (node is not None and node.source.rank == ENVIRONMENT)
            if (may_be_named or not is_plain) and not finder.is_public(path):
                _note(finder, path, text, node)
                _note_after_flag(finder, path, text, *flag)
            flag = path, text
    if finder.at and state.computed_count:
        _follow_references(finder, decoder.interpolator.computations)


def texts_in(value: Any, path: KeyPath, around: tuple[int, ...] = ()) -> Iterator[tuple[KeyPath, str, Node | None]]:
    """Each text in nodes or in values, with its key, and its node if it has one."""
    if type(value) is ScalarNode:
        yield path, value.text, value
    elif isinstance(value, str):
        yield path, value, None
    elif id(value) not in around and len(around) < MAX_NESTING:
        around = (*around, id(value))
        if (contents := _contents(value)) is not value:
            yield from texts_in(contents, path, around)
        elif isinstance(value, dict | list | tuple):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if type(item) is ScalarNode:  # most are
                    yield (*path, str(key)), item.text, item
                elif type(item) not in _NUMBERS:
                    yield from texts_in(item, (*path, str(key)), around)


def _contents(value: Any) -> Any:
    if isinstance(value, MappingNode):
        return value.entries
    if isinstance(value, SequenceNode):
        return value.items
    if isinstance(value, TaggedNode):
        return value.node
    if isinstance(value, ValueNode):
        return value.value
    if isinstance(value, Draft):
        return value.values
    if isinstance(value, dict | list | tuple):
        return value
    if isinstance(value, Holder):
        return value._contents()
    return getattr(value, "__dict__", value) if is_section_class(type(value)) else value


def _note(finder: CredentialFinder, path: KeyPath, text: str, node: Node | None) -> None:
    for start, end in finder.within(path, text):
        finder.add(path, text[start:end])
    if node is None:
        return
    names = credentials.variables_in(text)
    if node.source.name.startswith("env "):
        name = node.source.name.removeprefix("env ")
        names += [name] if credentials.rank_of(name) else []
    for name in names:
        value = os.environ.get(name, "")
        if credentials.is_credential(max(credentials.rank_of(name), credentials.rank_at(path)), value):
            finder.add(path, value)
            finder.variables[value] = name


def _note_after_flag(finder: CredentialFinder, path: KeyPath, text: str, before: KeyPath, flag: str) -> None:
    """In a list of a command's words, as `[--api-key, VALUE]`."""
    is_value = flag.startswith("--") and path[:-1] == before[:-1] and path[-1].isdigit() and not text.startswith("-")
    if is_value and credentials.is_credential(credentials.rank_of(flag), text):
        finder.add(path, text)


def _follow_references(finder: CredentialFinder, computations: dict[KeyPath, Computation]) -> None:
    """A text that a credential went into holds it, or else may be another form of it."""
    users: dict[KeyPath, list[Computation]] = {}
    for work in computations.values():
        if isinstance(work.value, str) and not finder.is_public(work.path):
            for path in work.inputs:
                users.setdefault(path, []).append(work)
    pending = [(path, text) for path, texts in finder.at.items() for text in texts]
    while pending:
        path, text = pending.pop()
        for work in users.get(path, ()):
            is_kept = text in work.value
            if not is_kept and ":" not in work.node.text:  # no resolver changed it, so it was overridden
                continue
            part = text if is_kept else work.value
            if part and part not in finder.at.setdefault(work.path, set()):
                finder.at[work.path].add(part)
                pending.append((work.path, part))
