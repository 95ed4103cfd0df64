"""`--datasets books --datasets code` gives only `code`, although many programs would collect both."""

from __future__ import annotations

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import FLAGS
from setpoint.engine.forms import items_of
from setpoint.engine.navigation import Navigator
from setpoint.formats.edits import ADD, SET, Edit
from setpoint.formats.nodes import KeyPath, Node, ScalarNode, SequenceNode, dotted
from setpoint.formats.untyped import is_computed, is_null
from setpoint.schema.shapes import UNTYPED


def warn_of_repeated_lists(navigator: Navigator, edits: list[Edit]) -> None:
    """The later flag wins, as it must over a launcher script's own. In brackets, it says that this is meant."""
    earlier: dict[KeyPath, Edit] = {}
    for edit in edits:
        key = tuple(map(fold, edit.path))
        first = earlier.pop(key, None)
        if edit.action not in (SET, ADD) or edit.at.source.rank != FLAGS:
            continue
        earlier[key] = edit
        if first and _drops_items(first.value, edit.value) and _is_list(navigator, edit.path):
            name = dotted(edit.path)
            message = f"the list `{name}` is given twice, and only the last counts"
            remedy = f"for both, write `--{name} A B` or `--{name}+=B`; if only the last is meant, `--{name}=[B]`"
            navigator.report.warn("dropped-settings", message, edit.at, remedy)


def _drops_items(first: Node | None, second: Node | None) -> bool:
    if first is None or second is None or is_null(first) or is_null(second) or is_computed(second):
        return False
    if isinstance(second, ScalarNode) and second.text.lstrip().startswith(("[", "(", "{")):
        return False
    kept = _words(second)
    return bool(kept) and not _words(first) <= kept


def _words(value: Node) -> set[str]:
    words = value.items if isinstance(value, SequenceNode) else [value]
    texts = (word.text.strip("[]()") for word in words if isinstance(word, ScalarNode))
    return {item.strip() for text in texts for item in text.split(",")} - {""}


def _is_list(navigator: Navigator, path: KeyPath) -> bool:
    """A tuple of a fixed length could not hold both."""
    place = navigator.find(path)
    if place is None:
        return False
    if place.shape is UNTYPED:
        return isinstance(place.node, SequenceNode)
    form = items_of(place.shape)
    return form is not None and (form.fixed is None or form.repeats is not None)
