"""Hydra's command line: `key=value`, `group@package=option`, `+`, `++`, `~` and its own flags."""

from __future__ import annotations

import copy
import os
import re
from typing import Any

from setpoint.argv.binder import Binder
from setpoint.argv.words import Token, flag_place
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.override_values import Malformed, read_value
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.dialects.hydra.store import nodes_of
from setpoint.formats.edits import ADD, APPEND, REMOVE, SET, Edit, has_config_suffix, split_key
from setpoint.formats.nodes import ITEM, KeyPath, Node, ScalarNode
from setpoint.formats.run_layout import has_run

NAME, PATH, DIR, MULTIRUN = "--config-name", "--config-path", "--config-dir", "--multirun"

_LONG_FLAGS = {"-cn": NAME, "-cp": PATH, "-cd": DIR, "-m": MULTIRUN}
_ACTIONS = {"": SET, "+": ADD, "++": ADD, "~": REMOVE}
_KEY = re.compile(r"(~|\+\+?|)([\w$](?:[\w$./\[\]-]|\\[.\[\]])*+)(?:@([\w$.-]*+))?")


class Override(Edit):
    """Whether it picks an option or sets a value depends on the tree: it picks if its key is a group."""

    __slots__ = ("key", "package", "prefix", "word")

    def __init__(self, word: str, parts: re.Match[str], value: Node | None, at: Span) -> None:
        self.word = word
        self.prefix, self.key, self.package = parts.groups()
        super().__init__(_ACTIONS[self.prefix], _path_of(self.key), value, at)

    @property
    def name(self) -> str:
        """The key with its package."""
        return self.key if self.package is None else f"{self.key}@{self.package}"

    def for_key(self, name: str) -> Override:
        """The same override with another key. It stays as it is if that is no key."""
        parts = _KEY.fullmatch(self.prefix + name)
        if parts is None or parts[1] != self.prefix:
            return self
        other = copy.copy(self)
        other.word = self.word.replace(self.name, name, 1)
        _, other.key, other.package = parts.groups()
        other.path = _path_of(other.key)
        return other

    def with_value(self, value: Node) -> Override:
        other = copy.copy(self)
        other.value = value
        return other


class Axis(Override):
    """An override that stands for several values."""

    __slots__ = ("sweep",)
    sweep: Any


def _path_of(key: str) -> KeyPath:
    """A backslash makes a dot or a bracket part of a key."""
    if "\\" in key:
        return tuple(part.replace("\\", "") for part in re.findall(r"(?:\\.|[^.\[\]])++", key))
    return split_key(key) or (key,)


def bind(binder: Binder) -> None:
    """Read Hydra's words, and leave our own flags to the binder."""
    binder.bind_all(lambda token: _bind_own(token, binder))


def _bind_own(token: Token, binder: Binder) -> bool:
    request = binder.request
    flag = _LONG_FLAGS.get(token.name, token.name)
    if flag in (NAME, PATH, DIR):
        _bind_location(token, flag, binder)
    elif flag == MULTIRUN:
        request.dialect_flags[flag] = ""
        request.places[flag] = token.name_place(place(flag))
    elif _asks_for_config(token, binder):
        request.print_config = True
        if token.written_value is None:
            binder.tokens.take()
    elif parts := _override_key(token, binder):
        _bind_override(token, parts, binder)
    else:
        return False
    return True


def _bind_location(token: Token, flag: str, binder: Binder) -> None:
    value = token.value or binder.tokens.take_value()
    if value is None or not value.text:
        binder.report.skip("bad-argument", f"`{token.name}` needs a value", token.name_place(place(token.name)))
        return
    binder.request.dialect_flags[flag] = value.text
    if value.span is not None:
        binder.request.places[flag] = value.place(place(flag))


def _asks_for_config(token: Token, binder: Binder) -> bool:
    """`--cfg job` is Hydra's `--print-config`."""
    if token.name not in ("--cfg", "-c") or not binder.is_built_in("--print-config"):
        return False
    value = token.written_value or binder.tokens.peek().word
    return value.text == "job" and not os.path.isfile("job")


def as_choice(edit: Edit) -> Override | None:
    """`--optim sgd` as `optim=sgd`, for where the key turns out to be a group."""
    value = edit.value
    if edit.action not in (SET, ADD):
        return None
    if not isinstance(value, ScalarNode) or has_config_suffix(value.text):
        return None
    prefix = "+" if edit.action == ADD else ""
    key = prefix + ".".join(edit.path)
    parts = _KEY.fullmatch(key)
    if parts is None:
        return None
    return Override(f"{key}={value.text}", parts, ScalarNode(value.text, ITEM, *value.position), edit.at)


def _override_key(token: Token, binder: Binder) -> re.Match[str] | None:
    """The parts of the key, if the word is an override in Hydra's grammar."""
    key = token.name.removeprefix("--")
    if token.is_flag and _is_native_flag(token, binder):
        return None
    if token.value is None and not key.startswith("~"):
        return None
    if "/" in key and _is_path(token):
        return None
    return _KEY.fullmatch(key)


def _is_native_flag(flag: Token, binder: Binder) -> bool:
    """`--lr 0.1`, `--config=a.yaml` and `--betas=0.9,0.95` keep our reading."""
    if flag.value is None or binder.is_built_in(flag.name):
        return True
    return "," in flag.value.text and not flag.value.text.startswith(("[", "{"))


def _is_path(token: Token) -> bool:
    """`runs/lr=0.1/config.yaml` is a file, while `db/engine=a.yaml` picks an option."""
    picks_option = token.value is not None and "/" not in token.value.text
    return (has_config_suffix(token.text) and not picks_option) or has_run(token.text)


def _bind_override(token: Token, parts: re.Match[str], binder: Binder) -> None:
    at = token.name_place(place(token.name))
    try:
        binder.request.edits.append(_override(token, parts, at))
    except Malformed as error:
        problem, *remedy = error.args
        value_at = token.value.place(at) if token.value else at
        binder.report.skip("bad-argument", f"the value of `{token.name}` {problem}", value_at, *remedy)


def _override(token: Token, parts: re.Match[str], at: Span) -> Override:
    text = token.text.removeprefix("--")
    if token.value is None:
        return Override(text, parts, None, at)
    value = read_value(token.value, at)
    if isinstance(value, Node):
        return Override(text, parts, value, at)
    from setpoint.dialects.hydra.functions import Extension

    if not isinstance(value, Extension):
        axis = Axis(text, parts, None, at)
        axis.sweep = value
        return axis
    extension = Override(text, parts, None, at)
    if extension.prefix or any(isinstance(item, tuple) for item in value.values):
        raise Malformed("calls `extend_list`, which goes with no `+`, `~` or sweep")
    extension.action = APPEND
    extension.value = nodes_of(value.values, token.value.place(at))
    return extension


def place(flag: str) -> Span:
    """The place of a word that is written in no file, and whose untyped values read as in Hydra."""
    at = flag_place(flag)
    at.source.scalars = read_scalar
    return at
