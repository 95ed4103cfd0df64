"""Builds nodes from a stream of parser events. YAML, JSON and TOML all come through here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from yaml import error
from yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from setpoint.diagnostics.limits import MAX_NESTING, MAX_VALUES, check_size, too_deep
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.directives import LINK_KEYS, LINK_TAGS, Directives
from setpoint.formats.nodes import (
    PLAIN,
    QUOTED,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
)
from setpoint.formats.untyped import read_plain, read_untyped

STANDARD_TAG = "tag:yaml.org,2002:"

_TAGGED_TYPES = {
    "int": (int, "a whole number"),
    "float": (float, "a number, `.inf` or `.nan`"),
    "bool": (bool, "`true` or `false`"),
    "null": (type(None), "`null`"),
}
_CORE_TAGS = {STANDARD_TAG + name for name in (*_TAGGED_TYPES, "map", "seq", "timestamp", "merge")}


class Mark(error.Mark):
    """A place in the text, for a reader that makes its own events. All three numbers count from 0.

    The composer needs the line and column only where an event starts.
    """

    def __init__(self, index: int, line: int = -1, column: int = -1) -> None:
        self.index = index
        self.line = line
        self.column = column


class Composer:
    """Reads one document. It also measures the size that it would have with every alias expanded."""

    def __init__(self, next_event: Callable[[], Any], source: Source, report: Report, directives: Directives) -> None:
        self.next_event = next_event
        self.directives = directives
        self._initials = {"<", *directives.initials}
        self.source = source
        self.report = report
        self.values = 0
        self.aliased_text = 0
        self.base_names: dict[MappingNode, list[ScalarNode]] = {}
        self.links: set[Node] = set()  # the tags that stand for files, and the names under `LINK_KEYS`
        self._anchors: dict[str, tuple[Node, int, int, int] | None] = {}  # the node, its values, text and height
        self._deepest = 0
        self._end: Any = None

    def node(self, event: Any, depth: int = 0) -> Node:
        if type(event) is AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._content(event, depth)
        values, text, deepest = self.values, self.aliased_text, self._deepest
        self._anchors[event.anchor], self._deepest = None, depth
        node = self._content(event, depth)
        end: Any = event if type(event) is ScalarEvent else self._end
        text = self.aliased_text - text + end.end_mark.index - event.start_mark.index
        self._anchors[event.anchor] = (node, self.values - values, text, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, depth: int) -> Node:
        kind, mark = type(event), event.start_mark
        at = (self.source, mark.line + 1, mark.column + 1)
        node: Node
        if kind is ScalarEvent:
            node = ScalarNode(event.value, QUOTED if event.style else PLAIN, *at, event.end_mark.index - mark.index)
            if node.style == PLAIN and not node.text.isascii() and not self.directives.trusts_text:
                self._check_pasted(node)
        else:
            if depth >= MAX_NESTING:
                raise too_deep(Span(*at))
            self._deepest = max(self._deepest, depth + 1)
            if kind is SequenceStartEvent:
                node = self._sequence(SequenceNode([], *at), depth + 1)
            else:
                assert kind is MappingStartEvent
                node = self._mapping(MappingNode({}, {}, *at), depth + 1)
            end = self._end.end_mark.index
            if end > self._end.start_mark.index:  # a closing bracket; the end of a block has no text
                node.length = end - mark.index
        return node if event.tag is None else self._tagged(event.tag, node)

    def _sequence(self, sequence: SequenceNode, depth: int) -> SequenceNode:
        next_event, items, source = self.next_event, sequence.items, self.source
        mark: Any
        end: Any
        while type(event := next_event()) is not SequenceEndEvent:
            if type(event) is ScalarEvent and event.anchor is None and event.tag is None and event.value.isascii():
                mark, end = event.start_mark, event.end_mark
                style, length = QUOTED if event.style else PLAIN, end.index - mark.index
                items.append(ScalarNode(event.value, style, source, mark.line + 1, mark.column + 1, length))
            else:
                items.append(self.node(event, depth))
        self._close(sequence, len(items), event)
        return sequence

    def _mapping(self, mapping: MappingNode, depth: int) -> MappingNode:
        # The hot loop of a launch: plain scalars are built in place, without a call to `node`.
        next_event, source, initials = self.next_event, self.source, self._initials
        entries, keys = mapping.entries, mapping.keys
        special: list[tuple[ScalarNode, Node]] = []
        key: Node
        value: Node
        mark: Any
        end: Any
        while type(event := next_event()) is not MappingEndEvent:
            literal = False
            if type(event) is ScalarEvent and event.anchor is None and event.tag is None and event.value.isascii():
                mark, end = event.start_mark, event.end_mark
                style, length = QUOTED if event.style else PLAIN, end.index - mark.index
                key = ScalarNode(event.value, style, source, mark.line + 1, mark.column + 1, length)
            else:
                literal = getattr(event, "tag", None) == STANDARD_TAG + "str"
                key = self.node(event, depth)
            event = next_event()
            if type(event) is ScalarEvent and event.anchor is None and event.tag is None and event.value.isascii():
                mark, end = event.start_mark, event.end_mark
                style, length = QUOTED if event.style else PLAIN, end.index - mark.index
                value = ScalarNode(event.value, style, source, mark.line + 1, mark.column + 1, length)
            else:
                value = self.node(event, depth)
            if type(key) is not ScalarNode:
                self.report.error("syntax", "a key must be plain text", key, "if this is text, put it in quotes")
            elif (text := key.text)[:1] in initials and not literal and self._is_special(key):
                special.append((key, value))
            else:
                if text in entries:
                    report_repeat(self.report, text, (keys[text], entries[text]), (key, value))
                entries[text], keys[text] = value, key
        self._close(mapping, len(entries) + len(special), event)
        if special:
            self._apply_special(mapping, special)
        return mapping

    def _is_special(self, key: ScalarNode) -> bool:
        return (key.text == "<<" and key.style == PLAIN) or key.text in self.directives

    def _close(self, node: Node, values: int, event: Any) -> None:
        self._end = event
        self.values += values
        if self.values > MAX_VALUES:
            check_size(self.values, 0, node)

    def _alias(self, event: Any, depth: int) -> Node:
        at = Span(self.source, event.start_mark.line + 1, event.start_mark.column + 1)
        if event.anchor not in self._anchors:
            message = "this alias names no anchor that comes before it in the file"
            raise Fatal("syntax", message, at, "text that starts with `*` needs quotes")
        anchored = self._anchors[event.anchor]
        if anchored is None:
            raise Fatal("cycle", "this alias stands inside the value that it names", at)
        node, values, text, height = anchored
        self.values += values
        self.aliased_text += text
        self._deepest = max(self._deepest, depth + height)
        check_size(self.values, self.aliased_text + len(self.source.text), at)
        if depth + height > MAX_NESTING:
            raise too_deep(at)
        return node

    def _tagged(self, tag: str, node: Node) -> Node:
        if isinstance(node, ScalarNode) and tag in ("!", STANDARD_TAG + "str"):
            node.style = QUOTED
        elif isinstance(node, ScalarNode) and tag in _CORE_TAGS:
            node.style = PLAIN
            self._check_tagged_type(tag.removeprefix(STANDARD_TAG), node)
        elif tag != "!" and tag not in _CORE_TAGS:
            node = TaggedNode(tag.replace(STANDARD_TAG, "!!"), node)
            if self.directives.follows_links and node.tag in LINK_TAGS:
                self.links.add(node)
        return node

    def _check_tagged_type(self, name: str, node: ScalarNode) -> None:
        """A value must be written as the type that its tag names."""
        if name == "float" and type(number := read_untyped(node)) is int:
            node.text = f"{number}.0"
        if name in _TAGGED_TYPES and type(read_untyped(node)) is not _TAGGED_TYPES[name][0]:
            message = f"this value is tagged `!!{name}`, but is not written as one"
            self.report.error("syntax", message, node, f"write {_TAGGED_TYPES[name][1]}, or remove the tag")

    def _apply_special(self, mapping: MappingNode, special: list[tuple[ScalarNode, Node]]) -> None:
        directives: dict[str, tuple[ScalarNode, Node]] = {}
        for key, value in special:
            name = self.directives.aliases.get(key.text.lower(), key.text)
            if name in directives:
                report_repeat(self.report, key.text, directives[name], (key, value))
            directives[name] = key, value
        if "<<" in directives:
            self._merge_keys(mapping, directives["<<"][1])
        replaces = []
        for name in filter(directives.__contains__, self.directives.replace_when):
            value = directives[name][1]
            switch = read_untyped(value) if isinstance(value, ScalarNode) else None
            if not isinstance(switch, bool):
                self.report.error("invalid-value", f"`{name}` expects `true` or `false`", value)
            replaces.append(switch is self.directives.replace_when[name])
        if replaces:  # the mapping's own directive overrides one that came through `<<`
            mapping.replaces = any(replaces)
        given = [directives[name] for name in self.directives.bases if name in directives]
        if len(given) > 1 and any(name in directives for name in self.directives.aliases.values()):
            message = f"`{given[-1][0].text}` cannot stand beside `{given[0][0].text}`"
            self.report.error("bad-base", message, given[-1][0], "list all the files under one key, in order")
        for key, value in given:
            if names := self._file_names(key, value):
                self.base_names.setdefault(mapping, []).extend(names)
                self.links.update(names if key.text in LINK_KEYS else ())

    def _merge_keys(self, mapping: MappingNode, value: Node) -> None:
        """YAML's `<<`: the mapping's own keys win, then those of the earlier alias."""
        entries: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        if links := [other for other in _one_or_many(value) if other in self.links]:
            entries["<<"] = SequenceNode(links, *value.position)  # until the files are read
        for other in reversed(_one_or_many(value)):
            if other in links:
                continue
            if not isinstance(other, MappingNode):
                self.report.error("syntax", "`<<` takes a mapping, or a list of mappings", other)
                continue
            entries |= other.entries
            keys |= other.keys
            mapping.replaces |= other.replaces
            if other in self.base_names:
                self.base_names.setdefault(mapping, []).extend(self.base_names[other])
        mapping.entries, mapping.keys = entries | mapping.entries, keys | mapping.keys

    def _file_names(self, key: ScalarNode, value: Node) -> list[ScalarNode]:
        names = []
        for name in _one_or_many(value):
            if not isinstance(name, ScalarNode):
                self.report.error("bad-base", f"`{key.text}` takes a file name, or a list of them", name)
            elif name.text and (name.style == QUOTED or read_plain(name.text) is not None):
                names.append(name)
        return names

    def _check_pasted(self, node: ScalarNode) -> None:
        """Word processors and web pages swap in characters that YAML takes for ordinary text."""
        text = node.text
        if text != text.strip() or ":\u00a0" in text or "\u00a0#" in text or text.startswith("-\u00a0"):
            message = "a no-break or other unusual space stands where YAML needs a plain one"
            self.report.skip("syntax", message, node, "type the space again, or quote the text to keep it")
            node.text = text.strip()
        elif text != (visible := text.strip("\ufeff\u200b")):
            message = "an invisible character, a zero-width space or a byte-order mark, is attached to this text"
            self.report.error("syntax", message, node, "type the text again, or quote it to keep the character")
            node.text = visible
        elif len(text) > 1 and text[0] in "“”‘’„" and (text[-1] in "“”‘’" or _is_cut_quotation(text)):
            message = "curly quotes do not quote in YAML; they would become part of the value"
            self.report.error("syntax", message, node, 'use straight quotes (") instead, or around them to keep them')
            node.text = text[1:].rstrip("“”‘’")


def report_repeat(report: Report, name: str, first: tuple[Node, Node], second: tuple[Node, Node]) -> None:
    """A key that one mapping gives twice. `first` and `second` are each a key and its value."""
    (first_key, first_value), (key, value) = first, second
    notes = [f"first set at {first_key.origin}"]
    if _same(first_value, value):
        report.warn("duplicate-key", f"`{name}` is set twice, to the same value", key, "remove one", notes)
        return
    remedy = "remove the one that is not meant"
    if name == "<<":
        remedy = "merge several with `<<: [*a, *b]`; the first wins"
    report.error("duplicate-key", f"`{name}` is set twice", key, remedy, notes)


def _same(a: Node, b: Node) -> bool:
    """Whether two nodes of one file say the same thing."""
    if a is b:
        return True
    if isinstance(a, ScalarNode) and isinstance(b, ScalarNode):
        x, y = read_untyped(a), read_untyped(b)
        return type(x) is type(y) and x == y
    if isinstance(a, SequenceNode) and isinstance(b, SequenceNode):
        return len(a.items) == len(b.items) and all(map(_same, a.items, b.items))
    if isinstance(a, MappingNode) and isinstance(b, MappingNode):
        return a.entries.keys() == b.entries.keys() and all(_same(v, b.entries[k]) for k, v in a.entries.items())
    return isinstance(a, TaggedNode) and isinstance(b, TaggedNode) and a.tag == b.tag and _same(a.node, b.node)


def _one_or_many(value: Node) -> list[Node]:
    return value.items if isinstance(value, SequenceNode) else [value]


def _is_cut_quotation(text: str) -> bool:
    """Curly quotes do not protect a comma or a `#`, so the text can end before they close."""
    return text[0] == "“" and "”" not in text
