"""What a shell offers at each point of a command line."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Mapping

from setpoint.diagnostics.hints import shortened
from setpoint.output.descriptions import Group, first_paragraph, offered_words
from setpoint.schema.codecs.type_functions import listable
from setpoint.schema.parser_parts import subcommands_of
from setpoint.schema.queries import is_bool
from setpoint.schema.readers.parser_arguments import Argument
from setpoint.schema.readers.parsers import help_of
from setpoint.schema.shapes import Items, Keyed, Leaf, Shape, Targeted

# The keys of an `Offers` are `(command, after)`. `command` is a path such as `/data/clean`, or empty. `after` is
# FLAGS, BARE, a flag with its `=`, or the word before the cursor. Where there is no offer, the shell lists files.
Offers = dict[tuple[str, str], dict[str, str]]  # each word, with its description
FLAGS = "-"
BARE = "-bare word"  # for a word that no flag waits for; the space keeps it apart from every flag

_BUILT_IN = {
    "--config": "Apply a config file.",
    "--print-config": "Print the resolved config, and exit.",
    "--explain": "Print where a value came from, and exit.",
    "--help": "Print help, and exit.",
}


def script_offers(groups: Iterable[Group]) -> Offers:
    """Those of a program that calls `cli`."""
    offers: Offers = {}
    _add(offers, "", FLAGS, _BUILT_IN)
    repeated: list[tuple[str, ...]] = []
    switches: list[str] = []
    for group in groups:
        for entry in group.entries:
            # A flag for an item of a list or a dict needs an index or a key, which only the files know.
            if any(entry.path[: len(path)] == path and entry.path != path for path in repeated):
                continue
            options = list(entry.field.shape.alternatives())
            if any(isinstance(option, Items | Keyed) for option in options):
                repeated.append(entry.path)
            target = next((option for option in options if isinstance(option, Targeted)), None)
            if entry.inline and not target:
                continue
            key = ".".join((*entry.path, target.key) if entry.inline and target else entry.path)
            choices = dict.fromkeys(_choices(entry.field.shape), "")
            flags = [f"--{key}", *entry.flags]
            if entry.slot:
                _add(offers, "", BARE, choices)
            _add(offers, "", FLAGS, dict.fromkeys(flags, entry.description))
            for flag in flags:
                _add(offers, "", flag, choices)
            if any(map(is_bool, options)):
                negations = [f"--no-{flag[2:]}" for flag in flags if flag.startswith("--")]
                _add(offers, "", FLAGS, dict.fromkeys(negations, entry.description))
                switches += negations + flags * all(map(is_bool, options))
                choices |= {"true": "", "false": ""}  # only after `=`: the word after a switch is mostly a file
            for flag in flags:
                _add(offers, "", f"--{flag.removeprefix('--')}=", choices)  # the scripts put `--` before any key
            for asking in ("--explain", "--explain=", "--help", "--help="):
                _add(offers, "", asking, {key: ""})
            for name, member in _named_members(options):
                _add(offers, "", FLAGS, {f"--{key}.{name}": entry.description})
                for end in ("", "="):
                    _add(offers, "", f"--{key}.{name}{end}", dict.fromkeys(_choices(member), ""))
    for switch in switches:
        _add(offers, "", switch, offers.get(("", BARE), {}))
    return offers


def parser_offers(parser: argparse.ArgumentParser, command: str = "") -> Offers:
    """Those of a program that hands its own parser to `cli`."""
    offers: Offers = {}
    _add(offers, command, FLAGS, {flag: about for flag, about in _BUILT_IN.items() if flag != "--help"})
    switches: list[str] = []
    for action in parser._actions:
        if action.help == argparse.SUPPRESS:
            continue
        choices = dict.fromkeys(_words_of(parser, action), "")
        _add(offers, command, FLAGS, dict.fromkeys(action.option_strings, help_of(action).replace("%%", "%")))
        for flag in action.option_strings:
            _add(offers, command, flag, choices)
            _add(offers, command, f"--{flag.removeprefix('--')}=", choices)
        if not action.option_strings:
            _add(offers, command, BARE, choices)
        if action.dest is not argparse.SUPPRESS and action.default is not argparse.SUPPRESS:
            _add(offers, command, "--explain", {action.dest: ""})
        switches += action.option_strings if action.nargs == 0 else ()
    for switch in switches:
        _add(offers, command, switch, offers.get((command, BARE), {}))
    if subcommands := subcommands_of(parser):
        for name, inner in subcommands.choices.items():
            offers |= parser_offers(inner, f"{command}/{name}")
    return offers


def _words_of(parser: argparse.ArgumentParser, action: argparse.Action) -> list[str]:
    if action.type is None:
        return list(map(str, listable(action.choices)))
    function = Argument(parser, action, {}, []).function
    return list(filter(None, map(function.word_for, listable(action.choices))))


def command_offers(after: Iterable[str], commands: Mapping[str, tuple[str, Offers]]) -> Offers:
    """Those of a choice among subcommands, each with its summary and its own offers. It comes `after` these words."""
    offers: Offers = {}
    _add(offers, "", FLAGS, {flag: _BUILT_IN[flag] for flag in ("--config", "--help")})
    for word in after:
        _add(offers, "", word, {name: summary for name, (summary, _) in commands.items()})
    for name, (_, inner) in commands.items():
        offers |= {(f"/{name}{command}", word): words for (command, word), words in inner.items()}
    return offers


def _named_members(options: list[Shape]) -> Iterable[tuple[str, Shape]]:
    for option in options:
        if isinstance(option, Items) and option.names:
            yield from zip(option.names, option.fixed or (), strict=True)


def _choices(shape: Shape, *, items: bool = True) -> Iterable[str]:
    for option in shape.alternatives():
        if isinstance(option, Leaf):
            yield from offered_words(option)
        elif isinstance(option, Targeted) and option.registry:
            yield from option.registry._members
        elif isinstance(option, Items) and items:
            yield from _choices(option.item, items=False)


def program_offers(summaries: Mapping[str, str], parsers: Mapping[str, argparse.ArgumentParser]) -> Offers:
    """Those of a program whose first word picks one of the parsers."""
    offers: Offers = {}
    _add(offers, "", "", summaries)
    _add(offers, "", FLAGS, {"--help": "list the commands", "--version": "show the version and exit"})
    for command, parser in parsers.items():
        _add_parser(offers, f"/{command}", command, parser)
    return offers


def _add_parser(offers: Offers, command: str, name: str, parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if action.help == argparse.SUPPRESS:
            continue
        choices = dict.fromkeys(map(str, action.choices or getattr(action.type, "choices", ())), "")
        _add(offers, command, FLAGS, dict.fromkeys(action.option_strings, (action.help or "").replace("%%", "%")))
        for after in [flag + end for flag in action.option_strings for end in ("", "=")] or [name]:
            _add(offers, command, after, choices)
        if isinstance(action, argparse._SubParsersAction):
            for inner, subparser in action.choices.items():
                _add_parser(offers, command, inner, subparser)


def _add(offers: Offers, command: str, after: str, words: Mapping[str, str]) -> None:
    """Shells list one word on a line, and print it raw, so control characters stay out."""
    for word, description in words.items():
        if word and word.isprintable():
            summary = "".join(filter(str.isprintable, first_paragraph(description)))
            offers.setdefault((command, after), {})[word] = shortened(summary, 80)
