"""Refuses an override that could be read as text or as a new key, but cannot be meant so."""

from __future__ import annotations

import re

from setpoint.diagnostics.hints import closest, is_misspelling, shortened
from setpoint.diagnostics.spans import ENVIRONMENT
from setpoint.engine.forms import untyped_value
from setpoint.engine.merge.merger import Merger
from setpoint.engine.navigation import Cursor
from setpoint.formats.edits import APPEND, SET, Edit
from setpoint.formats.nodes import (
    QUOTED,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    dotted,
)
from setpoint.formats.untyped import is_computed, is_quoted, read_plain, read_untyped
from setpoint.schema.codecs.basic import BOOL_WORDS, STR
from setpoint.schema.shapes import ANY_LIST, UNTYPED, Items, Keyed, Leaf, Shape

_PAIRS = (("[", "]"), ("{", "}"), ("(", ")"))
_NAME_KEYS = ("_target_", "class_path", "type", "name", "kind")
_USUAL_WORDS = ("cpu", "cuda", "gpu", "mps", "all", "random", "default", "latest", "last", "best")
_MEANINGFUL_LETTERS = "kmbgeol"  # a unit, an exponent, or a digit's look-alike: `5k` and `1O` are no 5 and no 1


class Typos:
    """Compares what one flag or variable gives with what is in its place."""

    def __init__(self, navigator: Merger, edit: Edit) -> None:
        self.navigator = navigator
        self.edit = edit

    @property
    def _is_typed_by_hand(self) -> bool:
        return self.edit.at.source.rank >= ENVIRONMENT

    def check(self, place: Cursor, value: Node) -> None:
        if self._is_typed_by_hand:
            self._compare(place, value)

    def _compare(self, place: Cursor, new: Node) -> None:
        navigator, (path, old, shape) = self.navigator, place
        if type(shape) is Leaf and isinstance(new, ScalarNode):
            return  # its type reports what is wrong with it
        if list(shape.alternatives()) == [UNTYPED]:
            shape = UNTYPED  # `Any` under a marker
        below = old and navigator.try_open(navigator.referred(old, path), shape)
        if isinstance(new, ScalarNode) and _is_bare_text(new) and self._check_brackets(below, new, shape, path):
            return
        if below is None or self.edit.action == APPEND:
            return

        if shape is UNTYPED and isinstance(below, SequenceNode):
            above = navigator.try_open(new, ANY_LIST)
            if isinstance(above, SequenceNode):
                self._check_items(below, above, path)
            return
        above = navigator.try_open(new, shape)
        if isinstance(above, ScalarNode) and shape is UNTYPED and _is_bare_text(above):
            if isinstance(below, MappingNode):
                self._check_section(below, above, path)
            else:
                self._check_kind(below, above, path)
        elif isinstance(below, MappingNode) and isinstance(above, MappingNode):
            self._check_entries(below, above, shape, path)

    def _check_entries(self, old: MappingNode, new: MappingNode, shape: Shape, path: KeyPath) -> None:
        if not self.navigator.notes.traits.target_keys.isdisjoint(new.entries):
            return  # another callable's arguments may be of other kinds
        form = self.navigator.form(shape, old)
        for key, node in new.entries.items():
            if child := self.navigator.child(Cursor(path, old, shape), key):
                self._compare(child, node)
            elif isinstance(form, Keyed):
                self.check_key(old, form, new.keys.get(key, node), (*path, key))

    def _check_items(self, old: SequenceNode, new: SequenceNode, path: KeyPath) -> None:
        if len(set(map(_kind, old.items))) == 1:  # a list is replaced whole, so its places do not correspond
            for index, item in enumerate(new.items):
                if isinstance(item, ScalarNode) and _is_bare_text(item):
                    self._check_kind(old.items[0], item, (*path, str(index)))

    def check_key(self, mapping: MappingNode, form: Keyed, at: Node | None, path: KeyPath) -> None:
        """`path` ends in a key that the dict lacks."""
        if not self._is_typed_by_hand or self.edit.action != SET or form.key not in (STR, UNTYPED):
            return
        near = next((key for key in mapping.entries if is_misspelling(path[-1], key)), None)
        if near is not None and not self.is_secret(path[:-1]):
            message = f"`{dotted(path[:-1])}` has no key `{path[-1]}`"
            remedy = f"did you mean `{near}`? If not, to add the key, write `+{dotted(self.edit.path)}=...`"
            self.navigator.report.error("unknown-key", message, at or self.edit.at, remedy)

    def is_secret(self, path: KeyPath) -> bool:
        """Whether output would mask the dict's keys."""
        around = filter(None, (self.navigator.find(path[:end]) for end in range(len(path) + 1)))
        return self.navigator.redactor.covers(path) or any(map(self.navigator.is_declared_secret, around))

    def _check_brackets(self, old: Node | None, new: ScalarNode, shape: Shape, path: KeyPath) -> bool:
        options = list(shape.alternatives())
        if self.edit.action == APPEND:
            lists = [option for option in options if isinstance(option, Items)]
            options += [item for each in lists for item in each.item.alternatives()]
        # A type that takes only text needs no brackets, and one that takes none reports an error.
        takes_both = STR in options and any(isinstance(option, Items | Keyed) for option in options)
        if UNTYPED not in options and not takes_both:
            return False
        text = new.text.strip()
        if new.style != WORD or (text[:1], text[-1:]) in _PAIRS:
            return False
        for opener, closer in _PAIRS:
            unclosed = text.count(opener) - text.count(closer)
            if unclosed > 0 and text.startswith(opener):
                problem = f"its `{opener}` is never closed"
            elif unclosed < 0 and text.endswith(closer) and isinstance(old, MappingNode | SequenceNode):
                problem = f"its `{closer}` is never opened"
            else:
                continue
            whole = text + closer * unclosed if unclosed > 0 else opener * -unclosed + text
            remedy = f"write {self._spelt(path, new, whole)}, and keep the shell from splitting it at a space"
            message = f"the value of `{dotted(path)}` is not well formed: {problem}"
            self.navigator.report.error("invalid-value", message, new, f"{remedy}; {self._as_text(path, new)}")
            return True
        return False

    def _check_kind(self, old: Node, new: ScalarNode, path: KeyPath) -> None:
        kind = _kind(old)
        if kind is None or new.text == "auto":  # Lightning and DeepSpeed take that word for either kind
            return
        message = f"`{dotted(path)}` was {kind}, but is given {'text' if new.text else 'empty text'}"
        meant = _meant_bool(new.text) if kind == "a bool" else _meant_number(new.text)
        notes = [f"the earlier value is from {old.origin}"]
        if _is_name(new.text):
            self.navigator.report.warn("doubtful-value", message, new, self._as_text(path, new), notes)
            return
        remedy = "write `true` or `false`" if kind == "a bool" else "write a number"
        if meant and self._may_quote(path, new):
            remedy = f"did you mean {self._spelt(path, new, meant)}? If not, {remedy}"
        self.navigator.report.error("invalid-value", message, new, f"{remedy}; {self._as_text(path, new)}", notes)

    def _check_section(self, old: MappingNode, new: ScalarNode, path: KeyPath) -> None:
        if not old.entries:
            return
        message = f"`{dotted(path)}` is a section, so a word would take the place of all its settings"
        head = next((key for name in _NAME_KEYS for key in old.entries if key.lower() == name), None)
        if head:
            one_key = self._spelt((*path, head), new, new.text, is_own_key=False)
        else:
            one_key = f"`{dotted((*path, next(iter(old.entries))))}=...`"
        remedy = f"set one of its keys, as in {one_key}, or name a config file; {self._as_text(path, new)}"
        self.navigator.report.error("invalid-value", message, new, remedy, [f"the section is from {old.origin}"])

    # Spelling the remedy

    def _may_quote(self, path: KeyPath, given: ScalarNode) -> bool:
        """While overrides apply, it is not yet known which values the declared secrets are."""
        redactor = self.navigator.redactor
        return not redactor.strict and not redactor.credentials.within(path, given.text)

    def _spelt(self, path: KeyPath, given: ScalarNode, value: str, *, is_own_key: bool = True) -> str:
        """An override with a value that is made from the given one."""
        sign = "+=" if self.edit.action == APPEND and is_own_key else "="
        return f"`{dotted(path)}{sign}{shortened(value) if self._may_quote(path, given) else '...'}`"

    def _as_text(self, path: KeyPath, given: ScalarNode) -> str:
        is_simple = self._may_quote(path, given) and not set(given.text).intersection("'\"$`\\")
        text = shortened(given.text) if is_simple else "..."
        return f"if it is meant as text, quote it inside the shell's own quotes: `\"'{text}'\"`"


def _is_name(text: str) -> bool:
    """A path, or a name such as `cpu`, `bf16`, `16-mixed` or `max-autotune`. No slip makes one."""
    if text in _USUAL_WORDS:
        return True
    if not re.fullmatch(r"[\w./~:@+-]+", text):
        return "://" in text
    return bool(re.search(r"\w[-_.][a-zA-Z]{2}|/[a-zA-Z]|[a-zA-Z]/", text) or re.fullmatch(r"[a-z]{2,}:?\d+", text))


def _meant_bool(text: str) -> str | None:
    word = closest(text, BOOL_WORDS)
    return word and str(BOOL_WORDS[word]).lower()


def _meant_number(text: str) -> str | None:
    """In YAML's spelling, or without a stray last letter."""
    if text.lower() == "none":
        return "null"
    if text.lower().lstrip("+-") in ("inf", "nan"):
        return re.sub("(?=[in])", ".", text.lower(), count=1)
    number, last = text[:-1], text[-1:].lower()
    if last.isalpha() and last not in _MEANINGFUL_LETTERS and type(read_plain(number)) in (int, float):
        return number
    return None


def _kind(node: Node) -> str | None:
    value = untyped_value(node)
    if isinstance(value, bool):
        return "a bool"
    return "a number" if isinstance(value, int | float) else None


def _is_bare_text(node: ScalarNode) -> bool:
    """A dialect's grammar may give `key=` as a quoted text."""
    is_deliberate = (node.style == QUOTED and node.text) or is_quoted(node.text) or is_computed(node)
    return not is_deliberate and isinstance(read_untyped(node), str)
