"""Holds the config of each point to what a program with its own `ArgumentParser` will receive."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cache

from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.argv.words import command_line_place
from setpoint.diagnostics.hints import fold, listed
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import FLAGS as FLAG_RANK
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.engine.run_place import FOLDER_REFERENCE, RunPlace
from setpoint.formats.edits import REPLACE, SET, ConfigName, Edit, has_config_suffix
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, ScalarNode, SequenceNode, ValueNode
from setpoint.schema.catalog import catalog_of
from setpoint.schema.encoder import has_secret
from setpoint.schema.parser_parts import CUSTOM, kind_of
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.parsers import Command, Names, defaults_of, is_required
from setpoint.schema.shapes import OTHERS_KEY
from setpoint.tools.sweep.command_line import placeholders
from setpoint.tools.sweep.parser_flags import ParserFlags
from setpoint.tools.sweep.parser_line import FLAGS, ParserLine, is_point_config, warning
from setpoint.tools.sweep.parser_values import node_for
from setpoint.tools.sweep.parser_words import alike
from setpoint.tools.sweep.shadow_parser import ArgumentUse
from setpoint.values.trees import leaves

Fill = Callable[[str], str]  # puts a point's values into a word of the command
UsesByName = dict[str, list[ArgumentUse]]


class ParserPoints:
    """What the command's words set is recorded. What the sweep sets is handed on. If both set a thing, it is refused.

    Args:
        words: The sweep's command, with its placeholders.
        home: The file or the module that has the parser.
    """

    def __init__(self, loader: Loader, words: list[str], home: str) -> None:
        self._loader = loader.replace(run=RunPlace(FOLDER_REFERENCE))
        self._commands: list[Command] = [section.owner for section in sections_of(loader.catalog.root)]
        self._tag = self._commands[0].schema.tag
        self.line = ParserLine(self._commands[0].schema.parser, words, home)
        self._placeholders = set(map(fold, placeholders(words)))
        self._has_config = any(map(is_point_config, words))
        self._sources_of = cache(lambda names: set(loader.merge(Request(names)).report.sources))
        self._keys_in_files = _keys_in_files(self.line.program.words)

    # What the command sets

    def request(self, swept: Request, fill_from: Callable[[Callable[[], Snapshot]], Fill]) -> Request:
        """`swept` with what the command sets. `fill_from` is given a way to the config so far. Raises ConfigError."""
        request = self._subcommand().then(swept)
        fill = fill_from(lambda: Snapshot(self._loader.load(request, construct=False)))
        command, chosen = self._commands[0], next(iter(self._commands[0].names_by_word.values()))
        if self._tag:
            command, chosen = self._command_of(Snapshot(self._loader.load(request, construct=False)))
        self.line.review(chosen)
        request = Request(self._files(chosen, fill)).then(request)
        given = self._given(command, chosen)
        for name in self._overridden(command, swept):
            if name in given and not _passes_itself(command, name, given[name]):
                remedy = "leave it out of the command, or out of the axes and overrides"
                raise refusal("bad-argument", f"the command's `{given[name][-1].name}` sets `{name}` too", remedy)
        # The words that have placeholders come last, since they may use what the others set.
        for name, uses in sorted(given.items(), key=lambda item: bool(_placeholders_in(item[1]))):
            if not _passes_itself(command, name, uses) and (edit := self._edit(command, uses, fill)):
                request.edits.append(edit)
        return request

    def _subcommand(self) -> Request:
        word = " ".join(self.line.names)
        is_whole = any(word in command.names_by_word for command in self._commands)
        return self._loader.parse([f"{self._tag}={word}"] if is_whole else [])

    def _command_of(self, snapshot: Snapshot) -> tuple[Command, Names]:
        draft = snapshot.result.draft
        command: Command = draft.section.owner
        return command, command.names_by_word.get(draft.values.get(self._tag), ())

    def _given(self, command: Command, chosen: Names) -> UsesByName:
        if chosen[: len(self.line.names)] != self.line.names:
            message = f"the command has the subcommand `{' '.join(self.line.names)}`, and `{self._tag}` names another"
            raise refusal("bad-argument", message, "leave the subcommand out of the command")
        given: UsesByName = {}
        for use in self.line.own_reading(chosen).uses:
            name = use.action.dest
            inner = command.parsers[command.parsers.index(use.parser) + 1 :]
            is_replaced = any(name in defaults_of(parser) for parser in inner)  # by a subcommand's default
            if any(each.action is use.action for each in command.arguments.get(name, [])) and not is_replaced:
                given.setdefault(name, []).append(use)
        return given

    def _file_words(self, chosen: Names) -> list[str]:
        return [word for use in self.line.own_reading(chosen).uses if self.line.is_file(use) for word in use.operands]

    def _files(self, chosen: Names, fill: Fill) -> tuple[str, ...]:
        """The config files that the command gives to setpoint. A shell may look for them in another folder."""
        names = [fill(word) for word in self._file_words(chosen) if not is_point_config(word)]
        return tuple(ConfigName(name) for name in names if os.path.exists(name) or not self.line.program.has_shell)

    def _edit(self, command: Command, uses: list[ArgumentUse], fill: Fill) -> Edit | None:
        """None if only the run can tell the value."""
        words = [word for use in uses for word in use.operands]
        if any(self.line.program.is_open(word) or is_point_config(word) for word in words):
            return None
        at = Span(Source(f"the command's {uses[-1].name}", FLAG_RANK))
        node = node_for(command, [use._replace(operands=tuple(map(fill, use.operands))) for use in uses], at)
        if node is None:
            return None
        return Edit(REPLACE, command.paths[uses[0].action.dest], node, at)

    def operands(self, snapshot: Snapshot) -> list[Edit]:
        """The words of each use under its key, even if a later one replaces them."""
        command, chosen = self._command_of(snapshot)
        at, edits = command_line_place(), []
        for use in self.line.own_reading(chosen).uses:
            if path := command.paths.get(use.action.dest):
                words = SequenceNode([ScalarNode(word, QUOTED, at.source) for word in use.operands], at.source)
                edits.append(Edit(SET, path, words, at))
        return edits

    def given_keys(self, snapshot: Snapshot) -> list[KeyPath]:
        command, chosen = self._command_of(snapshot)
        return [command.paths[name] for name in self._given(command, chosen)]

    # What the sweep sets

    def flags(self, swept: Request, snapshot: Snapshot, fill: Fill) -> list[str]:
        """The words of `{flags}`. Raises ConfigError unless the program will have the snapshot's values."""
        command, chosen = self._command_of(snapshot)
        given = self._given(command, chosen)
        self._check_placeholders(command, given, snapshot, fill)
        overridden = self._overridden(command, swept)
        from_files = [name for name in self._from_files(snapshot, fill) if name not in overridden]
        self._check_exclusions(command, [*overridden, *from_files], given, snapshot)
        names = {*overridden, *(() if self._has_config else from_files)} - given.keys()
        if not self.line.has_flags:
            self._check_handed_on(command, names, overridden, chosen)
            return []

        writer = ParserFlags(self.line, command, chosen, snapshot)
        for name in sorted(names.difference(overridden)):
            if any(has_secret(shown) for _, shown in leaves(snapshot.data_at(command.paths[name]))):
                message = f"`{FLAGS}` would put the secret `{name}` on the command line, where other users can read it"
                remedy = f"to allow that, write its flag and `{{{name}}}` in the command; or {writer.by_file}"
                raise refusal("unsaved-value", message, remedy)
        if not self._has_config and snapshot.result.draft.values.get(OTHERS_KEY):
            raise refusal("bad-argument", f"`{FLAGS}` cannot set `{OTHERS_KEY}`", writer.by_file)
        in_files = [name for name in names if self._is_in_file(command, name)]
        return writer.words([name for name in command.paths if name in names], in_files)

    def _overridden(self, command: Command, swept: Request) -> list[str]:
        keys = self._loader.catalog.spelt(edit.path for edit in swept.edits)
        return [name for name, path in command.paths.items() if any(_overlap(path, key) for key in keys)]

    def _from_files(self, snapshot: Snapshot, fill: Fill) -> Iterator[str]:
        """The settings that the sweep's files change, from what the command alone would give."""
        command, chosen = self._command_of(snapshot)
        navigator, read_by_program = snapshot.result.navigator, self._sources_of(self._files(chosen, fill))
        for name, path in command.paths.items():
            node = navigator.node_at(path) if navigator.is_overridden(path) else None
            if node is None or node.source.name in read_by_program:
                continue
            if not _is_default(command, name, snapshot) or self._is_in_file(command, name):
                yield name

    def _is_in_file(self, command: Command, name: str) -> bool:
        """Whether a file among the command's words has it. The program may read that by a flag of its own."""
        wanted = fold(command.paths[name][0])
        return any(fold(command.section.spelling_of(key)) == wanted for key in self._keys_in_files)

    def _check_placeholders(self, command: Command, given: UsesByName, snapshot: Snapshot, fill: Fill) -> None:
        """With `type=bool`, `--cache {cache}` gives true for `false`."""
        for name, uses in given.items():
            edit = self._edit(command, uses, fill) if _passes_itself(command, name, uses) else None
            if edit is None or not isinstance(edit.value, ValueNode):
                continue
            if not alike(edit.value.value, snapshot.result.draft.value_at(edit.path)):
                message = f"the command's `{uses[-1].name}` would give `{name}` another value than the point has"
                raise refusal("bad-argument", message, f"leave it out of the command, for `{FLAGS}` to write")

    def _check_exclusions(self, command: Command, names: list[str], given: UsesByName, snapshot: Snapshot) -> None:
        for group, members in command.exclusive_groups():
            rivals = [use for uses in given.values() for use in uses if use.action in group._group_actions]
            for name in members if rivals else ():
                if name in names and name not in given and not _is_default(command, name, snapshot):
                    message = f"`{name}` and the command's `{rivals[0].name}` exclude each other"
                    raise refusal("conflicting-keys", message, f"leave `{rivals[0].name}` out of the command")

    def _check_handed_on(self, command: Command, names: set[str], overridden: list[str], chosen: Names) -> None:
        """For a command without `{flags}`."""
        if self._has_config:
            return
        if "overrides" in self._placeholders:
            names = names.difference(overridden)
        if chosen != self.line.names:
            names = names | {self._tag}
        if missing := sorted(name for name in names if fold(name) not in self._placeholders):
            raise refusal("bad-argument", f"the command is not given {listed(missing)}", f"put `{FLAGS}` in it")

    # The command as a whole

    def review(self, snapshot: Snapshot) -> list[Diagnostic]:
        """Warnings, given one of the points. Raises ConfigError."""
        command, chosen = self._command_of(snapshot)
        given, file_words = self._given(command, chosen), self._file_words(chosen)
        if any(map(is_point_config, file_words[:-1])):
            message = "a config file follows `{config}` in the command, and would override the point"
            raise refusal("bad-argument", message, "name that file before `--`")
        self._check_required(command, given, snapshot)
        found = self.line.review(chosen)
        for name, uses in given.items():
            if _passes_itself(command, name, uses) or any(is_point_config(w) for use in uses for w in use.operands):
                continue
            remedy = f"write `{name}=...` before `--` instead"
            # A program that calls `cli` saves its config again when it starts.
            if any(kind_of(use.action) == CUSTOM for use in uses) and not file_words:
                message = f"the command's `{uses[-1].name}` has a custom action, so a run's config cannot record it"
                raise refusal("bad-argument", message, remedy)
            node = snapshot.result.navigator.node_at(command.paths[name])
            if (node is None or node.source.rank < FLAG_RANK) and not file_words:
                found.append(
                    warning(f"only a run knows the command's `{uses[-1].name}`, so it is not recorded", remedy)
                )
        return found

    def _check_required(self, command: Command, given: UsesByName, snapshot: Snapshot) -> None:
        """A script may add a required flag, and a file that the program reads itself may give one."""
        if not self.line.program.is_exact or any(map(has_config_suffix, self.line.program.words)):
            return
        for name, arguments in command.arguments.items():
            required = [each for each in arguments if is_required(each.action) and each.action.option_strings]
            if required and name not in given and not snapshot.result.navigator.is_overridden(command.paths[name]):
                message = f"`{required[0].name}` is required, and nothing sets it"
                raise refusal("missing-value", message, f"put it in the command, or write `{name}=...` before `--`")


def _placeholders_in(uses: list[ArgumentUse]) -> list[str]:
    return placeholders(word for use in uses for word in use.operands)


def _passes_itself(command: Command, name: str, uses: list[ArgumentUse]) -> bool:
    """As `--lr {lr}` does."""
    spellings = (command.section.spelling_of(key) for key in _placeholders_in(uses))
    return fold(name) in map(fold, spellings)


def _is_default(command: Command, name: str, snapshot: Snapshot) -> bool:
    return alike(command.defaults[name], snapshot.result.draft.value_at(command.paths[name]))


def _overlap(one: KeyPath, other: KeyPath) -> bool:
    return one[: len(other)] == other[: len(one)]


def _keys_in_files(words: list[str]) -> list[str]:
    names = (word.rpartition("=")[2] for word in words)
    files = [name for name in names if has_config_suffix(name) and os.path.isfile(name)]
    root = Loader(LoadOptions(catalog_of(dict))).merge(Request(files)).root
    return list(root.entries) if isinstance(root, MappingNode) else []
