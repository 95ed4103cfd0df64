"""A parse of the program's own parser as a schema, and as the overrides that lie above the files."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterator
from typing import Any

from setpoint.api.argparse.assignments import FlagUse
from setpoint.api.argparse.own_parser import FILE_FLAGS, OwnParser
from setpoint.api.argparse.parses import Parse
from setpoint.argv.binder import Binder
from setpoint.argv.request import Request
from setpoint.argv.words import Word, flag_place
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.report import Finding
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.engine.dialect import parse_words
from setpoint.engine.loader import Loader
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.edits import OFFER, SET, Edit
from setpoint.formats.nodes import QUOTED, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.formats.templates import escaped
from setpoint.schema.codecs.type_functions import same
from setpoint.schema.parser_parts import LOCAL_RANK, STORE, kind_of, parsers_in, subcommands_of
from setpoint.schema.queries import sections_of
from setpoint.schema.readers.parsers import Command, ParsedLine, ParserSchema
from setpoint.schema.shapes import OMITTED, OTHERS_KEY, Sentinel, Shape


def schema_of(
    parse: Parse, parsed: Any, *, is_open: bool = False, completed: Callable[[Any], Any] | None = None
) -> ParserSchema:
    """`parsed` is a copy of the Namespace as the parse left it."""
    assignments = parse.assignments
    names = tuple(use.values[0] for use in parse.uses if use.action is subcommands_of(use.parser))
    line = ParsedLine(
        parsed,
        names,
        assignments.uses,
        assignments.originals,
        assignments.conversions,
        parse.expects_files,
        completed,
    )
    # Without files, the parser itself has seen to its required arguments.
    return ParserSchema(parse.parsers[0], line, is_open=is_open, requires=parse.expects_files or not is_open)


def is_override(parser: argparse.ArgumentParser, word: str) -> bool:
    """Whether a word of `load` is `key=value` or `~key`, and no positional argument that looks like one."""
    key = re.match(r"~?([\w.-]+)\+?=|~([\w.-]+)$", word)
    if key is None or word[0] in parser.prefix_chars:
        return False
    actions = (action for inner in parsers_in(parser) for action in inner._actions)
    names = {"command", *(fold(action.dest).partition(".")[0] for action in actions)}
    return not parser._get_positional_actions() or fold(key[1] or key[2]).partition(".")[0] in names


def request_of(line: OwnParser, loader: Loader, files: list[str], overrides: list[str]) -> Request:
    """`files` and `overrides` are those that the program gives to `load`."""

    def bind(binder: Binder) -> None:
        binder.bind_all()
        for use in line.parse.uses:
            if use.action in line.lent:
                _bind_lent(binder, line.lent[use.action], use)

    request = parse_words(bind, loader.options, overrides, files)
    request.edits += line_edits(line.parse, loader.catalog.root)
    paths = sections_of(loader.catalog.root)[0].owner.paths
    for use in line.parse.uses:
        if use.action.dest in paths and isinstance(use.values, list):
            request.typed_words += ((paths[use.action.dest], str(word)) for word in use.values)
    for word, theirs in line.abbreviations.items():
        if any(use.flag == theirs for use in line.parse.uses):
            message = f"`{word}` is read as the program's `{theirs}`"
            remedy = "`--help` lists the flags for config files"
            request.findings.append(Finding("ambiguous-word", "warning", message, flag_place(word), remedy))
    return request


def _bind_lent(binder: Binder, name: str, use: FlagUse) -> None:
    if name == "print_config":
        binder.request.print_config = True
    else:
        binder.bind_operand("config" if name in FILE_FLAGS else name, use.flag, Word(use.values), flag_place(use.flag))


def line_edits(parse: Parse, root: Shape) -> list[Edit]:
    """What the command line has set. `root` is the shape of its schema. The values are used as they are."""
    commands: list[Command] = [section.owner for section in sections_of(root)]
    command, uses = commands[0], parse.assignments.uses
    line = command.schema.line
    assert line is not None
    edits = []
    if line.names and len(commands) == 1:
        at = Span(Source("the subcommand", FLAGS))
        edits.append(_edit((command.schema.tag,), " ".join(line.names), at))
    others = {}
    for name, use in uses.items():
        value: Any = getattr(line.namespace, name, OMITTED)
        if value is OMITTED:
            continue
        if name not in command.paths:
            others[name] = value
        elif words := _words_for_run(use):
            edits.append(Edit(SET, command.paths[name], words, _place(use)))
        elif name in parse.assignments.extended and _has_keys_of(value, command.defaults[name]):
            typed = " ".join(str(word) for each in parse.uses if each.action.dest == name for word in each.values)
            edits.append(
                Edit(SET, command.paths[name], _keys_set(value, command.defaults[name], typed, use), _place(use))
            )
        else:
            action = OFFER if name == LOCAL_RANK else SET  # so a command that is repeated gives it again
            edits.append(_edit(command.paths[name], command.as_configured(name, value), _place(use), action))
    edits += (_edit((OTHERS_KEY, name), value, _place(uses[name])) for name, value in others.items())
    return [*_excluded(command, uses), *edits]


def _has_keys_of(value: object, default: object) -> bool:
    return isinstance(value, dict) and all(type(key) is str for key in value) and _keys(default) <= value.keys()


def _keys(value: object) -> set[Any]:
    return set(value) if isinstance(value, dict) else set()


def _keys_set(value: dict[str, Any], default: Any, typed: str, use: FlagUse) -> MappingNode:
    """An action that builds on the earlier mapping would keep a file's keys, so this has only those that it has set."""
    entries: dict[str, Node] = {}
    for key, item in value.items():
        before = default[key] if key in _keys(default) else OMITTED
        if item and _has_keys_of(item, before):
            entries[key] = _keys_set(item, before, typed, use)
        elif not same(item, before) or re.search(rf"\b{re.escape(key)}\b", typed):
            entries[key] = ValueNode(item, _place(use), trusted=True)
    return MappingNode(entries, {}, _place(use).source)


def _excluded(command: Command, uses: dict[str, FlagUse]) -> Iterator[Edit]:
    """A flag of a mutually exclusive group also overrides a file that has chosen another one."""
    for group, names in command.exclusive_groups():
        chosen = next((use for use in uses.values() if use.action in group._group_actions), None)
        for name in names:
            if chosen and name not in uses and not isinstance(command.defaults[name], Sentinel):
                yield _edit(command.paths[name], command.defaults[name], _place(chosen))


def _words_for_run(use: FlagUse) -> Node | None:
    """`${run:dir}` is the one reference that a flag can have. Any other text stays as the parser has read it."""
    action = use.action
    if kind_of(action) != STORE or not any(FOLDER_REFERENCE in str(word) for word in use.values):
        return None
    source = _place(use).source
    words: list[Node] = [
        ScalarNode(FOLDER_REFERENCE.join(map(escaped, word.split(FOLDER_REFERENCE))), QUOTED, source)
        for word in use.values
    ]
    return words[0] if action.nargs in (None, argparse.OPTIONAL) else SequenceNode(words, source)


def _edit(path: KeyPath, value: Any, at: Span, action: str = SET) -> Edit:
    return Edit(action, path, ValueNode(value, at, trusted=True), at)


def _place(use: FlagUse) -> Span:
    return flag_place(use.flag) if use.action.option_strings else Span(Source(f"argument {use.flag}", FLAGS))
