"""Where OmegaConf's merge and Hydra's value overrides differ from ours."""

from __future__ import annotations

import re
from collections.abc import Callable

from setpoint.diagnostics.hints import closest, suggest
from setpoint.diagnostics.limits import MAX_CHAIN
from setpoint.hydra.grammar import Override
from setpoint.resolve import overrides
from setpoint.resolve.decode import Decoder
from setpoint.resolve.merge import Merger
from setpoint.schema.shapes import UNTYPED, Shape
from setpoint.tree.edits import ADD, REMOVE, Edit, split_key
from setpoint.tree.nodes import Mapping, Node, Path, Scalar, Sequence, dotted
from setpoint.tree.untyped import read_untyped

_REFERENCE = re.compile(r"\$\{\s*+(\.*+)([^\s${}:]++)\s*+\}")


class HydraMerger(Merger):
    def _merge_mapping(self, old: Node | None, new: Mapping, shape: Shape, path: Path) -> Mapping:
        if type(old) is not Mapping:
            return super()._merge_mapping(
                None if isinstance(old, Scalar) and "${" in old.text else old, new, shape, path
            )
        for key in old.entries.keys() & new.entries.keys():
            below, above = old.entries[key], new.entries[key]
            is_missing = type(above) is Scalar and above.text == "???"
            if type(below) is Scalar and (is_missing or type(above) is not Scalar):
                below = self._container_behind(
                    below, (*path, key)
                )  # a mapping merges into a copy of what is referred to
                old = _with(old, key, below)
            if is_missing:
                new = _with(new, key, below)
            elif {type(below), type(above)} == {Mapping, Sequence}:
                kinds = ["a list", "a mapping"][:: 1 if type(above) is Sequence else -1]
                message = f"`{dotted((*path, key))}` is {kinds[0]} here, which Hydra cannot merge into {kinds[1]}"
                self.report.error("invalid-value", message, above, None, [f"the earlier one is at {below.origin}"])
        return super()._merge_mapping(old, new, shape, path)

    def _container_behind(self, node: Scalar, path: Path) -> Node:
        current: Node | None = node
        for _ in range(MAX_CHAIN):
            match = _REFERENCE.fullmatch(current.text) if isinstance(current, Scalar) else None
            if match is None:
                break
            path = (path[: -len(match[1])] if match[1] else ()) + (split_key(match[2]) or ("",))
            current = (self.locate(self.root, self.catalog.root, path) or (path, None))[1]
        return current if isinstance(current, Mapping | Sequence) else node

    def edit(self, edit: Edit, groups: Callable[[], list[str]]) -> None:
        current = (self.locate(self.root, self.catalog.root, edit.path) or ((), None))[1]
        start = len(self.report.findings)
        if isinstance(edit, Override) and not self._admits(edit, current):
            return
        overrides.apply(self, edit)
        for finding in self.report.findings[start:] if len(edit.path) == 1 else ():
            if finding.code == "unknown-key" and (group := closest(edit.path[0], groups(), 0.75)):
                finding.help = f"did you mean the group `{group}`?"

    def _admits(self, edit: Override, current: Node | None) -> bool:
        key, value = edit.key, edit.value
        is_set = current is not None and not (
            isinstance(current, Scalar) and (current.text == "???" or read_untyped(current) is None)
        )
        if edit.action == REMOVE and value and current:
            decoder = Decoder(self)
            if decoder.aside(value, UNTYPED, ("", *edit.path)) not in (
                None,
                decoder.aside(current, UNTYPED, edit.path),
            ):
                notes = [f"it is set at {current.origin}"]
                self.report.error("bad-argument", f"`{key}` has another value", edit.at, f"write `~{key}` alone", notes)
                return False
        elif edit.prefix == "+" and is_set and current and current.source.rank and isinstance(value, Scalar):
            remedy = f"write `{key}=...` to change it, or `++{key}=...` to change or add it"
            self.report.error(
                "bad-argument", f"`{key}` exists already", edit.at, remedy, [f"it is set at {current.origin}"]
            )
            return False
        elif edit.action != REMOVE and value and current:
            wrapped = [Mapping({"": node}, {}, node.source) for node in (current, value)]
            return self._fits(wrapped[0], wrapped[1], edit.path, edit)
        return True

    def _fits(self, below: Mapping, above: Mapping, path: Path, edit: Override) -> bool:
        """Without `+`, a mapping in an override may not bring new keys either."""
        fits = True
        for key, node in above.entries.items():
            inner, other = (*path, key) if key else path, below.entries.get(key)
            if other is None and edit.action != ADD and self.catalog.root is UNTYPED:
                hint = suggest(key, below.entries, "keys")
                self.report.error("unknown-key", f"no file sets `{dotted(inner)}`", edit.at, hint)
                fits = False
            elif isinstance(other, Mapping) and isinstance(node, Mapping):
                fits &= self._fits(other, node, inner, edit)
            elif not key and {type(other), type(node)} == {Mapping, Sequence}:
                message = f"`{dotted(inner)}` cannot change between a list and a mapping"
                self.report.error(
                    "invalid-value", message, edit.at, f"remove it first, with `~{edit.key}`, then add it"
                )
                fits = False
        return fits


def _with(mapping: Mapping, key: str, node: Node) -> Mapping:
    if mapping.entries[key] is node:
        return mapping
    return Mapping(
        mapping.entries | {key: node}, mapping.keys, mapping.source, mapping.line, mapping.column, mapping.form
    )
