"""Resolves every point, and works out which run each one is."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from setpoint.api.launch.run_inputs import InputCollector
from setpoint.api.saving.saver import Saver
from setpoint.api.saving.snapshots import Snapshot
from setpoint.api.saving.withheld import secrets_of
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.diagnostics.report import MAX_FINDINGS, Fatal, refusal
from setpoint.engine.dialect import NATIVE
from setpoint.engine.loader import tuned
from setpoint.engine.options import Cache
from setpoint.engine.run_place import UNNAMED, RunPlace
from setpoint.formats.files import Files, FilesInMemory
from setpoint.formats.nodes import KeyPath
from setpoint.runs import files
from setpoint.schema.encoder import HIDDEN, target_names
from setpoint.schema.queries import sections_of
from setpoint.schema.sections import Section
from setpoint.secrets.mask import Mask, mask_for
from setpoint.tools.project.trials import Review
from setpoint.tools.sweep.axes import Point, unquoted
from setpoint.tools.sweep.identity import Identity, fingerprint, identity_of, timed_values
from setpoint.tools.sweep.model import Run
from setpoint.tools.sweep.shared_folders import SharedFolders
from setpoint.tools.sweep.subjects import Subject, SweptCommand

_ABOUT_THE_DEVICE = ("untuned", "tuned-fallback")


class _Checked(NamedTuple):
    point: Point
    overrides: dict[str, Any]
    name: str
    unordered_name: str
    orders: str


class Plan:
    """The runs of a sweep in `folder`. Files are read once. Without `constructs`, the schema's classes do not run."""

    def __init__(
        self, subject: Subject, folder: str, *, constructs: bool = True, targets: Review | None = None
    ) -> None:
        self.subject = subject
        self.loader = subject.loader.replace(files=Files())
        self._checking = self.loader.replace(cache=Cache())  # points differ in a few keys, and none is run from here
        self.folder = folder
        self.warnings: dict[Diagnostic, None] = {}
        self.runs: list[Run] = []
        self.points: dict[str, Point] = {}  # by the run's folder
        self.names: set[str] = set()  # the classes and functions that the points name
        self.sections: set[Section] = set()  # the classes whose fields they set
        self.files_read: set[str] = set()
        self._seen: set[tuple[str, str]] = set()
        self._timed: dict[KeyPath, str] = {}
        self.command = ""  # names the command in each run's record
        self._less_masked: set[str] = set()  # its names in records that were made with secrets in it
        self._constructs, self._targets = constructs, targets
        self._by_name: dict[str, Run] = {}
        self._stored = cache(self._read_identity)
        self.shared_folders = SharedFolders(subject.identity)

    def resolve(self, point: Point, folder: str = UNNAMED, started: float | None = None) -> Snapshot:
        run, request = RunPlace(folder, started), self.subject.request(point)
        if folder == UNNAMED:
            return Snapshot(self._checking.replace(run=run).load(request, construct=self._constructs))
        # The classes have judged a point by the time that it has a folder.
        return Snapshot(self.loader.replace(run=run).load(request, construct=False))

    def variables(self, snapshot: Snapshot) -> dict[str, str | None]:
        """Those that count as settings, but whose values the saved config does not hold."""
        return _inputs(snapshot).variables() if snapshot.is_raw else {}

    def templates(self, snapshot: Snapshot) -> dict[str, str]:
        """How the values were written that the saved config has worked out."""
        return _inputs(snapshot).templates() if snapshot.templates and not snapshot.is_raw else {}

    def saved(self, snapshot: Snapshot) -> tuple[str, list[str]]:
        """A run's config file, and the names in it. Raises ConfigError if it would not give an equal config."""
        saver = Saver(snapshot, untuned=self.loader.options.device is None)
        text = saver.text()
        if problems := saver.problems("error"):
            raise ConfigError(problems)
        return text, saver.names

    def check(self, points: Iterable[Point]) -> list[_Checked]:
        """Raises ConfigError with each cause once."""
        errors: dict[Diagnostic, None] = {}
        checked: list[_Checked] = []
        elsewhere = _ABOUT_THE_DEVICE if self.loader.options.device is None else ()
        for point in points:
            try:
                snapshot = self.resolve(point)
                self._check_targets(snapshot)
                if not checked and not self.runs:  # the others are tried when their files are written
                    self._review(point, snapshot)
                self.subject.check(point, snapshot)
            except ConfigError as error:
                errors |= dict.fromkeys(error.diagnostics)
                if len(errors) >= MAX_FINDINGS:
                    break
                continue
            self.warnings |= dict.fromkeys(
                found for found in snapshot.result.diagnostics() if found.code not in elsewhere
            )
            identity = self._identify(point, snapshot)
            overrides = {key.lstrip("+"): self._value(snapshot, key, text) for key, text in point.items()}
            names = identity.names(self._checking.options.cache)
            self._note_folders(names[0], point, snapshot)
            checked.append(_Checked(point, overrides, *names, fingerprint(identity.orders)))
        if errors:
            raise ConfigError(errors)
        return checked

    def add(self, points: Iterable[Point]) -> list[Run]:
        """The run of each point. Points that resolve to the same config are one run. Raises ConfigError."""
        checked = self.check(points)
        fresh = {entry.name: entry for entry in reversed(checked) if entry.name not in self._by_name}
        earlier = self._earlier_folders(fresh)
        for entry in checked:
            if entry.name not in self._by_name:
                folder = os.path.join(self.folder, earlier.get(entry.name, entry.name))
                self._by_name[entry.name], self.points[folder] = Run(entry.overrides, folder), entry.point
                self.runs.append(self._by_name[entry.name])
        return [self._by_name[entry.name] for entry in checked]

    def folders_of(self, points: Iterable[Point]) -> list[str]:
        """The names of the folders that these points would have. Raises ConfigError."""
        entries = {entry.name: entry for entry in self.check(points)}
        earlier = self._earlier_folders(entries)
        return [earlier.get(name, name) for name in entries]

    def commands(self) -> list[list[str]]:
        """That of each run, to be shown, or none if the subject is a function. Raises ConfigError."""
        if not isinstance(self.subject, SweptCommand):
            return []
        commands = []
        for run in self.runs:
            point, folder = self.points[run.folder], os.path.abspath(run.folder)
            commands.append(self.subject.shown(point, self.resolve(point, folder), folder))
        return commands

    def add_all(self, points: Iterable[Point]) -> None:
        """As `add`, with a warning if some of the points are equal."""
        points = list(points)
        twins = [(self.points[r.folder], p) for p, r in zip(points, self.add(points), strict=True)]
        if twins := [(first, point) for first, point in twins if first is not point]:
            first, point = (" ".join(f"{key}={text}" for key, text in one.items()) for one in twins[0])
            first, point = map(Mask().text, (first, point))
            message = f"`{point}` gives the same config as `{first}`, so they are one run"
            notes = [f"{len(twins) - 1:,} more points equal an earlier one"] * (len(twins) > 1)
            self.warnings[Diagnostic("equal-points", "warning", message, _detail=Detail(notes=notes))] = None

    def _identify(self, point: Point, snapshot: Snapshot) -> Identity:
        """It also notes what the point is made from."""
        variables, timed = self.variables(snapshot), timed_values(snapshot)
        self._timed |= timed
        if not self._seen or not self._seen.issuperset(point.items()):  # most points only combine earlier values
            self._seen.update(point.items())
            self.names.update(target_names(snapshot.data))
        self.sections.update(snapshot.sections.values(), sections_of(snapshot.catalog.root))
        self.files_read.update(snapshot.result.report.sources)
        return identity_of(snapshot, self.command, variables, timed)

    def _note_folders(self, name: str, point: Point, snapshot: Snapshot) -> None:
        words = []
        if isinstance(self.subject, SweptCommand) and self.shared_folders.is_in_command:
            words = self.subject.shown(point, snapshot, UNNAMED)
        self.shared_folders.note(name, snapshot, self._timed, words)

    def _check_targets(self, snapshot: Snapshot) -> None:
        found = snapshot.result.diagnostics(self._targets(snapshot.result)) if self._targets else []
        if any(each.severity == "error" for each in found):
            raise ConfigError(found)
        self.warnings |= dict.fromkeys(found)

    def _review(self, point: Point, snapshot: Snapshot) -> None:
        self.warnings |= dict.fromkeys(self.subject.review(point, snapshot))
        self.saved(snapshot)
        if words := self.subject.identity:
            self.command = fingerprint(mask_for(self.subject.secrets(snapshot)).data(words))
            self._less_masked = {fingerprint(words), fingerprint(mask_for(secrets_of(snapshot)).data(words))}

    def _earlier_folders(self, wanted: dict[str, _Checked]) -> dict[str, str]:
        """A point has the folder whose saved config equals it, even if that config had another name when it ran."""
        present = set(os.listdir(self.folder)) if os.path.isdir(self.folder) else set()
        homeless = {name: entry for name, entry in wanted.items() if name not in present}
        unclaimed = present - wanted.keys() - {os.path.basename(folder) for folder in self.points}
        found: dict[str, str] = {}
        for name, entry in homeless.items():
            if entry.unordered_name in unclaimed:
                stored = self._stored(entry.unordered_name)
                if stored is None or stored[1] == entry.orders:
                    unclaimed.remove(found.setdefault(name, entry.unordered_name))
        for folder in sorted(unclaimed) if len(found) < len(homeless) else ():
            if (stored := self._stored(folder)) and stored[0] in homeless:
                found.setdefault(stored[0], folder)
        return found

    def _read_identity(self, name: str) -> tuple[str, str] | None:
        """The name that a folder's config has with today's schema, and the fingerprint of its dicts' orders."""
        folder = os.path.join(self.folder, name)
        planned = os.path.join(folder, files.PLANNED)
        try:
            text = Files().read(planned if os.path.exists(planned) else files.config_of(folder)).text
        except Fatal:
            return None
        texts = FilesInMemory({files.CONFIG: text.replace(os.path.abspath(folder), UNNAMED)})
        loader = self.loader.replace(dialect=NATIVE, files=texts, environment={}, run=RunPlace(UNNAMED))
        snapshot = Snapshot(loader.decode(tuned(loader.merge(Request([files.CONFIG])))))
        # Its secrets are left out, so those values may be missing.
        errors = {found.code for found in snapshot.result.report.findings if found.severity == "error"}
        if errors - {"missing-value", "forbidden-target"}:
            return None
        record = files.read_record(folder)
        # A run that has not noted its variables may be this point's. It then counts as one of another version.
        variables = record["variables"] if isinstance(record.get("variables"), dict) else self.variables(snapshot)
        command = str(record.get("command", ""))
        if command in self._less_masked:
            command = self.command
        identity = identity_of(snapshot, command, variables, self._timed)
        return identity.names()[0], fingerprint(identity.orders)

    def _value(self, snapshot: Snapshot, key: str, text: str) -> Any:
        """A varied setting as its field reads it. A file or a group's option stands for its section."""
        try:
            name = key.lstrip("+")
            value = snapshot.data[name] if name in snapshot.data else snapshot.data_at(snapshot.history.find(name))
        except ConfigError:  # a group's name need not be a key
            return unquoted(text)
        if value is HIDDEN:
            raise refusal("bad-argument", f"`{key}` is a secret, so it cannot be an axis")
        return text if isinstance(value, dict) and not text.startswith("{") else value


def _inputs(snapshot: Snapshot) -> InputCollector:
    return InputCollector(snapshot, mask_for(secrets_of(snapshot), *snapshot.secret_texts))
