"""Every value that a key had on the way, and where each came from."""

from __future__ import annotations

from typing import Any

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.model import Origin, Record
from setpoint.diagnostics.report import MASK, Abandon, Report
from setpoint.diagnostics.source import DEFAULT
from setpoint.resolve.decode import Decoder
from setpoint.schema.encoding import Encoder
from setpoint.schema.leaves import spell
from setpoint.schema.shapes import UNTYPED, Section, Shape
from setpoint.tree.edits import split_key
from setpoint.tree.nodes import Mapping, Node, Path, Sequence, dotted


class Step(Record):
    """One value that a key was given.

    Attributes:
        value: The value as plain data, or `***` for a secret. Text that its type rejects stays text.
        origin: Where it was set.
    """

    __slots__ = ("value", "origin")  # noqa: RUF023 (the order of the repr)

    def __init__(self, value: Any, origin: Origin) -> None:
        self.value = value
        self.origin = origin


class History:
    """Answers questions about a finished run."""

    def __init__(self, decoder: Decoder, draft: Any) -> None:
        self.decoder = decoder
        self.merger = decoder.merger
        self.draft = draft
        self.encoder = Encoder(self.merger.catalog, decoder.secret_paths)
        self._plain: Any = None
        self._lost: dict[Path, list[tuple[int, Node]]] | None = None

    def plain(self, path: Path = ()) -> Any:
        """The config, or a part of it, as it was before any `__post_init__`."""
        if self._plain is None:
            self._plain = self.encoder.encode(self.draft, self.merger.catalog.root)
        value = self._plain
        for key in path:
            if isinstance(value, list):
                value = value[int(key)]
            elif isinstance(value, dict):
                value = value[key] if key in value else next((v for k, v in value.items() if spell(k) == key), None)
        return value

    def find(self, key: str) -> Path:
        """The path that a key names. Raises ConfigError, with a hint, if there is none."""
        report, merger = Report(), self.merger
        path: Path = ()
        rest = split_key(key) or (key,)
        node: Node | None = merger.root
        shape = merger.catalog.root
        while rest and node:
            # A key of a mapping may itself have dots in it.
            ends = (end for end in range(1, len(rest) + 1) if merger.child(node, shape, ".".join(rest[:end]), path))
            end = next(ends, 1)
            found = merger.child(node, shape, ".".join(rest[:end]), path)
            if found is None:
                break
            path, rest, node, shape = (*path, found[0]), rest[end:], found[1], found[2]
        if rest:
            report.error("unknown-key", f"the config has no key `{key}`", None, self._hint(node, shape, path, rest[0]))
            report.check()
        return path

    def _hint(self, node: Node | None, shape: Shape, path: Path, key: str) -> str | None:
        from setpoint.resolve.misplaced import unknown_field

        opened = self.merger.peeked(node, shape) if node else None
        if opened and isinstance(form := self.merger.form(shape, opened), Section):
            return unknown_field(self.merger.catalog.root, form, path, key)[0]
        if isinstance(opened, Mapping):
            return suggest(key, opened.entries, "keys")
        return f"`{dotted(path)}` has {len(opened.items)} items" if isinstance(opened, Sequence) else None

    def origin(self, path: Path) -> Origin | None:
        found = self.merger.locate(self.merger.root, self.merger.catalog.root, path)
        return found[1].origin if found and found[1] else None

    def steps(self, path: Path) -> list[Step]:
        """Oldest first; the last is the one in effect."""
        merger = self.merger
        found = merger.locate(merger.root, merger.catalog.root, path)
        if found is None or found[1] is None:
            return []
        current, shape = found[1], found[2]
        earlier = [node for node in self._losers(path) if node is not current]
        if all(node.source is not DEFAULT for node in (*earlier, current)) and (default := self._default(path)):
            earlier.insert(0, default)
        steps = [Step(self._shown(node, shape, path), node.origin) for node in earlier]
        steps.append(Step(self.plain(path), current.origin))
        # A default is opened afresh each time that it is needed, and a shared base is met more than once.
        return [step for step, after in zip(steps, [*steps[1:], None], strict=True) if step != after]

    def _losers(self, path: Path) -> list[Node]:
        merger = self.merger
        if self._lost is None:
            self._lost = {}
            for order, (at, node) in enumerate(merger.lost):
                self._lost.setdefault(at, []).append((order, node))
        found: list[tuple[int, Node]] = []
        for end in range(len(path) + 1):
            for order, node in self._lost.get(path[:end], ()):
                above = merger.locate(merger.root, merger.catalog.root, path[:end])
                inside = merger.locate(node, above[2] if above else UNTYPED, path[end:])
                if inside and inside[1] and (end == len(path) or inside[1].source is not DEFAULT or not found):
                    found.append((order, inside[1]))
        return [node for _, node in sorted(found, key=lambda pair: (pair[1].source is not DEFAULT, pair[0]))]

    def _default(self, path: Path) -> Node | None:
        parent = self.merger.locate(self.merger.root, self.merger.catalog.root, path[:-1])
        if not path or not parent or not parent[1]:
            return None
        form = self.merger.form(parent[2], self.merger.peeked(parent[1], parent[2]))
        field = form.fields.get(path[-1]) if isinstance(form, Section) else None
        return self.merger.default(field, path) if field else None

    def _shown(self, node: Node, shape: Shape, path: Path) -> Any:
        """A value that lost, decoded if it can be: it was never checked."""
        report = self.decoder.report
        start = len(report.findings)
        for reading in (shape, UNTYPED):
            try:
                value = self.decoder.complain.tentatively(self.decoder.decode, node, reading, path)
            except Abandon:
                value = None
            failed = report.failed(start)
            del report.findings[start:]
            if not failed:
                return self.encoder.encode(value, shape, path)
            if report.discreet:
                break  # what is not understood may hold a secret
        return MASK if report.discreet else getattr(node, "text", "...")
