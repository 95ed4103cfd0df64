"""Works out the text of a saved config, and proves it by reading it back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from setpoint.api.saving.reruns import read_back
from setpoint.api.saving.snapshots import Snapshot, template_from
from setpoint.api.saving.withheld import public_header, secret_edits
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import Detail, Diagnostic, Severity
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import DEFAULT, TUNED
from setpoint.engine.construct import Constructor
from setpoint.engine.options import LoadOptions
from setpoint.engine.parts import decode_part
from setpoint.engine.result import Result
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.files import NATIVE_TEXT
from setpoint.formats.nodes import KeyPath, MappingNode, dotted, is_within
from setpoint.output import yaml_text
from setpoint.output.json_text import json_text
from setpoint.schema.comparison import Mismatch, equal, mismatches
from setpoint.schema.encoder import Encoder, Fields, Hidden, Name, Opaque, has_secret, target_names
from setpoint.schema.sections import Call, Draft, Section
from setpoint.schema.shapes import FAILED, OMITTED, Sentinel
from setpoint.secrets.saved import StandIns
from setpoint.secrets.scrubber import LEFT_OUT
from setpoint.values.bases import Tagged
from setpoint.values.markers import TunedBase
from setpoint.values.trees import contains, leaves, spell

_ABSENT = Sentinel("absent")


class _SectionEncoder(Encoder):
    def _section(self, values: Mapping[str, Any], section: Section, path: KeyPath) -> dict[str, Any]:
        encoded = super()._section(values, section, path)
        return encoded if isinstance(section, Call) else Fields(encoded, section)


class Saver:
    """After `text`, `problems` says where a rerun from that text would differ.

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
        # JSON has no comment that could overrule the program's dialect.
        self._interpolates = snapshot.interpolates is not False or not as_json
        self.changed_only = changed_only
        self.origins = origins
        self.full = self._encoded(result.draft)
        self.names = target_names(self.full)  # these are imported already, so reading them back is safe
        # Factories run afresh here, so a default that differs each time never counts as unchanged.
        defaults = self._read_back(None)
        self.defaults = self._encoded(defaults.draft, named=False)
        self._with_no_file = Snapshot(defaults)
        self._stand_ins = StandIns(
            snapshot.credentials, snapshot.finder, has_references=result.options.rules.interpolates
        )
        self.unwritable: set[KeyPath] = set()  # their text does not read back
        self.left_to_default: set[KeyPath] = set()  # unwritable too, but the default supplies them
        # A rerun gets these right only if the file does not set them.
        self.omitted = left_to_tables(snapshot) if untuned else set()
        self.templates = snapshot.computations.computed_from(self.omitted)
        self.with_run_folder = snapshot.computations.with_run_folder() if result.options.run else set()
        self.secrets: dict[str, None] = {}
        self._problems: dict[KeyPath, tuple[str, str]] = {}  # each with its remedy

    def text(self) -> str:
        text = self._written()
        rerun = self._read_back(text)
        if unwritable := set(self._misread(rerun)):
            self.unwritable = unwritable
            rerun = self._read_back(self._written())
        changes = self._repaired(self._changes(rerun))
        text = self._written() if self.unwritable or self.omitted or changes else text
        for change in changes:
            path, problem, remedy = _explained(change, is_loaded=self.snapshot.is_loaded)
            self._problems.setdefault(path, (problem, remedy))
        return text

    def problems(self, severity: Severity) -> list[Diagnostic]:
        found = []
        for path, (problem, remedy) in self._problems.items():
            if not any(path[:end] in self._problems for end in range(len(path))):
                name = f"`{dotted(path)}`" if path else "the config"
                found.append(Diagnostic("unsaved-value", severity, f"{name} {problem}", _detail=Detail(help=remedy)))
        return found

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

    def _encoded(self, draft: Any, *, named: bool = True) -> Any:
        snapshot = self.snapshot
        sections = snapshot.named_sections if named else ()
        encoder = _SectionEncoder(self.catalog, snapshot.redactor.paths, named=sections, finder=snapshot.finder)
        return encoder.encode(draft, self.catalog.root)

    def _written(self) -> str:
        self._problems = {}
        data = self._kept(self.full, self.defaults, (), self.changed_only)
        data = {} if data is _ABSENT else data
        if self.as_json:
            return json_text(data)
        header = f"# Secrets left out: {yaml_text.one_line(listed(self.secrets))}\n" if self.secrets else ""
        header += public_header(self.snapshot.finder.public)
        if not self.changed_only:
            header = self.result.merged.selection.header(self.result.redactor) + header
        document = yaml_text.document(data, self._origin if self.origins else None)
        if not self.snapshot.interpolates and ("${" in document or "???" in document):
            header = f"{NATIVE_TEXT}\n{header}"
        return header + document

    def _origin(self, path: KeyPath) -> str:
        origin, request = self.snapshot.history.origin(path), self.result.merged.request
        if origin and request.saved and origin.source == request.saved.source.name:
            return (request.saved.source.first_origins or {}).get(origin.line or 0, str(origin))
        return str(origin or "")

    def _equal(self, left: Any, right: Any) -> bool:
        return equal(left, right, self.catalog)

    def _files(self, text: str) -> dict[str, str]:
        return {"saved.json" if self.as_json else "saved.yaml": text}

    def _read_back(self, text: str | None) -> Result:
        """What a rerun gets from the text and the secrets, or with None from the defaults alone."""
        files, secrets = ({}, {}) if text is None else (self._files(text), self.snapshot.secret_values)
        edits = secret_edits(secrets.items())
        rerun = read_back(self.result, files, edits=edits, allow_targets=self.names, interpolates=self._interpolates)
        if rerun.draft is None:
            raise refusal("limit", "the config is too large to load back, so it is not saved")
        return rerun

    def _misread(self, rerun: Result) -> Iterator[KeyPath]:
        """The values that come back as other data, or not at all."""
        for mismatch in mismatches(self.full, self._encoded(rerun.draft), self.catalog):
            if not has_secret(mismatch.left) and mismatch.left is not OMITTED:
                yield mismatch.path

    def _changes(self, rerun: Result) -> list[Mismatch]:
        """Where the program would get other objects, apart from what is known already."""
        known = self.left_to_default | self._problems.keys()
        found = mismatches(self.result.draft, rerun.draft, self.catalog, Constructor(rerun.decoded).make)
        return [change for change in found if not is_within(change.path, known)]

    def _repaired(self, changes: list[Mismatch]) -> list[Mismatch]:
        """Leave a changed value out, or else a section around it, wherever that makes the rerun equal.

        Returns the changes that remain.
        """
        for levels_up in range(max((len(change.path) + 1 for change in changes), default=0)):
            tried = {c.path[: len(c.path) - levels_up] for c in changes if len(c.path) >= levels_up}
            if not tried:
                break
            before, self.omitted = self.omitted, self.omitted | tried
            after = {change.path for change in self._changes(self._read_back(self._written()))}
            brought_on = after - {change.path for change in changes}
            spoiled = {path[:end] for path in after for end in range(len(path) + 1)}
            helped = {path for path in tried - spoiled if not is_within(path, after)}
            self.omitted = before | helped
            if helped and (brought_on or helped != tried):  # the last read-back was of another text
                after = {change.path for change in self._changes(self._read_back(self._written()))}
                if after - {change.path for change in changes}:
                    self.omitted = before
                    continue
            changes = [change for change in changes if change.path in after] if helped else changes
        return changes

    def _kept(self, value: Any, default: Any, path: KeyPath, prune: bool) -> Any:
        """What to write for a value, or _ABSENT. `default` is what a rerun has there if nothing is written."""
        if path in self.omitted:
            return _ABSENT
        if isinstance(value, Hidden):
            return self._secret(path, has_default=isinstance(default, Hidden), prune=prune)
        if path in self.templates:
            return self.templates[path]
        must_omit = path in self.unwritable or _is_unwritable(value)
        # A default's name might not be allowed in a file.
        needs_default = must_omit or (not isinstance(value, dict) and contains(value, Opaque | Name))
        may_omit = must_omit or ((prune or needs_default) and not _is_reordered(value, default))
        if may_omit and self._is_default(value, default, path):
            if needs_default:
                self.left_to_default.add(path)
            return _ABSENT
        if must_omit:
            remedy = "keep it in a default, or give its type a codec with `types=`"
            self._problems[path] = "is left out, because it would not load back as the same value", remedy
            return _ABSENT
        if isinstance(value, Tagged):
            inner = self._kept(value.value, _ABSENT, path, False)
            return _ABSENT if inner is _ABSENT else Tagged(value.tag, inner)
        if isinstance(value, list):
            items = [self._kept(item, _ABSENT, (*path, str(index)), False) for index, item in enumerate(value)]
            if not any(item is _ABSENT for item in items):
                return items
            if not has_secret(value) and path not in self.omitted and contains(value, Opaque):
                self.left_to_default.add(path)  # its item's problem is on record
            return _ABSENT
        return self._mapping(value, default, path, prune) if isinstance(value, dict) else self._scalar(value, path)

    def _scalar(self, value: Any, path: KeyPath) -> Any:
        """The run's folder is written as a reference, so that a rerun does not write into it."""
        if not self._interpolates:
            return value
        text = value if self.snapshot.is_raw else yaml_text.literal(value)
        run = self.result.options.run
        if run and isinstance(text, str) and is_within(path, self.with_run_folder):
            return text.replace(yaml_text.literal(run.folder), FOLDER_REFERENCE)
        return text

    def _is_default(self, value: Any, default: Any, path: KeyPath) -> bool:
        """A factory may give another object at each call, so the origin counts too."""
        if has_secret(value):  # two masks are equal, but say nothing about what they hide
            return False
        remade = contains(value, Opaque) and not isinstance(value, dict) and value == default
        return self._equal(value, default) or (
            remade and getattr(self.snapshot.history.origin(path), "source", "") == DEFAULT.name
        )

    def _mapping(self, value: dict[Any, Any], default: Any, path: KeyPath, prune: bool) -> dict[Any, Any]:
        kept: dict[Any, Any] = {}
        if isinstance(value, Fields) and getattr(default, "section", None) is not value.section:
            empty = MappingNode({}, {}, DEFAULT, form=value.section)
            draft = decode_part(LoadOptions(self.catalog), empty, value.section, path).draft
            default = _SectionEncoder(self.catalog, self.snapshot.redactor.paths).encode(draft, value.section, path)
            prune = False
        elif not isinstance(value, Fields) and isinstance(default, dict) and list(default | value) != list(value):
            kept["_inherited_"], default = False, None  # a key that was removed or moved stays so
        for key, item in value.items():
            below = default.get(key, _ABSENT) if isinstance(default, dict) else _ABSENT
            if (item := self._kept(item, below, (*path, spell(key)), prune)) is not _ABSENT:
                kept[yaml_text.literal_key(key)] = item
        return kept

    def _secret(self, path: KeyPath, *, has_default: bool, prune: bool) -> Any:
        """A value that only uses a secret is written as the interpolation that gave it."""
        if path in self.snapshot.secret_templates:
            return self.snapshot.secret_templates[path]
        if path not in self.snapshot.credentials:
            self.secrets[dotted(path)] = None
            return _ABSENT
        text = template_from(self._stand_ins.pieces(path), is_raw=self.snapshot.is_raw)
        default = self._with_no_file.credentials.get(path) if has_default else None
        is_default = default is not None and default.text == self.snapshot.credentials[path].text
        if is_default and (prune or LEFT_OUT in text):
            return _ABSENT
        if LEFT_OUT in text:
            self.secrets[dotted(path)] = None
        return text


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


def _explained(change: Mismatch, *, is_loaded: bool) -> tuple[KeyPath, str, str]:
    """The key to warn of, the problem and its remedy."""
    ours, theirs = (_type_name(side) for side in (change.left, change.right))
    avoid_instance = "give the preset as a mapping" if is_loaded else "save the `Resolved` that it came from"
    if change.left is OMITTED:
        return change.path[:-1], f"gets `{change.path[-1]}` back from its default", "take the key out of the default"
    if change.right is FAILED:
        return (
            change.path,
            "would be rejected when it is loaded again",
            avoid_instance,
        )
    if ours != theirs and {ours, theirs} != {"int", "float"}:
        remedy = "declare its own type for the field, and define a class at the top level of a module"
        return change.path, f"is of type `{ours}`, but loads back as `{theirs}`", remedy
    if change.rebuilt is not None:
        problem = "comes from an instance, so a rerun applies `__post_init__` to it twice"
        return change.rebuilt, problem, avoid_instance
    return change.path, "loads back as another value", "give its type a codec with `types=`"


def _type_name(value: Any) -> str:
    return value.section.name if isinstance(value, Draft) else type(value).__name__


def _is_reordered(value: Any, default: Any) -> bool:
    """Whether a dict in it has its keys in another order than its default has."""
    if isinstance(value, list) and isinstance(default, list):
        return any(map(_is_reordered, value, default))
    if not (isinstance(value, dict) and isinstance(default, dict)):
        return False
    moved = not isinstance(value, Fields) and list(value) != list(default)
    return moved or any(_is_reordered(item, default.get(key)) for key, item in value.items())


def _is_unwritable(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_unwritable, value))
    return isinstance(value, str) and (isinstance(value, Opaque) or value.encode(errors="ignore").decode() != value)
