"""One launch command: the key or flag that each of its words sets, and what its program takes."""

from __future__ import annotations

import os
import re
from functools import cached_property

from setpoint.argv.request import Request
from setpoint.argv.words import Token, Word
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.grammar import NAME
from setpoint.engine.forms import descend
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath
from setpoint.schema.queries import follow
from setpoint.schema.sections import Field, Section
from setpoint.secrets.credentials import rank_of
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.launches.config_words import config_words
from setpoint.tools.project.launches.hydra_overrides import ProgramTree
from setpoint.tools.project.launches.hydra_words import sorted_words
from setpoint.tools.project.memo import SOURCE
from setpoint.tools.project.tracing.flags import Flag, FlagSet
from setpoint.tools.project.tracing.readings import FlagReading, HydraReading, Reading, SetpointReading
from setpoint.tools.server.config_view import ConfigView, start_of
from setpoint.tools.server.declarations import (
    ConfigShapes,
    Declared,
    declared_at,
    declared_field,
    is_same,
    place_of_field,
)
from setpoint.tools.server.given_values import given_steps, values_of, whole_span
from setpoint.tools.server.settings import SettingFacts, Values
from setpoint.tools.server.texts import Point, covers
from setpoint.tools.shell.scripts import LaunchCommand, Script
from setpoint.tools.shell.text import OPEN

_YACS_KEY = re.compile(r"[A-Z][A-Z\d_]*(?:\.[A-Z][A-Z\d_]*)+")  # its value is the next word


def word_at(script: Script, point: Point) -> tuple[LaunchCommand, Word] | None:
    words = ((launch, word) for launch in script.launches for word in (launch.program, *launch.arguments))
    spans = ((launch, word, whole_span(word)) for launch, word in words)
    return next(((launch, word) for launch, word, at in spans if at and covers(at, script.source.name, point)), None)


def key_of(word: Word) -> KeyPath:
    """The key that a flag or an override spells, or none."""
    name, equals, _ = word.text.partition("=")
    is_setting = (equals or name.startswith("-") or _YACS_KEY.fullmatch(name)) and OPEN not in name
    return (split_key(name.lstrip("+~-").removesuffix("+")) or ()) if is_setting else ()


class CommandView:
    def __init__(self, checker: Checker, launch: LaunchCommand) -> None:
        assert checker.commands and checker.review
        self._checker, self._commands, self.review = checker, checker.commands, checker.review
        self.launch, self._places = launch, checker.commands.programs.places

    @cached_property
    def _readings(self) -> list[Reading]:
        programs = self._commands.programs
        started = programs.started(self.launch, programs.lookup(self.launch))
        return [reading for each in started[:1] for reading in programs.program(each).readings]

    @cached_property
    def flags(self) -> FlagSet | None:
        """Those of the program's parsers, with those of the subcommands that the command names."""
        sets = [reading.flags for reading in self._readings if isinstance(reading, FlagReading)]
        for word in self.launch.arguments:
            sets += [each.subcommands[word.text] for each in sets if word.text in each.subcommands]
        flags = {name: flag for each in sets for name, flag in each.flags.items()}
        return FlagSet(flags=flags, folds=sets[0].folds, subcommands=sets[-1].subcommands) if sets else None

    def flag_of(self, word: Word) -> Flag | None:
        flags = self.flags
        if flags is None or not word.text.startswith("-"):
            return None
        name = flags.spelt(word.text.partition("=")[0])
        if name in flags.flags:
            return flags.flags[name]
        longer = {flag for other, flag in flags.flags.items() if other.startswith(name)}
        return longer.pop() if len(longer) == 1 and name.strip("-") else None

    @cached_property
    def tree(self) -> ProgramTree | None:
        """That of a Hydra program."""
        readings = (each for each in self._readings if isinstance(each, HydraReading))
        return next(filter(None, (self._commands.hydra.tree_of(self.launch, each) for each in readings)), None)

    @cached_property
    def schema(self) -> Section | None:
        """That of a program which calls `setpoint.cli`."""
        readings = (each for each in self._readings if isinstance(each, SetpointReading))
        return next((handoff.section for handoff in map(self._commands.setpoint.handoff, readings) if handoff), None)

    @cached_property
    def configs(self) -> list[str]:
        """The files that it names, as the project spells them."""
        lookups = (self._places.file(self.launch, each.word.text) for each in config_words(self.launch.arguments))
        return [os.path.relpath(path) for lookup in lookups for path in lookup.found[:1] if os.path.isfile(path)]

    @cached_property
    def config(self) -> ConfigView | None:
        """The first of those that is a config of the project."""
        path = next((path for path in self.configs if path in self._checker.project.kinds), None)
        return ConfigView(self._checker, path, self._checker.load_of(path)) if path else None

    @cached_property
    def values(self) -> Values | None:
        """What the program's config is with these words, where the engine reads them."""
        if self.tree:
            words = [word for word in sorted_words(self.launch.arguments).overrides if _is_override(word)]
            return Values(self.review, self.tree.loader, self.tree.loader.parse(words))
        loader = self._commands.setpoint.loader_for(self.schema) if self.schema else None
        if loader is None:
            return None
        edits = loader.parse(self.launch.arguments).edits
        edits = [edit for edit in edits if OPEN not in getattr(edit.value, "text", "")]
        return Values(self.review, loader.replace(is_probe=False), Request(list(self.configs), edits))

    @cached_property
    def _stand_in(self) -> ConfigView | None:
        """Where only a run could name its config: the one that has the most of its dotted keys, and at least half."""
        keys = [key for key in map(key_of, self.launch.arguments) if len(key) > 1]
        if self.config or not keys:
            return self.config
        loads = self._checker.loads
        counts = {
            path: sum(bool(descend(load.result.merged.root, key)) for key in keys) for path, load in loads.items()
        }
        best = max(counts, key=counts.__getitem__, default="")
        return ConfigView(self._checker, best, loads[best]) if 2 * counts.get(best, 0) >= len(keys) else None

    @property
    def result(self) -> Result | None:
        """Its config or one like it, with its words where the engine reads them."""
        view = self.values or self._stand_in
        return view.result if view else None

    @cached_property
    def shapes(self) -> ConfigShapes | None:
        return ConfigShapes(self.review, self.result, self.schema) if self.result else None

    def path_of(self, word: Word) -> KeyPath:
        """Its key as the config spells it."""
        key = key_of(word)
        loader = self._commands.setpoint.loader_for(self.schema) if self.schema and key else None
        if self.schema is None or loader is None:
            return key
        edits = loader.parse([f"{Token(word).name}=0"]).edits  # the flag may be an alias
        found = follow(self.schema, edits[0].path if edits else key) or follow(self.schema, _without_no(key))
        return found[0] if found else key

    def setting_word(self, word: Word) -> Word:
        """A flag stands for its values too."""
        arguments = self.launch.arguments
        before = arguments[arguments.index(word) - 1] if word in arguments[1:] else None
        is_value = before and not key_of(word) and before.text.startswith("-") and "=" not in before.text
        return before if before and is_value else word

    def declared(self, word: Word) -> Declared | None:
        if flag := self.flag_of(word):
            return self.declared_flag(flag)
        found = self._field_of(word)
        return declared_field(*found) if found else None

    def place_of(self, word: Word) -> Span | None:
        """That of the field which an override sets."""
        found = self._field_of(word)
        return place_of_field(*found) if found else None

    def _field_of(self, word: Word) -> tuple[Section, Field] | None:
        path = self.path_of(word)
        return self.shapes.field_at(path) if path and self.shapes else None

    def declared_flag(self, flag: Flag) -> Declared | None:
        code, at = self.review.code, flag.at
        if at is None:
            return None
        declared = code.workspace.memo.get(("declared", at.source.name, at.line), lambda: declared_at(code, at), SOURCE)
        return declared._replace(choices=declared.choices or flag.choices)

    def setting(self, word: Word) -> SettingFacts | None:
        path = self.path_of(word)
        if not path:
            return None
        declared = self.declared(word)
        if self.values:
            setting = self.values.setting(path, declared)
            if any(OPEN in each.text for each in values_of(self.launch, word, None)):  # the engine has not seen it
                setting = setting._replace(steps=[*setting.steps, *given_steps(self.launch, [word], None, setting)])
            return setting if setting.steps or declared else None
        names = [fold(path[-1]), *(declared.names if declared else ())]  # `-p` may stand for `--password`
        setting = SettingFacts(Token(word).name, (*path[:-1], max(names, key=rank_of)), declared)
        below = self.config.setting(path) if self.config else None
        if below and below.steps and (not declared or (below.declared and is_same(below.declared.at, declared.at))):
            setting = below._replace(name=setting.name, inputs=(), remarks=())
        elif declared is None:
            return None
        elif not (self.config or self.flag_of(word)):
            setting = setting._replace(remarks=["Its config is not known, so the declaration is a guess."])
        flag = self.flag_of(word)
        words = [
            each for each in self.launch.arguments if (self.flag_of(each) is flag if flag else key_of(each) == path)
        ]
        return setting._replace(steps=[*setting.steps, *given_steps(self.launch, words, flag, setting)])

    def file_of(self, word: Word) -> Span | None:
        """The program, the config or the option that a word names."""
        token = Token(word)
        name = token.value.text if token.value else word.text
        found: tuple[str | None, ...]
        if word is self.launch.program:
            found = self._commands.programs.lookup(self.launch).found
        elif self.tree and token.value and self.tree.has_group(token.name):
            found = (self.tree.file_of(f"{token.name.lstrip('+~').partition('@')[0]}/{name}"),)
        elif self.tree and name == getattr(sorted_words(self.launch.arguments).locating.get(NAME), "text", None):
            found = (self.tree.file_of(name.removesuffix(".yaml")),)
        else:
            found = self._places.file(self.launch, name).found
        return next((start_of(path) for path in found if path and os.path.isfile(path)), None)

    @property
    def folders(self) -> tuple[str, ...]:
        """Where it may run."""
        return self._places.folders(self.launch)


def _is_override(word: Word) -> bool:
    return bool(key_of(word) or "=" in word.text or word.text.startswith("~")) and OPEN not in word.text


def _without_no(key: KeyPath) -> KeyPath:
    return (*key[:-1], key[-1].removeprefix("no-").removeprefix("no_"))
