"""The YAML table of setpoint's own. Any error refuses the whole file: a skipped row would let another win."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from setpoint.diagnostics.hints import listed, shortened, suggest
from setpoint.diagnostics.limits import refusing
from setpoint.diagnostics.report import Fatal, Report
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.files import read_source
from setpoint.formats.nodes import PLAIN, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import is_blank, read_key
from setpoint.formats.yaml_files import read_yaml
from setpoint.tuned.datatypes import datatype, type_condition, type_selector
from setpoint.tuned.model import Condition, Equals, Measurement, Row, Selector, Table, arch_key
from setpoint.tuned.values import nearest_selector, read_number, value_selector

FORMAT = 2  # it adds `measured`

_KINDS: dict[str, Callable[[], Selector]] = {
    "type": type_selector,
    "value": value_selector,
    "nearest": nearest_selector,
}
_EXAMPLE_ROW = "{arch: gfx90a, when: {dtype: float16}, params: {block_size: 256}}"
_AMBIGUOUS = ("yes", "no", "on", "off", "none")

T = TypeVar("T")


def read_plain_table(path: str) -> Table:
    with refusing(Report()):
        try:
            source = read_source(path)
        except Fatal as fatal:
            if fatal.finding.code == "missing-file" and not fatal.finding.help:
                fatal.finding.help = "to start a table for `setpoint tuned add` to fill, write `entries: []` in it"
            raise
    return table_from(source)


def table_from(source: Source) -> Table:
    """Raises ConfigError."""
    report = Report()
    with refusing(report):
        root, composer = read_yaml(source, report)
        for names in composer.base_names.values():
            report.error("bad-base", "a table cannot have a base", names[0], "copy the entries into this file")
        return _Reader(source, report).table(root or MappingNode({}, {}, source))


class _Reader:
    """Each method reports what is wrong with its node and goes on, so that one run shows every mistake."""

    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report

    def table(self, root: Node) -> Table:
        if not isinstance(root, MappingNode):
            remedy = f"write `entries:`, and below it rows such as `- {_EXAMPLE_ROW}`"
            raise Fatal("syntax", "a table must hold keys with values", root, remedy)
        self._check_format(root.entries.get("format"))
        top = self._fields(root, "a table", ("entries",), ("format", "selectors", "architectures", "stand_ins"))
        nodes = self._items(top.get("entries"), "`entries`", f"start each row with a dash: `- {_EXAMPLE_ROW}`")
        fields = [self._fields(node, "an entry", ("arch", "params"), ("when", "measured")) for node in nodes]
        whens = [self._mapping(row.get("when"), "`when`", "{dtype: float16}") for row in fields]
        selectors = self._selectors(top.get("selectors"), whens)
        texts = _row_texts(self.source, nodes, root.keys.values())
        rows = [
            Row(
                self._name(row.get("arch")),
                self._data(self._mapping(row.get("params"), "`params`", "{block_size: 256}")),
                node.origin,
                texts[node.line, node.column],
                self._conditions(when, selectors),
                _measured=self._measurement(row["measured"]) if "measured" in row else None,
            )
            for node, row, when in zip(nodes, fields, whens, strict=True)
        ]
        remedy = "write a list, as in `[gfx90a, gfx942]`"
        known = [self._name(node) for node in self._items(top.get("architectures"), "`architectures`", remedy)]
        stand_ins = self._stand_ins(top.get("stand_ins"), [row.arch for row in rows], known)
        warnings = self.report.check()
        usable = {name: selector for name, selector in selectors.items() if selector}
        return Table(self.source.name, rows, usable, known=known, stand_ins=stand_ins, diagnostics=warnings)

    def _check_format(self, node: Node | None) -> None:
        """Comes first, since the rest of a later format would only give misleading errors."""
        number = read_key(node) if isinstance(node, ScalarNode) else None
        if type(number) is int and number > FORMAT:
            message = f"this table has format {number}, and this version of setpoint reads up to format {FORMAT}"
            raise Fatal("newer-format", message, node, "upgrade setpoint")
        if node is not None and (type(number) is not int or number < 1):
            remedy = f"write `format: {FORMAT}`, or leave it out"
            raise Fatal("invalid-value", "`format` expects a whole number from 1", node, remedy)

    def _selectors(self, declared: Node | None, whens: list[MappingNode]) -> dict[str, Selector | None]:
        """A selector with a bad declaration is None, so that its conditions give no further errors."""
        declarations = self._mapping(declared, "`selectors`", "{dtype: type, batch: nearest}")
        for mapping in [declarations, *whens]:
            if key := mapping.keys.get("fallback"):
                message = "a selector cannot be named `fallback`, which is a keyword of `lookup`"
                self.report.error("invalid-value", message, key, "give it another name")
        selectors = {name: self._declared(name, node) for name, node in declarations.entries.items()}
        uses: dict[str, list[Node]] = {}
        for when in whens:
            for name, node in when.entries.items():
                uses.setdefault(name, []).append(node)
        return selectors | {name: self._inferred(name, nodes) for name, nodes in uses.items() if name not in selectors}

    def _declared(self, name: str, node: Node) -> Selector | None:
        fields = self._fields(node, "a selector", ("kind",), ("default",)) if isinstance(node, MappingNode) else None
        kind = node if fields is None else fields.get("kind")
        text = kind.text if isinstance(kind, ScalarNode) else ""
        if text not in _KINDS:
            if kind:
                message = f"the selector `{name}` has no known kind"
                self.report.error("invalid-value", message, kind, suggest(text, _KINDS, "kinds"))
            return None
        selector = _KINDS[text]()
        if not fields or "default" not in fields:
            return selector
        default = self._read(f"the default of `{name}`", fields["default"], lambda data: (selector.read(data), data))
        return Selector(selector.kind, selector.read, default[1]) if default else None

    def _inferred(self, name: str, nodes: list[Node]) -> Selector:
        others = [node for node in nodes if not _names_types(node)]
        if not others:
            return type_selector()
        remedy = f"if that is meant, declare `selectors: {{{name}: value}}`"
        if len(others) < len(nodes):
            message = f"this is no known type, so every `{name}` is compared as text"
            self.report.warn("doubtful-table", message, others[0], remedy)
        elif 0 < len(lists := [node for node in nodes if isinstance(node, SequenceNode)]) < len(nodes):
            message = f"this list fits a `{name}` that is the same list, not any one of its items"
            self.report.warn("doubtful-table", message, lists[0], remedy)
        return value_selector()

    def _conditions(self, when: MappingNode, selectors: dict[str, Selector | None]) -> dict[str, Condition]:
        found = {name: self._condition(name, node, selectors[name]) for name, node in when.entries.items()}
        return {name: condition for name, condition in found.items() if condition}

    def _condition(self, name: str, node: Node, selector: Selector | None) -> Condition | None:
        if selector is None:
            return None
        if selector.kind == "type":
            return self._read(f"`{name}`", node, type_condition)
        return self._read(f"`{name}`", node, lambda data: Equals(selector.read(data)))

    def _measurement(self, node: Node) -> Measurement | None:
        data = self._data(node, typed=True)
        fields = dict(data) if isinstance(data, dict) else {}
        metric, run = fields.pop("metric", None), fields.pop("run", "")
        if isinstance(metric, str) and list(fields) in (["lowest"], ["highest"]):
            with suppress(ValueError):
                return Measurement(metric, read_number(*fields.values()), "highest" in fields, str(run))
        remedy = "write it like `{metric: ms, lowest: 1.5}`, or with `highest`"
        self.report.error("invalid-value", "`measured` expects a metric and its value", node, remedy)
        return None

    def _stand_ins(self, node: Node | None, tuned: list[str], known: list[str]) -> dict[str, str]:
        mapping = self._mapping(node, "`stand_ins`", "{gfx941: gfx942}")
        stand_ins = {name: self._name(other) for name, other in mapping.entries.items()}
        with_rows, others = set(map(arch_key, tuned)), set(map(arch_key, known))
        for name, other in stand_ins.items():
            if arch_key(name) in with_rows:
                message = f"`{name}` takes the rows of `{other}`, so its own are never used"
                self.report.warn("doubtful-table", message, mapping.keys[name], "remove the stand-in or the rows")
            elif other and arch_key(other) not in with_rows and arch_key(other) not in others:
                hint = suggest(other, dict.fromkeys(tuned), "architectures with rows")
                self.report.warn("doubtful-table", f"`{other}` has no rows to lend", mapping.entries[name], hint)
        return stand_ins

    def _read(self, what: str, node: Node, read: Callable[[Any], T]) -> T | None:
        before = self.report.errors
        data = self._data(node, typed=True)
        if self.report.errors == before:
            try:
                return read(data)
            except ValueError as error:
                self.report.error("invalid-value", f"{what} cannot be `{shortened(str(data))}`", node, str(error))
        return None

    def _data(self, node: Node, *, typed: bool = False) -> Any:
        if isinstance(node, MappingNode):
            return {key: self._data(item, typed=typed) for key, item in node.entries.items()}
        if isinstance(node, SequenceNode):
            return [self._data(item, typed=typed) for item in node.items]
        if not isinstance(node, ScalarNode):
            self.report.error("invalid-value", "a table holds no tags", node, "write the value itself")
            return None
        if is_blank(node):
            remedy = "a colon needs a space after it; write `null` for no value"
            self.report.error("missing-value", "this key has no value", node, remedy)
        elif not typed and node.style == PLAIN and node.text.lower() in _AMBIGUOUS:
            remedy = "write `true`, `false` or `null`, or quote the text"
            self.report.warn("ambiguous-word", f"`{node.text}` is read as text", node, remedy)
        return read_key(node)  # the type of the field that takes it decides what `no` is

    def _name(self, node: Node | None) -> str:
        if isinstance(node, ScalarNode) and read_key(node) is not None and arch_key(node.text):
            return node.text
        if node:
            remedy = "give one name, such as `gfx90a`, or `unknown` for hardware that the table does not know"
            self.report.error("invalid-value", "this is not the name of an architecture", node, remedy)
        return ""

    def _fields(self, node: Node, what: str, required: Collection[str], optional: Collection[str]) -> dict[str, Node]:
        fields = self._mapping(node, what, _EXAMPLE_ROW)
        unknown = [key for key in fields.entries if key not in required and key not in optional]
        for key in unknown:
            hint = suggest(key, [*required, *optional], "keys")
            self.report.error("unknown-key", f"{what} has no key `{shortened(key)}`", fields.keys[key], hint)
        # A misspelt key is one mistake, not two.
        if fields is node and not unknown and (missing := [key for key in required if key not in fields.entries]):
            remedy = (
                f"the kinds are {listed(_KINDS)}" if "kind" in missing else f"an entry looks like `- {_EXAMPLE_ROW}`"
            )
            self.report.error("missing-value", f"{what} needs {listed(missing)}", node, remedy)
        return fields.entries

    def _mapping(self, node: Node | None, what: str, example: str) -> MappingNode:
        if isinstance(node, MappingNode):
            return node
        if node:
            self.report.error("invalid-value", f"{what} expects keys with values", node, f"write it like `{example}`")
        return MappingNode({}, {}, self.source)

    def _items(self, node: Node | None, what: str, remedy: str) -> list[Node]:
        if node and not isinstance(node, SequenceNode):
            self.report.error("invalid-value", f"{what} expects a list", node, remedy)
        return node.items if isinstance(node, SequenceNode) else []


def _names_types(node: Node) -> bool:
    if isinstance(node, SequenceNode):
        return bool(node.items) and all(map(_names_types, node.items))
    if isinstance(node, ScalarNode):
        with suppress(ValueError):
            return bool(node.text[:1].isidentifier() and datatype(node.text))
    return isinstance(node, MappingNode)


def _row_texts(source: Source, rows: list[Node], keys: Collection[Span]) -> dict[tuple[int, int], str]:
    """The source text of the row at each line and column. It ends where the next row or top-level key starts."""
    starts = sorted({(place.line, place.column) for place in [*rows, *keys]})
    last = source.text.count("\n") + source.text.count("\r") + 2
    texts = {}
    for (line, column), (next_line, next_column) in zip(starts, [*starts[1:], (last, 0)], strict=False):
        if line == next_line:
            texts[line, column] = (source.line(line) or "")[column - 1 : next_column - 1].rstrip(", ")
            continue
        lines = [source.line(number) or "" for number in range(line, next_line)]
        while len(lines) > 1 and lines[-1].strip(" -.]")[:1] in ("", "#"):
            lines.pop()
        texts[line, column] = textwrap.dedent("\n".join(lines))
    return texts
