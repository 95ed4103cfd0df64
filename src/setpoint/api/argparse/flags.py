"""Adds the flags of a schema's settings to a parser, with their help, and tells what each use of one means."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from setpoint.api.argparse.flat_fields import Setting
from setpoint.api.argparse.parses import DeferredFlag, ExactFlag, FlagUse, identity_of
from setpoint.argv.words import flag_place
from setpoint.diagnostics.hints import listed
from setpoint.formats.edits import SET, ConfigName, Edit
from setpoint.formats.nodes import WORD, KeyPath, Node, ScalarNode, SequenceNode, dotted
from setpoint.output.descriptions import first_paragraph
from setpoint.schema.shapes import Items

_CONFIG_FLAGS = ("--config", "--cfg")
_CONFIG_HELP = "A YAML, JSON or TOML file. Later files override earlier ones, and flags override files."
# It prints as nothing, and keeps `ArgumentDefaultsHelpFormatter` from adding the default, which may be a secret.
_NO_DEFAULT = "%(default).0s"


class Flags:
    """One schema's flags on a parser or a group.

    Args:
        attributes: Those that hold the schema's settings, whoever added their flags.
    """

    def __init__(self, parser: argparse._ActionsContainer, attributes: Collection[str]) -> None:
        self._parser = parser
        self._attributes = attributes
        self._groups: dict[KeyPath, argparse._ActionsContainer] = {(): parser}
        # These go by the `identity_of` each action.
        self._setters: dict[int, list[Setting]] = {}
        self._negations: dict[int, list[Setting]] = {}
        self._config_flags: list[int] = []

    def owns(self, action: argparse.Action) -> bool:
        flag = identity_of(action)
        return flag in self._setters or flag in self._negations or flag in self._config_flags

    def files(self, uses: Iterable[FlagUse]) -> list[str]:
        return [ConfigName(use.values) for use in uses if identity_of(use.action) in self._config_flags]

    def edits(self, uses: Iterable[FlagUse]) -> Iterator[Edit]:
        for use in uses:
            flag = identity_of(use.action)
            if flag in self._setters:
                yield from _edits(self._setters[flag], use.flag, use.values)
            elif flag in self._negations:
                yield from _edits(self._negations[flag], use.flag, "false")

    def add_settings(self, by_name: Mapping[str, list[Setting]], defaults: Mapping[KeyPath, Any]) -> None:
        """Each name gets one flag, which sets all of its settings."""
        claimed = {flag for name in by_name for flag in spellings(name)}
        for name, sharing in by_name.items():
            default = defaults[sharing[0].path]
            if sharing[0].is_bool:
                self._add_switch(name, sharing, default, claimed)
            else:
                self._add_setter(name, sharing, default, _help(sharing))

    def add_config(self) -> None:
        existing = self._parser._option_string_actions
        taken = [flag for flag in _CONFIG_FLAGS if flag in existing]
        # Only a field may keep such a name: a file given to any other flag would never be read.
        if len(taken) == len(_CONFIG_FLAGS) or any(existing[flag].dest not in self._attributes for flag in taken):
            raise ValueError(f"config=True adds `--config` and `--cfg`, but the parser has {listed(taken)} already")
        added = self._add(
            self._parser, _CONFIG_FLAGS, _CONFIG_HELP, dest=argparse.SUPPRESS, default=None, metavar="FILE"
        )
        self._config_flags = list(map(identity_of, added))

    def _add_setter(self, name: str, sharing: list[Setting], default: object, about: str | None) -> None:
        setting = sharing[0]
        keywords: dict[str, Any] = {"dest": name, "default": default, "metavar": _metavar(setting)}
        if setting.is_bool:
            keywords.update(nargs="?", const="true")
        elif any(isinstance(option, Items) for option in setting.shape.alternatives()):
            keywords.update(nargs="*")
        for action in self._add(self._group(setting), spellings(name), about, **keywords):
            self._setters[identity_of(action)] = sharing

    def _add_switch(self, name: str, sharing: list[Setting], default: object, claimed: set[str]) -> None:
        """The help shows the flag that changes the default. A field named `no_x` has the better claim to `--no-x`."""
        negations = _negations(name)
        if default is True and negations[0] not in claimed:
            about_on, about_off = None, _help(sharing)
        else:
            about_on, about_off = _help(sharing), None
        self._add_setter(name, sharing, default, about_on)
        free = [flag for flag in negations if flag not in claimed]
        adopted = self._adopt_negations(free)
        added = self._add(self._group(sharing[0]), free, about_off, dest=name, default=default, nargs=0)
        for action in adopted + added:
            self._negations[identity_of(action)] = sharing

    def _adopt_negations(self, flags: list[str]) -> list[argparse.Action]:
        """The parser's own `--no-x` switches `x` off, even where it is stored as `no_x`."""
        existing = self._parser._option_string_actions
        actions = [existing[flag] for flag in flags if flag in existing]
        return [action for action in actions if action.nargs == 0 and action.dest not in self._attributes]

    def _group(self, setting: Setting) -> argparse._ActionsContainer:
        if not isinstance(self._parser, argparse.ArgumentParser):  # groups do not nest
            return self._parser
        section = setting.path[:-1]
        if section not in self._groups:
            about = first_paragraph(setting.group.description)
            if "%(prog)" in about:  # only then is it formatted
                about = about.replace("%", "%%")
            self._groups[section] = self._parser.add_argument_group(dotted(section), about or None)
        return self._groups[section]

    def _add(
        self, group: argparse._ActionsContainer, flags: Iterable[str], about: str | None, **keywords: Any
    ) -> list[argparse.Action]:
        """Add the flags that are still free. Only the first shows in the help, and only if it has `about`."""
        shown = argparse.SUPPRESS if about is None else about.replace("%", "%%") + _NO_DEFAULT
        actions = []
        for flag in flags:
            if flag not in self._parser._option_string_actions:
                actions.append(
                    group.add_argument(ExactFlag(flag), action=DeferredFlag, help=shown, type=word, **keywords)
                )
                shown = argparse.SUPPRESS
        return actions


def word(text: str) -> str:
    """The `type` of a flag whose words are decoded later. `MetavarTypeHelpFormatter` needs each flag to have one."""
    return text


def spellings(name: str) -> list[str]:
    return [f"--{name.replace('_', '-')}", f"--{name}"]


def _negations(name: str) -> list[str]:
    sections, dot, field = name.rpartition(".")
    return spellings(f"{sections}{dot}no_{field}") + spellings(f"no_{name}")


def _edits(settings: list[Setting], flag: str, words: str | list[str]) -> list[Edit]:
    at = flag_place(flag)
    if isinstance(words, str):
        words = [words]
    items: list[Node] = [ScalarNode(text, WORD, at.source) for text in words]
    value = items[0] if len(items) == 1 else SequenceNode(items, at.source)
    return [Edit(SET, setting.path, value, at) for setting in settings]


def _metavar(setting: Setting) -> str:
    """The type, unless argparse would trip over its spaces and brackets when it wraps the usage."""
    shape, *others = setting.shape.alternatives()
    if isinstance(shape, Items):
        shape = shape.item
    if others or shape.name == "Any" or not re.fullmatch(r"[\w{},.+-]+", shape.name):
        return "VALUE"
    return shape.name if shape.name.startswith("{") else shape.name.upper()


def _help(sharing: list[Setting]) -> str:
    description = next(filter(None, (setting.entry.description for setting in sharing)), "")
    sentences = [first_paragraph(description)]
    if len(sharing) > 1:
        sentences.append(f"Sets {' and '.join(dotted(setting.path) for setting in sharing)}.")
    sentences.append(sharing[0].entry.facts())
    return " ".join(filter(None, sentences))
