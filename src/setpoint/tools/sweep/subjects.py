"""What a sweep runs: a function or a command. Each turns a point into a request, and its config into a job."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache, reduce
from typing import Protocol

from setpoint.api.saving.saver import Saver
from setpoint.api.saving.snapshots import Snapshot
from setpoint.api.saving.withheld import secrets_of
from setpoint.argv.request import Request
from setpoint.argv.words import flag_place
from setpoint.diagnostics.hints import fold, listed, suggest
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import FLAGS
from setpoint.engine.loader import Loader
from setpoint.engine.run_place import FOLDER_REFERENCE, UNNAMED
from setpoint.formats.edits import ADD, Edit, has_config_suffix, split_key
from setpoint.formats.nodes import QUOTED, WORD, KeyPath, ScalarNode, dotted, is_within
from setpoint.formats.run_layout import has_run
from setpoint.output.yaml_text import inline
from setpoint.runs import files
from setpoint.schema.queries import markers_of
from setpoint.schema.readers.dispatch import is_parser
from setpoint.schema.shapes import UNTYPED, Leaf
from setpoint.secrets.credential_lines import without_operands
from setpoint.secrets.mask import Withheld, mask_for
from setpoint.tools.sweep import command_line
from setpoint.tools.sweep.axes import Point, unquoted
from setpoint.tools.sweep.command_secrets import command_secrets, short_credentials
from setpoint.tools.sweep.model import FunctionCall, RunJob
from setpoint.tools.sweep.parser_points import Fill, ParserPoints
from setpoint.tools.sweep.program_words import program_words
from setpoint.tools.sweep.sources import uses_setpoint
from setpoint.values.markers import Env
from setpoint.values.trees import part_at

_WHOLE_POINT = ("overrides", "flags", "config", "dir")  # the placeholders that pass every axis on
_MOST_VALUES = 1000


class Subject(Protocol):
    """`identity` tells its runs from those of another subject with the same config."""

    loader: Loader
    identity: list[str]

    def request(self, point: Point) -> Request: ...

    def check(self, point: Point, snapshot: Snapshot) -> None:
        """Raises ConfigError if the run would not get this config."""

    def secrets(self, snapshot: Snapshot) -> Withheld:
        """All that a run with this config has."""

    def review(self, point: Point, snapshot: Snapshot) -> list[Diagnostic]:
        """Warnings on the sweep as a whole, given one of its points. Raises ConfigError."""

    def job(self, common: RunJob, point: Point, snapshot: Snapshot, names: list[str]) -> RunJob:
        """`names` are the classes and functions that the saved config names."""


class SweptFunction:
    """`words` are the files and overrides that all points have."""

    def __init__(self, loader: Loader, words: list[str], call: FunctionCall) -> None:
        self.loader, self.identity = loader, list[str]()
        self._shared, self._call = loader.parse(words), call
        self._shared.check()
        self._points = _PointReader(loader)

    def request(self, point: Point) -> Request:
        return self._shared.then(self._points.request(point))

    def check(self, point: Point, snapshot: Snapshot) -> None:
        pass

    def secrets(self, snapshot: Snapshot) -> Withheld:
        return secrets_of(snapshot)

    def review(self, point: Point, snapshot: Snapshot) -> list[Diagnostic]:
        return []

    def job(self, common: RunJob, point: Point, snapshot: Snapshot, names: list[str]) -> RunJob:
        allowed = (*self._call.allow_targets, *names)
        call = dataclasses.replace(self._call, allow_targets=allowed, ignored_variables=_overruled_variables(snapshot))
        secrets = self.secrets(snapshot)
        # These words are only recorded, and they may also hold a secret that was overridden.
        words = mask_for(secrets, *snapshot.secret_texts).data(list(common.command))
        return _with_secrets(dataclasses.replace(common, call=call), words, secrets)


class SweptCommand:
    """Without files or a schema to check them against, the overrides are the config, whatever their keys.

    `entries` are the scripts and configs that the command names. `home` is the file or the module of the schema.
    """

    def __init__(
        self, loader: Loader, words: list[str], command: list[str], entries: list[str], *, has_schema: bool, home: str
    ) -> None:
        self.loader, self.identity, self._entries = loader, command, entries
        self._overrides = [word for word in words if not _is_layer(word, loader)]
        if odd := next((word for word in self._overrides if not re.match(r"~.|(--)?[^-=][^=]*=", word)), None):
            remedy = "before `--`, name config files and write overrides as `key=value`"
            raise refusal("bad-argument", f"`{odd}` is no config file or override", remedy)
        self._is_checked = has_schema or self._overrides != words
        self._parser = ParserPoints(loader, command, home) if is_parser(loader.catalog.schema) else None
        # They serve only to find secrets. Such a program need not read its words by our rules.
        self._own_edits = [] if self._parser else loader.parse(program_words(command, home).words).edits
        self._shared = loader.parse(words if self._is_checked else [])
        self._shared.check()
        self._points = _PointReader(loader)

    def request(self, point: Point) -> Request:
        if self._parser:
            return self._parser.request(self._swept(point), lambda config: self._fill(point, config))
        if self._is_checked:
            return self._swept(point)
        given = dict(word.removeprefix("--").partition("=")[::2] for word in self._overrides) | point
        texts = {key.lstrip("+"): text for key, text in given.items()}
        edits = []
        for key in sorted(texts):
            path = split_key(key) or (key,)
            if any(".".join(path[:end]) in texts for end in range(1, len(path))):  # `model=vit` beside `model.depth=2`
                path = (key,)
            text, at = unquoted(texts[key]), flag_place(key)
            edits.append(
                Edit(ADD, path, ScalarNode(text, WORD if text == texts[key] else QUOTED, at.source.verbatim()), at)
            )
        return Request(edits=edits)

    def _swept(self, point: Point) -> Request:
        return self._shared.then(self._points.request(point))

    def check(self, point: Point, snapshot: Snapshot) -> None:
        if self._parser:
            self._words(point, snapshot, UNNAMED)

    def secrets(self, snapshot: Snapshot) -> Withheld:
        return secrets_of(snapshot) + command_secrets(self._edits(snapshot), snapshot)

    def _edits(self, snapshot: Snapshot) -> list[Edit]:
        """What the command's own words set."""
        return self._parser.operands(snapshot) if self._parser else self._own_edits

    def review(self, point: Point, snapshot: Snapshot) -> list[Diagnostic]:
        names = command_line.placeholders(self.identity)
        self._words(point, snapshot, "")
        found = self._parser.review(snapshot) if self._parser else []
        # A program that uses setpoint gets the secrets of `{config}` from its environment.
        if "config" in names and not uses_setpoint(self.identity, self._entries):
            _check_whole(snapshot, self._parser.given_keys(snapshot) if self._parser else [])
        given = [*point, *(word.lstrip("-").partition("=")[0] for word in self._overrides)]
        unused = [key for key in given if _plain(key) not in map(_plain, names)]
        if not unused or set(names) & set(_WHOLE_POINT):
            return found
        remedy = f"put `{{flags}}`, `{{overrides}}` or `{{{unused[0]}}}` in it"
        message = f"the command is not given {listed(unused)}"
        return [*found, Diagnostic("unused-axis", "warning", message, _detail=Detail(help=remedy))]

    def job(self, common: RunJob, point: Point, snapshot: Snapshot, names: list[str]) -> RunJob:
        job = dataclasses.replace(common, unrecorded=short_credentials(self._edits(snapshot), snapshot))
        return _with_secrets(job, self._words(point, snapshot, common.folder), self.secrets(snapshot))

    def shown(self, point: Point, snapshot: Snapshot, folder: str) -> list[str]:
        """The point's command, with its secrets masked."""
        mask = mask_for(self.secrets(snapshot), *snapshot.secret_texts)
        short = short_credentials(self._edits(snapshot), snapshot)
        return list(mask.data(without_operands(self._words(point, snapshot, folder), short)))

    def _words(self, point: Point, snapshot: Snapshot, folder: str) -> list[str]:
        lists = self._lists(point)
        if self._parser:
            lists["flags"] = self._parser.flags(self._swept(point), snapshot, self._fill(point, lambda: snapshot))
        # The program may not use setpoint. In a shell's line, a list's words are quoted with the folder in them.
        lists = {name: _with_folder(words, folder) for name, words in lists.items()}
        words = command_line.expanded(self.identity, lists, self._value_finder(point, lambda: snapshot, folder))
        return _with_folder(words, folder)

    def _fill(self, point: Point, config: Callable[[], Snapshot]) -> Fill:
        """For words that go into the config, which names the run's folder by a reference."""
        lists, value_of = self._lists(point), self._value_finder(point, cache(config), FOLDER_REFERENCE)
        return lambda word: " ".join(command_line.expanded([word], lists, value_of))

    def _settings(self, point: Point) -> list[str]:
        """The overrides and the point, as `key=value` without the quotes."""
        shared = [word.removeprefix("--") for word in self._overrides]
        return shared + [f"{key}={unquoted(text)}" for key, text in point.items()]

    def _lists(self, point: Point) -> dict[str, list[str]]:
        bare = self._settings(point)
        quoted = bare[: len(self._overrides)] + [f"{key}={text}" for key, text in point.items()]
        keeps_quotes = self.loader.dialect.reads_quotes or not self._is_checked
        return {
            "overrides": quoted if keeps_quotes else bare,
            "flags": [word if word.startswith("~") else f"--{word.lstrip('+')}" for word in bare],
        }

    def _value_finder(self, point: Point, config: Callable[[], Snapshot], folder: str) -> Callable[[str], str]:
        values = {_plain(key): text for key, _, text in (word.partition("=") for word in self._settings(point))}
        values |= {"dir": folder, "config": os.path.join(folder, files.CONFIG)}

        def value_of(name: str) -> str:
            if _plain(name) in values:
                return values[_plain(name)]
            snapshot = config()
            try:
                value = part_at(snapshot.revealed, snapshot.history.find(name))
            except ConfigError:
                hint = suggest(name, [*values, "overrides", "flags"], "placeholders")
                remedy = f"{hint}{'' if '?' in str(hint) else '.'} For the text itself, write `{{{{{name}}}}}`"
                raise refusal("bad-argument", f"`{{{name}}}` in the command names no setting", remedy) from None
            return value if isinstance(value, str) else inline(value)

        return value_of


def _check_whole(snapshot: Snapshot, by_flags: Collection[KeyPath]) -> None:
    """A program that does not use setpoint would take a mark in `{config}` for the value. Raises ConfigError."""
    if credentials := [path for path in snapshot.credentials if not is_within(path, by_flags)]:
        key = dotted(credentials[0])
        message = f"`{{config}}` leaves out the credential `{key}`, and the command does not use setpoint"
        remedy = f"give it to the program by a variable instead, or store it with `--secrets '!{key}'`"
        raise refusal("unsaved-value", message, remedy)
    if keys := [path for path in Saver(snapshot).marked_keys() if not is_within(path, by_flags)]:
        message = f"`{{config}}` leaves out {listed(map(dotted, keys))}, and the command does not use setpoint"
        raise refusal("unsaved-value", message, "give such a value to the program by a variable or a flag instead")


def _overruled_variables(snapshot: Snapshot) -> tuple[str, ...]:
    """The variables of the `Env` fields that a flag sets."""
    navigator = snapshot.result.navigator
    if not navigator.notes.traits.variables:
        return ()
    by_flag = [place for place in navigator.marked_places(Env) if place.node and place.node.source.rank >= FLAGS]
    return tuple(marker.name for place in by_flag for marker in markers_of(place.shape, Env))


def _with_folder(words: list[str], folder: str) -> list[str]:
    """A backslash before the reference makes it text."""
    return [re.sub(rf"(?<!\\){re.escape(FOLDER_REFERENCE)}", lambda _: folder, word) for word in words]


def _plain(key: str) -> str:
    return fold(key.lstrip("+"))


def _is_layer(word: str, loader: Loader) -> bool:
    is_file = has_config_suffix(word) and ("=" not in word or os.path.isfile(word))
    return is_file or word in loader.options.presets or has_run(word)


class _PointReader:
    """Each value of an axis is read once, so the points that have it have the very same edits."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._read = lru_cache(_MOST_VALUES)(self._read_value)

    def request(self, point: Point) -> Request:
        parts = [self._read(key, written) for key, written in point.items()]
        return reduce(Request.then, parts, Request())

    def _read_value(self, key: str, written: str) -> Request:
        """Quotes around a value are syntax. They keep it text, where its field can hold text."""
        text = written if self._loader.dialect.reads_quotes else unquoted(written)
        request = self._loader.parse([f"{key}={text}"])
        if text == written:
            return request
        for edit in request.edits:
            shapes = self._loader.catalog.shape_at(edit.path).alternatives()
            if any(shape is UNTYPED or (isinstance(shape, Leaf) and shape.cls is str) for shape in shapes):
                edit.value = ScalarNode(text, QUOTED, edit.at.source)
        return request


def _with_secrets(job: RunJob, command: Iterable[str], secrets: Withheld) -> RunJob:
    return dataclasses.replace(job, command=command_line.without_secrets(command, mask_for(secrets)), secrets=secrets)
