"""Works out the text of a saved config, and proves it by reading it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

from setpoint.api.saving.gaps import GapFinder, is_change_of_key
from setpoint.api.saving.placement import left_to_launcher
from setpoint.api.saving.reruns import read_back
from setpoint.api.saving.saved_data import Gap, SavedData
from setpoint.api.saving.snapshots import Snapshot
from setpoint.api.saving.withheld import public_header, secret_edits
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import Detail, Diagnostic, Severity
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import DEFAULT, FLAGS, TUNED, Source, Span
from setpoint.engine.construct import Constructor
from setpoint.engine.forms import children_of
from setpoint.engine.left_out import defaults_note, is_mark, marks_in
from setpoint.engine.result import Result
from setpoint.formats.edits import ADD, Edit
from setpoint.formats.files import NATIVE_TEXT
from setpoint.formats.nodes import KeyPath, MappingNode, Node, ValueNode, dotted, is_within
from setpoint.output import yaml_text
from setpoint.output.json_text import config_json
from setpoint.schema.comparison import Mismatch, mismatches
from setpoint.schema.encoder import Opaque, has_secret, target_names
from setpoint.schema.shapes import FAILED, OMITTED
from setpoint.values.markers import TunedBase
from setpoint.values.trees import contains, leaves, part_at, parts


class Saver:
    """A rerun from `text` is equal or refuses, whether or not it has the program's `default=`.

    With `untuned`, what a table decides is left for the rerun to look up on its own device.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        *,
        as_json: bool = False,
        changed_only: bool = False,
        origins: bool = False,
        untuned: bool = False,
    ) -> None:
        self.snapshot = snapshot
        self.result = result = snapshot.result
        self.catalog = snapshot.catalog
        self.as_json = as_json
        self.changed_only = changed_only
        self.origins = origins

        self._starts: list[Node] = [result.merged.defaults]  # what each kind of rerun starts from
        lost = [snapshot.lost_classes]
        if not (changed_only or _is_empty(result.merged.defaults)):
            self._starts.append(_schema_defaults(result.merged.defaults))
            lost.append(snapshot.classes_lost_from(self._starts[-1]))
        nameless = {path for each in lost for path in each.nameless}
        named = {path for each in lost for path in each.named} - nameless
        if not changed_only:
            named |= snapshot.subclasses - nameless
        # These are imported already, so reading them back is safe.
        self.names = target_names(snapshot.encoded(named))
        # Factories run afresh here, so a default that differs each time never counts as unchanged.
        defaults = [self._read_back(None, start).draft for start in self._starts]
        self._data = data = SavedData(snapshot, named, defaults, as_json=as_json, changed_only=changed_only)
        self._finder = GapFinder(data)
        data.gaps |= self._finder.for_classes(nameless)
        data.omitted = left_to_tables(snapshot) if untuned else set()
        data.templates = snapshot.computations.computed_from(data.omitted)
        self._by_tables = {*data.omitted, *data.templates}
        self._by_launcher = left_to_launcher(snapshot)
        data.omitted |= self._by_launcher
        self._text = ""

    def text(self) -> str:
        data = self._data
        reruns = self._reruns()
        for remedy in (data.needed, data.unwritable) if self.changed_only else (data.unwritable,):
            if misread := {path for rerun in reruns for path in self._misread(rerun)}:
                remedy |= misread
                reruns = self._reruns()
        changes = self._changes(reruns)
        if changes or data.marked:
            self._settle(changes)
            self._text = self._written()
        return self._text

    def problems(self, severity: Severity) -> list[Diagnostic]:
        """After `text`: the marks that the program does not fill by itself."""
        gaps = self._data.marked
        if not gaps:
            return []
        merged = read_back(self.result, self._files(self._text), allow_targets=self.names, decodes=False).merged
        open_keys = {mark.key for mark in marks_in(merged.root)} & gaps.keys()
        found = []
        for path, gap in gaps.items():
            if path in open_keys and not any(path[:end] in open_keys for end in range(len(path))):
                name = f"`{dotted(path)}`" if path else "the config"
                message = self.snapshot.finder.scrub(f"{name} cannot be saved: {gap.cause}")
                notes = ["a rerun is refused until it is given again"] if severity == "warning" else []
                detail = Detail(notes=notes, help=gap.remedy)
                found.append(Diagnostic("unsaved-value", severity, message, _detail=detail))
        return found

    def marked_keys(self) -> list[KeyPath]:
        """Those that have a mark in the text, the secrets included."""
        self.text()
        return [path for path, part in parts(self._data.data()) if is_mark(part)]

    def forbidden_names(self, text: str) -> list[Diagnostic]:
        """A warning for each name in the text that the program's own options would not let a file use."""
        found = read_back(self.result, self._files(text)).diagnostics() if self.names else []
        return [
            Diagnostic(
                "unsaved-value", "warning", f"a rerun will find that {d.message}", _detail=Detail(help=d._detail.help)
            )
            for d in found
            if d.code == "forbidden-target"
        ]

    # The text

    def _written(self) -> str:
        snapshot, data = self.snapshot, self._data.data()
        if self.as_json:
            return config_json(data, is_raw=snapshot.is_raw, for_any_dialect=not snapshot.interpolates)
        document = yaml_text.document(data, self._origin if self.origins else None)
        lines = [] if self.changed_only else [self.result.merged.selection.header(self.result.redactor)]
        if self._data.has_escapes or (not snapshot.interpolates and ("${" in document or "???" in document)):
            lines.append(f"{NATIVE_TEXT}\n")
        lines += [_comment("Secrets left out", self._data.secrets), public_header(snapshot.finder.public)]
        lines += [defaults_note(self._data.as_default), _comment("Left to the program", self._left_to_program())]
        return "".join(lines) + document

    def _left_to_program(self) -> list[KeyPath]:
        if self.changed_only:
            return []
        return sorted({*self._data.left_to_default, *self._data.omitted} - self._by_tables - {()})

    def _origin(self, path: KeyPath) -> str:
        origin, request = self.snapshot.history.origin(path), self.result.merged.request
        if origin and request.saved and origin.source == request.saved.source.name:
            return (request.saved.source.first_origins or {}).get(origin.line or 0, str(origin))
        return str(origin or "")

    # The proof

    def _files(self, text: str) -> dict[str, str]:
        return {"saved.json" if self.as_json else "saved.yaml": text}

    def _reruns(self) -> list[Result]:
        self._text = self._written()
        return [self._read_back(self._text, start) for start in self._starts]

    def _read_back(self, text: str | None, start: Node) -> Result:
        """What a rerun gets from the text once it is given all that is left out, or with None from no file."""
        files, edits = ({}, []) if text is None else (self._files(text), self._given_again())
        rerun = read_back(self.result, files, edits=edits, allow_targets=self.names, defaults=start)
        if rerun.draft is None:
            raise refusal("limit", "the config is too large to load back, so it is not saved")
        return rerun

    def _given_again(self) -> list[Edit]:
        data, at = self._data, Span(Source("the values that were left out", FLAGS), line=1)
        homes = sorted({gap.home for gap in data.marked.values()}, key=len)
        outermost = [home for home in homes if not any(home[:end] in homes for end in range(len(home)))]
        edits = [Edit(ADD, home, ValueNode(data.values.get(home), at, trusted=True), at) for home in outermost]
        return [*secret_edits(self.snapshot.secret_values.items()), *edits]

    def _misread(self, rerun: Result) -> Iterator[KeyPath]:
        """The values that come back as other data, or not at all."""
        data = self._data
        settled = {*self._by_tables, *self._by_launcher, *data.left_to_default, *data.marked}
        for mismatch in mismatches(data.full, data.encoder().encode(rerun.draft, self.catalog.root), self.catalog):
            is_of_key = mismatch.left is OMITTED or is_change_of_key(mismatch)
            if not (is_of_key or has_secret(mismatch.left) or is_within(mismatch.path, settled)):
                yield mismatch.path

    def _changes(self, reruns: Iterable[Result]) -> dict[KeyPath, Mismatch]:
        """Where a program would get other objects."""
        data = self._data
        # A factory may give another object at each call.
        settled = self._by_tables | {at for at in data.left_to_default if contains(part_at(data.full, at), Opaque)}
        settled |= {*data.secrets, *self._by_launcher}  # the rerun takes these from their own source
        found: dict[KeyPath, Mismatch] = {}
        for rerun in reruns:
            for change in mismatches(self.result.draft, rerun.draft, self.catalog, Constructor(rerun.decoded).make):
                if not is_within(change.path, settled):
                    found.setdefault(change.path, change)
        return found

    # What is done about a value that a rerun would not get

    def _settle(self, changes: dict[KeyPath, Mismatch]) -> None:
        """Each way is tried only for what the earlier ones, which lose less, could not mend."""
        data = self._data
        if self.changed_only:
            changes = self._tried(data.needed, set(changes), changes)
        if not self.as_json:
            changes = self._tried(data.noted, {p for p, change in changes.items() if change.rebuilt is None}, changes)
        changes = {path: change for path, change in changes.items() if not _is_member_and_text(change)}
        changes = self._with_omissions(changes)
        # An instance's class may derive what no text gives.
        for path in dict.fromkeys(filter(None, map(self._finder.instance_field_around, data.marked))):
            changes = self._tried(data.omitted, {path}, changes)
            changes = self._tried(data.nulled, {path} - data.omitted, changes)
        tried = set(data.gaps.items())  # a key's cause may go back and forth
        while changes:
            gaps = self._finder.for_changes(changes.values())
            if gaps.items() <= tried:  # nothing inside has helped
                data.gaps[()] = Gap((), f"{listed(map(dotted, changes))} would load back as another value")
                return
            data.gaps |= gaps
            tried |= gaps.items()
            changes = self._remaining()

    def _remaining(self) -> dict[KeyPath, Mismatch]:
        changes = self._changes(self._reruns())
        return {path: change for path, change in changes.items() if not self._is_tolerated(change)}

    def _is_tolerated(self, change: Mismatch) -> bool:
        return _is_member_and_text(change) and change.path not in self._data.noted

    def _with_omissions(self, changes: dict[KeyPath, Mismatch]) -> dict[KeyPath, Mismatch]:
        """Leave a changed value out, or else a section around it, wherever that makes the rerun equal.

        An instance is never left out as a whole, since the file would then lose all its other values.
        """
        omitted = self._data.omitted
        for levels_up in range(max((len(path) + 1 for path in changes), default=0)):
            tried = {
                path[: len(path) - levels_up]
                for path, change in changes.items()
                if len(path) - levels_up > len(change.rebuilt or ()) and not (change.rebuilt is not None and levels_up)
            }
            changes = self._tried(omitted, tried, changes)
        for path, change in list(changes.items()):
            for field in self._finder.fields_of(path) if change.right is FAILED else ():
                if path in changes:  # its class rejects a value that it has derived itself
                    changes = self._tried(omitted, {field}, changes)
        return changes

    def _tried(
        self, chosen: set[KeyPath], tried: set[KeyPath], changes: dict[KeyPath, Mismatch]
    ) -> dict[KeyPath, Mismatch]:
        """Adds to `chosen` those of `tried` that then have no change and bring none on. Returns the changes left."""
        tried = tried - chosen
        while tried:
            chosen |= tried
            after = self._remaining()
            spoiled = {path[:end] for path in after for end in range(len(path) + 1)}
            helped = {path for path in tried - spoiled if not is_within(path, after)}
            if helped == tried and after.keys() <= changes.keys():
                return after
            chosen -= tried
            tried = helped if helped != tried else set()
        return changes


def left_to_tables(snapshot: Snapshot) -> set[KeyPath]:
    """The values that a tuned table sets, or could set on another device."""
    navigator = snapshot.result.navigator
    if not navigator.notes.traits.has_tables:
        return set()
    found = set()
    for section in navigator.marked_places(TunedBase):
        for path, value in leaves(snapshot.data_at(section.path) or {}, section.path):
            place = navigator.find(path)
            if place and value != {} and (place.node is None or place.node.source.rank <= TUNED):
                found.add(path)
    return found


def _schema_defaults(defaults: Node) -> MappingNode:
    """What every rerun has: no values, and the classes that the dialect declares for sections."""
    sections = {key: node for key, node in children_of(defaults).items() if isinstance(node, MappingNode)}
    inner = {key: _schema_defaults(node) for key, node in sections.items()}
    entries: dict[str, Node] = {key: node for key, node in inner.items() if node.form or node.entries}
    is_declared = isinstance(defaults, MappingNode) and defaults.source is DEFAULT
    return MappingNode(entries, {}, DEFAULT, form=getattr(defaults, "form", None) if is_declared else None)


def _is_empty(defaults: Node) -> bool:
    return isinstance(defaults, MappingNode) and not defaults.entries and defaults.source is DEFAULT


def _is_member_and_text(change: Mismatch) -> bool:
    """A member of a `str` enum equals its value."""
    sides: tuple[Any, Any] = change.left, change.right
    is_text = all(isinstance(side, str) for side in sides)
    return is_text and any(isinstance(side, Enum) for side in sides) and change.left == change.right


def _comment(title: str, keys: list[KeyPath]) -> str:
    return f"# {title}: {yaml_text.one_line(listed(map(dotted, keys)))}\n" if keys else ""
