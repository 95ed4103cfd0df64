"""Adds the flags of a schema's settings to a parser, with their help, and tells what each use of one means."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from setpoint.api.argparse.flag_help import NO_DEFAULT, help_of, literal_help
from setpoint.api.argparse.flat_fields import Setting
from setpoint.api.argparse.naming import Naming, negations, spellings
from setpoint.api.argparse.parses import DeferredFlag, ExactFlag, FlagUse, identity_of
from setpoint.api.argparse.spare_flags import SpareFlag, let_spare_flags_give_way
from setpoint.api.argparse.stored_flags import is_stored_by_argparse, reading_keywords
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.spans import FLAGS, Span
from setpoint.formats.edits import SET, ConfigName, Edit, FlagWithoutPlus
from setpoint.formats.nodes import WORD, KeyPath, Node, ScalarNode, SequenceNode, dotted
from setpoint.output.descriptions import first_paragraph
from setpoint.schema.shapes import Items

_OFF_WORDS = ("no", "disable")
_CONFIG_FLAGS = ("--config", "--cfg")
_CONFIG_HELP = "A YAML, JSON or TOML file. Later files override earlier ones, and flags override files."


class Flags:
    """One schema's flags on a parser or a group.

    Args:
        attributes: Those that hold the schema's settings, whoever added their flags.
    """

    def __init__(self, parser: argparse._ActionsContainer, attributes: Collection[str], naming: Naming) -> None:
        let_spare_flags_give_way()
        self._parser = parser
        self._attributes = attributes
        self._naming = naming
        self._groups: dict[KeyPath, argparse._ActionsContainer] = {(): parser}
        # These go by the `identity_of` each action.
        self._setters: dict[int, list[Setting]] = {}
        self._switches: dict[int, tuple[list[Setting], str]] = {}  # each with the word that it stands for
        self._config_flags: list[int] = []

    def owns(self, action: argparse.Action) -> bool:
        flag = identity_of(action)
        return flag in self._setters or flag in self._switches or flag in self._config_flags

    def files(self, uses: Iterable[FlagUse]) -> list[str]:
        return [ConfigName(use.values) for use in uses if identity_of(use.action) in self._config_flags]

    def edits(self, uses: Iterable[FlagUse]) -> Iterator[Edit]:
        for use in uses:
            flag = identity_of(use.action)
            at = Span(FlagWithoutPlus(f"flag {use.flag}" if use.action.option_strings else "command line", FLAGS))
            if flag in self._setters:
                yield from _edits(self._setters[flag], use.values, at)
            elif flag in self._switches:
                yield from _edits(*self._switches[flag], at)

    def add_settings(self, by_name: Mapping[str, list[Setting]], defaults: Mapping[str, Any]) -> None:
        """Each name gets its flags, which set all of its settings.

        A name that `defaults` lacks has an argument on the parser already, and gets only the flags that it declares.
        """
        claims = self._claims(by_name)
        for name, sharing in by_name.items():
            setting = sharing[0]
            default = defaults.get(name, self._parser.get_default(name))
            keywords = {"dest": name, "default": default}
            declared = self._naming.declared_flags(setting)
            usual = spellings(self._naming.stem(setting)) if name in defaults else []
            if is_stored_by_argparse(setting):
                self._add_stored(sharing, declared or usual[:1], keywords)
            elif setting.is_bool and not setting.entry.field.is_positional:
                self._add_bool(sharing, declared, usual, keywords, claims)
            else:
                self._add_setter(sharing, declared or usual[:1], usual, keywords)
        for action in self._parser._actions:
            if isinstance(action, DeferredFlag) and action.dest in by_name and self.owns(action):
                action.declared_shape = by_name[action.dest][0].shape

    def add_config(self, kind: type[DeferredFlag] = DeferredFlag) -> None:
        existing = self._parser._option_string_actions
        taken = [flag for flag in _CONFIG_FLAGS if flag in existing]
        # Only a field may keep such a name: a file given to any other flag would never be read.
        if len(taken) == len(_CONFIG_FLAGS) or any(existing[flag].dest not in self._attributes for flag in taken):
            raise ValueError(f"config=True adds `--config` and `--cfg`, but the parser has {listed(taken)} already")
        shown, *others = (flag for flag in _CONFIG_FLAGS if flag not in taken)
        keywords: dict[str, Any] = {"dest": argparse.SUPPRESS, "default": None, "metavar": "FILE", "action": kind}
        added = self._add(self._parser, [shown], literal_help(_CONFIG_HELP), keywords)
        added += self._add(self._parser, others, argparse.SUPPRESS, keywords)
        self._config_flags = list(map(identity_of, added))

    def _claims(self, by_name: Mapping[str, list[Setting]]) -> set[str]:
        """The flags that name a field. One named `no_x` has the better claim to `--no-x`."""
        owners: dict[str, Setting] = {}
        for sharing in by_name.values():
            setting = sharing[0]
            main = self._naming.declared_flags(setting) or spellings(self._naming.stem(setting))
            for flag in main + _further_flags(sharing):
                rival = owners.setdefault(flag, setting)
                if rival is not setting:
                    fields = listed([dotted(rival.path), dotted(setting.path)])
                    raise ValueError(f"{fields} both have the flag `{flag}`; change one, or name one in `exclude=`")
        return set(owners)

    def _add_setter(self, sharing: list[Setting], main: list[str], spare: list[str], keywords: dict[str, Any]) -> None:
        setting, group = sharing[0], self._group(sharing[0])
        is_list = any(isinstance(option, Items) for option in setting.shape.alternatives())
        keywords = keywords | {"metavar": _metavar(setting), "nargs": "*" if is_list else None}
        shown = main + _further_flags(sharing)
        added = []
        if main and setting.entry.field.is_positional:
            bare = {"action": DeferredFlag, "type": word, "nargs": "+" if is_list else None}
            added.append(self._add_positional(sharing, keywords | bare))
            added += self._add(group, shown, argparse.SUPPRESS, keywords)
        else:
            added += self._add(group, shown, help_of(sharing), keywords)
        added += self._add_spare(group, spare, keywords)
        self._setters |= dict.fromkeys(map(identity_of, added), sharing)

    def _add_positional(self, sharing: list[Setting], keywords: dict[str, Any]) -> argparse.Action:
        """It is never required, as a file may set it. With `nargs="?"`, it would miss a word that follows a flag."""
        setting = sharing[0]
        keywords = keywords | {"metavar": setting.meta.get("metavar", setting.path[-1].upper())}
        action = _add_argument(self._group(setting), [], help_of(sharing), keywords)
        action.required = False
        return action

    def _add_bool(
        self, sharing: list[Setting], declared: list[str], usual: list[str], keywords: dict[str, Any], claims: set[str]
    ) -> None:
        """The help shows the declared flags, or else the one that changes the default."""
        setting, group, stem = sharing[0], self._group(sharing[0]), self._naming.stem(sharing[0])
        no, disable = ([flag for flag in negations(stem, word) if usual and flag not in claims] for word in _OFF_WORDS)
        self._adopt_negations(sharing, no + declared if setting.is_on else no)

        with_word = keywords | {"metavar": _metavar(setting), "nargs": "?", "const": "true"}
        setters = []
        if declared:
            self._add_switch(sharing, declared, "false" if setting.is_on else "true", help_of(sharing), keywords)
        elif keywords["default"] is True and negations(stem, "no")[0] in no:
            self._add_switch(sharing, no[:1], "false", help_of(sharing), keywords)
        else:
            setters += self._add(group, usual[:1], help_of(sharing), with_word)
        about = literal_help(f"Turns {dotted(setting.path)} on.")
        self._add_switch(sharing, _further_flags(sharing), "true", about, keywords)

        setters += self._add_spare(group, usual, with_word)
        self._setters |= dict.fromkeys(map(identity_of, setters), sharing)
        for action in self._add_spare(group, no + disable, keywords | {"nargs": 0}):
            self._switches[identity_of(action)] = sharing, "false"

    def _add_switch(
        self, sharing: list[Setting], flags: list[str], text: str, about: str, keywords: dict[str, Any]
    ) -> None:
        for action in self._add(self._group(sharing[0]), flags, about, keywords | {"nargs": 0}):
            self._switches[identity_of(action)] = sharing, text

    def _adopt_negations(self, sharing: list[Setting], flags: list[str]) -> None:
        """The parser's own `--no-x` switches `x` off, even where it is stored as `no_x`."""
        for action in filter(None, map(self._parser._option_string_actions.get, flags)):
            if action.nargs == 0 and action.dest not in self._attributes:
                self._switches[identity_of(action)] = sharing, "false"

    def _add_stored(self, sharing: list[Setting], main: list[str], keywords: dict[str, Any]) -> None:
        """An ordinary argument, whose value reaches the field as that of the program's own flags does."""
        setting = sharing[0]
        keywords = keywords | reading_keywords(setting)
        if main and keywords.get("action") == "store_false" and "arg_names" not in setting.meta:
            stem = self._naming.stem(setting)
            main = [negations(stem, "no")[0], negations(stem, "disable")[0]]
        if "metavar" in setting.meta or ("type" in keywords and "choices" not in keywords):
            keywords["metavar"] = _metavar(setting)
        flags = self._free(main + _further_flags(sharing))
        try:
            if main and setting.entry.field.is_positional:
                self._add_positional(sharing, keywords)
            elif flags:
                _add_argument(self._group(setting), flags, help_of(sharing), keywords)
        except (TypeError, ValueError) as error:
            raise ValueError(f"argparse refuses the `argparse_meta` of `{dotted(setting.path)}`: {error}") from None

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

    def _free(self, flags: Iterable[str]) -> list[ExactFlag]:
        """Those that the parser lacks, or has only as a spare spelling."""
        existing = self._parser._option_string_actions
        free = [flag for flag in flags if flag not in existing or isinstance(existing[flag], SpareFlag)]
        return list(map(ExactFlag, dict.fromkeys(free)))

    def _add(
        self, group: argparse._ActionsContainer, flags: Iterable[str], about: str, keywords: dict[str, Any]
    ) -> list[argparse.Action]:
        """One argument with the flags that are still free, or none if all are taken."""
        free = self._free(flags)
        if not free:
            return []
        return [_add_argument(group, free, about, {"action": DeferredFlag, "type": word} | keywords)]

    def _add_spare(
        self, group: argparse._ActionsContainer, flags: Iterable[str], keywords: dict[str, Any]
    ) -> list[argparse.Action]:
        return [
            group.add_argument(ExactFlag(flag), action=SpareFlag, help=argparse.SUPPRESS, type=word, **keywords)
            for flag in dict.fromkeys(flags)
            if flag not in self._parser._option_string_actions
        ]


def _add_argument(
    group: argparse._ActionsContainer, flags: Iterable[str], about: str | None, keywords: dict[str, Any]
) -> argparse.Action:
    if about and keywords["default"] is argparse.SUPPRESS:  # the help then has no `%(default)`
        about = about.removesuffix(NO_DEFAULT)
    return group.add_argument(*flags, help=about, **keywords)


def word(text: str) -> str:
    """The `type` of a flag whose words are decoded later. `MetavarTypeHelpFormatter` needs each flag to have one."""
    return text


def _further_flags(sharing: list[Setting]) -> list[str]:
    return [flag for setting in sharing for flag in setting.entry.field.flags]


def _edits(settings: list[Setting], words: str | list[str], at: Span) -> list[Edit]:
    if isinstance(words, str):
        words = [words]
    items: list[Node] = [ScalarNode(text, WORD, at.source) for text in words]
    value = items[0] if len(items) == 1 else SequenceNode(items, at.source)
    return [Edit(SET, setting.path, value, at) for setting in settings]


def _metavar(setting: Setting) -> Any:
    """The type, unless argparse would trip over its spaces and brackets when it wraps the usage."""
    if "metavar" in setting.meta:
        return setting.meta["metavar"]
    shape, *others = setting.shape.alternatives()
    if isinstance(shape, Items):
        shape = shape.item
    if others or shape.name == "Any" or not re.fullmatch(r"[\w{},.+-]+", shape.name):
        return "VALUE"
    return shape.name if shape.name.startswith("{") else shape.name.upper()
