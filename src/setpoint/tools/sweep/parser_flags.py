"""A sweep's `{flags}` for a program whose schema is an `ArgumentParser`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from typing import Any

from setpoint.api.saving.snapshots import Snapshot
from setpoint.argv.request import Request
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader
from setpoint.engine.options import LoadOptions
from setpoint.formats.edits import Edit, has_config_suffix
from setpoint.formats.nodes import KeyPath, MappingNode
from setpoint.output.explanation import shown
from setpoint.schema.catalog import Catalog, catalog_of
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.parser_parts import subcommands_of
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.parser_arguments import Argument
from setpoint.schema.readers.parsers import Command, Names, is_required
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import OMITTED, Sentinel
from setpoint.tools.sweep.parser_words import Uses, uses_for
from setpoint.values.trees import part_at

_FLAGS = "{flags}"
_BY_FILE = "hand the program the whole config with `--config {config}`, which needs `setpoint.cli(parser)`"


class ParserFlags:
    """`command` is the sweep's, with its placeholders."""

    def __init__(self, catalog: Catalog, command: list[str]) -> None:
        self._catalog = catalog
        self._commands: list[Command] = [section.owner for section in sections_of(catalog.root)]
        self._schema = self._commands[0].schema
        self._words = [part for word in command for part in word.split()]  # one may be a line for a shell
        place = self._words.index(_FLAGS) if _FLAGS in self._words else len(self._words)
        self._named = self._subcommands_in(self._words)
        self._named_before = self._subcommands_in(self._words[:place])
        following = self._words[place + 1 : place + 2]
        self._has_bare_word_after = any(word[0] not in self._schema.parser.prefix_chars + "|&;<>" for word in following)

    def _subcommands_in(self, words: list[str]) -> Names:
        parser, names = self._schema.parser, []
        for word in words:
            if (action := subcommands_of(parser)) and word in action.choices:
                parser = action.choices[word]
                names.append(word)
        return tuple(names)

    def overrides(self) -> list[str]:
        """What the command itself says of the config: its subcommand."""
        word = " ".join(self._named)
        return [f"{self._schema.tag}={word}"] if any(word in each.names_by_word for each in self._commands) else []

    def check(self, snapshot: Snapshot) -> None:
        """A required flag may stand in the command, or in a file that it names. Raises ConfigError."""
        command: Command = snapshot.result.draft.section.owner
        if any(map(has_config_suffix, self._words)) or any(word[0] in "@$" for word in self._words):
            return
        for name, arguments in command.arguments.items():
            required = [each for each in arguments if is_required(each.action) and each.action.option_strings]
            is_set = snapshot.result.navigator.is_overridden(command.paths[name])
            if required and not (is_set or self._has_flag(arguments)):
                message = f"`{required[0].name}` is required, and nothing sets it"
                raise refusal("missing-value", message, f"put it in the command, or write `{name}=...` before `--`")

    def words(self, edits: Iterable[Edit], snapshot: Snapshot) -> list[str]:
        """For the settings that these overrides change. Raises ConfigError."""
        draft = snapshot.result.draft
        command: Command = draft.section.owner
        keys = self._catalog.spelt(edit.path for edit in edits)
        names = [name for name, path in command.paths.items() if any(_overlap(path, key) for key in keys)]
        chosen = command.names_by_word.get(draft.values.get(self._schema.tag), ())
        last = len(self._named_before) if self._named != self._named_before else len(chosen)
        words: list[str] = []
        for depth in range(len(self._named_before), last + 1):
            parser = command.parsers[depth]
            own = [name for name in names if _parser_of(command, name) is parser]
            names = [name for name in names if name not in own]
            words += self._level(command, parser, own, snapshot, is_followed=depth < last or self._has_bare_word_after)
            words += chosen[depth:last][:1]
        if names:
            remedy = f"leave the subcommand out of the command, and write `{self._schema.tag}=...` before `--`"
            message = f"no flag at the place of `{_FLAGS}` sets `{names[0]}`"
            raise refusal("bad-argument", message, remedy if command.arguments.get(names[0]) else _BY_FILE)
        return words

    def _level(
        self,
        command: Command,
        parser: argparse.ArgumentParser,
        names: list[str],
        snapshot: Snapshot,
        *,
        is_followed: bool,
    ) -> list[str]:
        """Positional arguments come first and lists next, since a list takes every bare word after it."""
        bare: list[str] = []
        lists: Uses = []
        others: Uses = []
        for name in names:
            arguments = [each for each in command.arguments[name] if each.parser is parser]
            uses = self._uses(command, name, arguments, snapshot)
            if not arguments[0].action.option_strings:
                _check_place(arguments[0], names)
                bare += (word for use in uses for word in use)
                continue
            is_open = any(each.action.nargs in ("?", "*", "+") for each in arguments)
            for use in uses:
                (lists if is_open and "=" not in use[0] else others).append(use)
        if lists and is_followed and not others:
            message = f"`{lists[-1][0]}` would take the word after `{_FLAGS}` as its value"
            raise refusal("bad-argument", message, f"put `{_FLAGS}` last, or before another flag")
        return bare + [word for use in lists + others for word in use]

    def _uses(self, command: Command, name: str, arguments: list[Argument], snapshot: Snapshot) -> Uses:
        path, default = command.paths[name], command.defaults[name]
        value = _value_at(snapshot.result.draft, path)
        start = None if isinstance(default, Sentinel) else default
        uses = None if value is OMITTED else uses_for(arguments, value, start, part_at(snapshot.revealed, path))
        if uses:
            return uses
        if uses is None and not same(value, default):
            raise _unwritable(snapshot, path, "no flag of the parser gives that")
        if self._has_flag(arguments) or self._is_in_file(command, path):
            raise _unwritable(snapshot, path, "that takes no flag, and the command sets it otherwise")
        return []

    def _has_flag(self, arguments: list[Argument]) -> bool:
        """Whether the command has one of theirs, whole or abbreviated."""
        flags = [flag for each in arguments for flag in each.action.option_strings]
        given = [word.partition("=")[0] for word in self._words]
        others = {flag for parser in (each.parser for each in arguments) for flag in parser._option_string_actions}
        return any(
            word == flag or (word not in others and len(word) > 2 and (flag.startswith(word) or word[:2] == flag))
            for word in given
            for flag in flags
        )

    def _is_in_file(self, command: Command, path: KeyPath) -> bool:
        names = (word.rpartition("=")[2] for word in self._words)
        files = [name for name in names if has_config_suffix(name) and os.path.isfile(name)]
        root = Loader(LoadOptions(catalog_of(dict))).merge(Request(files)).root
        keys = root.entries if isinstance(root, MappingNode) else {}
        return any(fold(command.section.spelling_of(key)) == fold(path[0]) for key in keys)


def _parser_of(command: Command, name: str) -> argparse.ArgumentParser | None:
    """The innermost that has the setting, as its default would replace an outer flag's value."""
    arguments = command.arguments.get(name)
    return arguments[-1].parser if arguments else None


def _check_place(argument: Argument, written: list[str]) -> None:
    for action in argument.parser._get_positional_actions():
        if action is argument.action:
            return
        if action.dest not in written and not is_required(action):
            message = f"the parser would take the word for `{argument.name}` as `{action.dest}`"
            raise refusal("bad-argument", message, f"set `{action.dest}` too")


def _overlap(one: KeyPath, other: KeyPath) -> bool:
    return one[: len(other)] == other[: len(one)]


def _value_at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.values.get(key, OMITTED) if isinstance(value, Draft) else OMITTED
    return value


def _unwritable(snapshot: Snapshot, path: KeyPath, reason: str) -> ConfigError:
    message = f"`{_FLAGS}` cannot set `{'.'.join(path)}` to `{shown(snapshot.data_at(path))}`: {reason}"
    return refusal("bad-argument", message, _BY_FILE)
