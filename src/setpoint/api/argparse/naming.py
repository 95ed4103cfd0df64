"""What a setting is called on a parser: its attribute on the Namespace, and its flags."""

from __future__ import annotations

import argparse
from typing import Any, NamedTuple

from setpoint.api.argparse.flat_fields import Setting, share_a_name
from setpoint.api.argparse.spare_flags import SpareFlag
from setpoint.formats.nodes import KeyPath


class Naming(NamedTuple):
    """The keywords of `add_arguments` that bear on names. What `argparse_meta` spells out takes no `prefix`."""

    flat: bool
    prefix: str = ""

    def stem(self, setting: Setting) -> str:
        """The name that the usual flags spell."""
        return prefixed_name(self._scope(setting) + setting.path[-1], self.prefix)

    def attribute(self, setting: Setting) -> str:
        if "dest" in setting.meta:
            return self._scope(setting) + setting.flat_name
        return self.stem(setting)

    def declared_flags(self, setting: Setting) -> list[str]:
        """Those of `arg_names`. With these, the usual ones are only spare spellings."""
        flags = setting.meta.get("arg_names", ())
        scope = self._scope(setting).replace("_", "-")
        return [f"--{scope}{flag[2:]}" if flag.startswith("--") else flag for flag in flags]

    def value_flags(self, setting: Setting) -> list[str]:
        """The flags whose value, on a parser that has one already, is the setting's. `--untied` is not `tied`."""
        declared = self.declared_flags(setting)
        if declared and setting.is_on:
            return []
        return declared or spellings(self.stem(setting))

    def _scope(self, setting: Setting) -> str:
        return "" if self.flat else "".join(f"{key}." for key in setting.path[:-1])


def prefixed_name(name: str, prefix: str) -> str:
    return f"{prefix}_{name}" if prefix else name


def spellings(name: str) -> list[str]:
    return [f"--{name.replace('_', '-')}", f"--{name}"]


def negations(name: str, word: str) -> list[str]:
    """`word` is `no` or `disable`. It goes before the field's own name, or before the whole path."""
    sections, dot, field = name.rpartition(".")
    return spellings(f"{sections}{dot}{word}_{field}") + spellings(f"{word}_{name}")


def attribute_names(
    parser: argparse._ActionsContainer,
    settings: dict[KeyPath, Setting],
    naming: Naming,
    left_out: set[KeyPath],
) -> dict[KeyPath, str]:
    """A field with no flag still takes the attribute of its name, unless that means another setting."""
    usual_names = {path: naming.attribute(setting) for path, setting in settings.items()}
    namesakes: dict[str, list[Setting]] = {}
    for path, name in usual_names.items():
        namesakes.setdefault(name, []).append(settings[path])
    dests = {
        flag: action.dest for flag, action in parser._option_string_actions.items() if not isinstance(action, SpareFlag)
    }
    names = {}
    for path, name in usual_names.items():
        all_left_out = all(setting.path in left_out for setting in namesakes[name])
        if path not in left_out or (all_left_out and share_a_name(namesakes[name])):
            names[path] = next((dests[flag] for flag in naming.value_flags(settings[path]) if flag in dests), name)
    return names


def adopted_defaults(parser: argparse._ActionsContainer, names: dict[KeyPath, str]) -> dict[KeyPath, Any]:
    """The settings that the parser already has an argument for, each with that argument's default."""
    defaults: dict[str, Any] = {}
    for action in parser._actions:
        defaults.setdefault(action.dest, action.default)
    return {path: defaults[name] for path, name in names.items() if name in defaults}
