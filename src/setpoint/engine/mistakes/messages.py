"""The wording of the mistakes that decoding finds. Each method reports one and returns FAILED."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Finding, NotAllowed
from setpoint.diagnostics.spans import Span
from setpoint.engine.forms import CALL_KEY, untyped_value
from setpoint.engine.mistakes.hints import Hint, unknown_field
from setpoint.engine.navigation import Navigator
from setpoint.formats.composer import report_repeat
from setpoint.formats.nodes import (
    PLAIN,
    WORD,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
)
from setpoint.formats.untyped import NULLS, is_blank
from setpoint.schema.codecs.basic import Unfit
from setpoint.schema.encoder import COLLECTIONS, as_scalar
from setpoint.schema.queries import markers_of, parsers_way
from setpoint.schema.readers.dispatch import is_parser
from setpoint.schema.renames import old_name_hint
from setpoint.schema.sections import Call, Draft, Section, Variants
from setpoint.schema.shapes import CLASS_KEY, FAILED, Either, Items, Keyed, Leaf, Shape, Targeted, Unreadable, Wrapper
from setpoint.secrets.scrubber import MASK
from setpoint.values.markers import Env
from setpoint.values.trees import spell


class Mistakes:
    def __init__(self, navigator: Navigator) -> None:
        self.navigator = navigator
        self.report = navigator.report
        self.redactor = navigator.redactor

    def described(self, node: Node, path: KeyPath) -> str:
        if is_blank(node):
            return "nothing"
        if isinstance(node, MappingNode) or (isinstance(node, ValueNode) and isinstance(node.value, dict | Draft)):
            return "a mapping"
        if isinstance(node, SequenceNode) or (isinstance(node, ValueNode) and isinstance(node.value, COLLECTIONS)):
            return "a list"
        if self._is_secret(node, path):
            return f"`{MASK}`"
        if isinstance(node, TaggedNode):
            return f"a value tagged `{node.tag}`"
        if isinstance(node, ValueNode):
            plain = as_scalar(node.value, self.navigator.catalog)
            if plain is None and node.value is not None:
                return f"a `{type(node.value).__name__}`"
            return f"`{self._shown(spell(plain), path)}`"
        text = getattr(node, "text", "")
        return f"`{self._shown(text, path)}`" if text else "empty text"

    def _is_secret(self, node: Node, path: KeyPath) -> bool:
        return self.redactor.covers(path) or node in self.redactor.spans

    def _shown(self, text: str, path: KeyPath) -> str:
        return shortened(self.redactor.credentials.shown(path, text))

    def unfit(self, node: Node, shape: Shape, path: KeyPath, remedy: str = "") -> Any:
        if self.redactor.strict and isinstance(node, ScalarNode) and not isinstance(shape, Leaf):
            self.redactor.spans.add(node)  # a malformed section may have a secret inside
        hidden = self._is_secret(node, path)
        if isinstance(node, ScalarNode) and self.redactor.credentials.within(path, node.text):
            hidden = True
        if hidden and isinstance(shape, Leaf):
            remedy = ""  # a parser's complaint may quote the text
        elif not remedy:
            remedy = _remedy(node, shape, path, hidden)
        name = f"`{dotted(path)}`" if path else "the config"
        message = f"{name} expects {expectation(shape)}, but got {self.described(node, path)}"
        self.report.error("invalid-value", message, node, remedy or None)
        return FAILED

    def unparsed(self, node: Node, leaf: Leaf, path: KeyPath, error: Exception) -> Any:
        if isinstance(error, Unfit):
            return self.unfit(node, leaf, path, str(error))
        # It is a parser of the program's own.
        return self.unfit(node, leaf, path, self.redactor.scrub(f"{type(error).__name__}: {error}"))

    def not_allowed(self, node: Node, refusal: NotAllowed) -> Any:
        self.report.error(refusal.code, str(refusal), node, refusal.help)
        return FAILED

    def wrong_class(self, head: Node, shape: Targeted, path: KeyPath, name: str) -> Any:
        message = f"`{dotted(path)}` expects a `{getattr(shape.base, '__name__', '')}`, but `{name}` is not one"
        self.report.error("invalid-value", message, head)
        return FAILED

    def wrong_type(self, node: ValueNode, shape: Shape, path: KeyPath) -> None:
        given = "`None`" if node.value is None else f"of type `{type(node.value).__name__}`"
        message = f"`{dotted(path) or 'the config'}` is declared as `{shape.name}`, but is {given}"
        self.report.warn("doubtful-value", message, node, "a value in an instance is used as it is")

    def wrong_length(self, node: SequenceNode, shape: Items, path: KeyPath) -> Any:
        length, bound = len(shape.fixed or ()), ""
        if shape.repeats is not None:
            length, bound = length - 1, "at least "
        message = f"`{dotted(path)}` expects {bound}{length} item{'s' * (length != 1)}, but got {len(node.items)}"
        self.report.error("invalid-value", message, node)
        return FAILED

    def out_of_range(self, node: Node, bound: object, path: KeyPath) -> Any:
        from setpoint.schema.bounds import wording

        size = f" of length {len(node.items)}" if isinstance(node, SequenceNode) else ""
        message = f"`{dotted(path)}` must {wording(bound)}, but is {self.described(node, path)}{size}"
        self.report.error("out-of-range", message, node)
        return FAILED

    def unreadable(self, node: Node, shape: Unreadable, path: KeyPath, *, in_target: bool) -> Any:
        message = f"`{dotted(path)}` cannot be set from text: its type is `{shape.name}`"
        remedy = f"give the program a parser for it: `types={{{shape.name}: (parse, format)}}`"
        if in_target:
            remedy = f"describe it with a `_target_` of its own, or {remedy}"
        self.report.error("unreadable-type", message, node, shape.reason or remedy)
        return FAILED

    def none_as_text(self, node: ScalarNode, path: KeyPath) -> None:
        if not self.redactor.covers(path):
            message = f"`{dotted(path)}` is read as the text `None`"
            self.report.warn("ambiguous-word", message, node, 'write `null` if that is meant, and otherwise `"None"`')

    def untyped_dump(self, node: MappingNode, path: KeyPath) -> None:
        message = f"`{dotted(path)}` stays a mapping, since no type says what its `{CLASS_KEY}` may name"
        self.report.warn("doubtful-value", message, node, "for the object itself, declare the field's type")

    def empty_path(self, node: Node, path: KeyPath) -> Any:
        remedy = "check for a variable that is not set; for the working folder, write `.`"
        self.report.error("invalid-value", f"`{dotted(path)}` expects a path, but got empty text", node, remedy)
        return FAILED

    def commented_out(self, node: Node, path: KeyPath) -> None:
        rest = (node.source.line(node.line) or "")[node.column - 1 :].split()
        if len(rest) == 1 and len(rest[0]) > 1 and rest[0].startswith("#"):
            message = f"`{dotted(path)}` is read as null, because `#` starts a comment"
            self.report.warn("ambiguous-word", message, Span(*node.position), "put it in quotes, or write `null`")

    def same_key(self, node: MappingNode, first: str, second: str) -> None:

        pairs = [(node.keys.get(key, node), node.entries[key]) for key in (first, second)]
        report_repeat(self.report, first, *pairs)

    def missing(self, section: MappingNode, path: KeyPath, shape: Shape) -> Any:
        if self.report.incomplete:
            return FAILED
        ways = [f"pass `--{dotted(path)}=...`", *(f"set `{marker.name}`" for marker in markers_of(shape, Env))]
        flags = self.navigator.catalog.flags
        if flags and (slot := flags.slot_of(path)):
            ways.insert(0, f"give the positional argument `{slot.name}`")
        if own := self._parsers_way(path):
            ways = [own]
        message = f"`{dotted(path)}` is required, and nothing sets it"
        remedy = f"it expects {expectation(shape)}; set it in a file, or {', or '.join(ways)}"
        self.report.add(
            Finding("missing-value", "error", message, self._key_of(section, path[:-1]), remedy, missing=path)
        )
        return FAILED

    def _parsers_way(self, path: KeyPath) -> str | None:
        catalog = self.navigator.catalog
        return parsers_way(catalog.root, path) if is_parser(catalog.schema) else None

    def _key_of(self, section: MappingNode, path: KeyPath) -> Span | None:
        """The place of a section's key. It is a new span, so that two findings at it stay two."""
        if not (path and section.line):
            return None
        parent = self.navigator.node_at(path[:-1])
        key = parent.keys.get(path[-1]) if isinstance(parent, MappingNode) else None
        if isinstance(key, ScalarNode) and key.line:
            return ScalarNode(key.text, key.style, *key.position)
        return ScalarNode("", PLAIN, section.source, section.line, section.column)

    def unanswered(self, node: Node, path: KeyPath) -> None:
        if not self.report.incomplete:
            remedy = f"set it in a later file, or {self._parsers_way(path) or f'pass `--{dotted(path)}=...`'}"
            self.report.error("missing-value", f"`{dotted(path)}` is marked `???`, and nothing sets it", node, remedy)

    def unknown(self, node: MappingNode, section: Section, path: KeyPath, key: str) -> None:
        remedy, meant = self._hint(section, path, key)
        value = node.entries[key]
        if meant and isinstance(value, ScalarNode):  # it may be a credential under the name that was meant
            finder = self.redactor.credentials
            for start, end in finder.within(meant, value.text):
                finder.add((*path, key), value.text[start:end])

        at: Span = node.keys.get(key) or value
        wordlike = key.replace("-", "").replace("_", "").replace(".", "").isalnum()
        if self.redactor.strict and (not wordlike or (is_blank(value) and meant is None)):
            # `token:abc`, with the space left out, is one key, and so is the end of `{token: ab,cd}`.
            self.redactor.spans.add(at)
            key = MASK
        noun = "argument" if isinstance(section, Call) else "field"
        message = f"`{section.name}` has no {noun} `{shortened(key)}`"
        self.report.add(Finding("unknown-key", "error", message, at, remedy, meant_for=meant))

    def _hint(self, section: Section, path: KeyPath, key: str) -> Hint:
        if self.report.is_full() or self.navigator.options.is_probe:
            return Hint()
        catalog = self.navigator.catalog
        hint = unknown_field(catalog, section, path, key)
        is_of_this_section = hint.meant is not None and hint.meant[:-1] == path
        if self.navigator.notes.traits.has_renames and not is_of_this_section:
            return Hint(*old_name_hint(catalog.root, path, key) or hint)
        return hint


def expectation(shape: Shape) -> str:
    if isinstance(shape, Leaf):
        return shape.expects
    if isinstance(shape, Items):
        return "a list"
    if isinstance(shape, Targeted):
        return f"a mapping with `{shape.key}`"
    if isinstance(shape, Keyed):
        return "a mapping"
    if isinstance(shape, Section | Variants):
        return f"the fields of `{shape.name}`"
    if isinstance(shape, Either | Wrapper):
        readable = [option for option in shape.alternatives() if not isinstance(option, Unreadable)]
        return " or ".join(dict.fromkeys(map(expectation, readable))) or shape.name
    return "a value"


def _is_bare_call(node: Node) -> bool:
    """As Megatron-LM writes an object that it cannot describe."""
    if not isinstance(node, MappingNode) or node.entries.keys() != {CLASS_KEY, CALL_KEY}:
        return False
    return untyped_value(node.entries[CALL_KEY]) is True


def _remedy(node: Node, shape: Shape, path: KeyPath, hidden: bool) -> str:
    if _is_bare_call(node):
        return "only the object's class was saved; set the value in a later file, or with a flag"
    if isinstance(node, MappingNode | SequenceNode) and isinstance(shape, Leaf) and shape.cls is str:
        return "if it is meant as text, put it in quotes"
    if not isinstance(node, ScalarNode):
        return ""
    if is_blank(node) and "#" in (node.source.line(node.line) or ""):
        return "`#` starts a comment; text that starts with it needs quotes"
    if node.style == PLAIN and node.text in NULLS:
        word = f', or `"{node.text}"` for the word' if node.text and getattr(shape, "cls", None) is str else ""
        return f"it is not optional; give it a value{word}"
    if isinstance(shape, Items) and node.style != WORD:
        return "write it in brackets" if hidden else f"write it in brackets: `[{shortened(node.text)}]`"
    if isinstance(shape, Section | Variants):
        first = shape.tag if isinstance(shape, Variants) else next(iter(shape.fields), "field")
        if node.style == WORD:
            return f"set a field, as in `--{dotted((*path, first))}=...`, or name a config file"
        return "indent its fields below it; to take them from a file, use `_base_`"
    return ""
