"""Hydra's command line: `key=value`, `group@package=option`, `+`, `++`, `~` and its own flags."""

from __future__ import annotations

import os
import re
from typing import Any

from setpoint.argv.binder import Binder, flag_place
from setpoint.argv.tokens import Token
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.override_values import Malformed, read_value
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.dialects.hydra.store import nodes_of
from setpoint.formats.edits import ADD, APPEND, REMOVE, SET, Edit, has_config_suffix, split_key
from setpoint.formats.nodes import ITEM, Node, ScalarNode
from setpoint.formats.run_layout import has_run

NAME, PATH, DIR, MULTIRUN = "--config-name", "--config-path", "--config-dir", "--multirun"

_FLAGS = {"-cn": NAME, "-cp": PATH, "-cd": DIR, "-m": MULTIRUN}
_KEY = re.compile(r"(~|\+\+?|)([\w$][\w$./\[\]-]*+)(?:@([\w$.-]*+))?")


class Override(Edit):
    """Whether it picks an option or sets a value depends on the tree: it picks if its key is a group."""

    __slots__ = ("key", "package", "prefix", "word")

    def __init__(self, word: str, parts: re.Match[str], value: Node | None, at: Span) -> None:
        self.word = word
        self.prefix, self.key, self.package = parts.groups()
        action = REMOVE if self.prefix == "~" else ADD if self.prefix else SET
        super().__init__(action, split_key(self.key) or (self.key,), value, at)


class Axis(Override):
    """An override that stands for several values."""

    __slots__ = ("sweep",)
    sweep: Any


def bind(binder: Binder) -> None:
    """Read Hydra's words, and leave our own flags to the binder."""
    request = binder.request
    for token in binder.tokens:
        flag = _FLAGS.get(token.name, token.name)
        if flag in (NAME, PATH, DIR):
            if value := binder.tokens.take_value() if token.value is None else token.value:
                request.dialect_flags[flag] = value
            else:
                binder.report.skip("bad-argument", f"`{token.name}` needs a value", place(token.name))
        elif flag == MULTIRUN:
            request.dialect_flags[flag] = ""
        elif _asks_for_config(token, binder):
            request.print_config = True
        elif parts := _override_key(token, binder):
            _bind_override(token, parts, binder)
        else:
            binder.bind(token)


def _asks_for_config(token: Token, binder: Binder) -> bool:
    """`--cfg job` is Hydra's `--print-config`."""
    is_meant = token.name in ("--cfg", "-c") and binder.is_built_in(Token("--print-config"))
    if not is_meant or (token.value or binder.tokens.peek().word) != "job" or os.path.isfile("job"):
        return False
    return bool(token.value or binder.tokens.take())


def as_choice(edit: Edit) -> Override | None:
    """`--optim sgd` as `optim=sgd`, for where the key turns out to be a group."""
    value = edit.value
    if edit.action not in (SET, ADD) or not isinstance(value, ScalarNode) or has_config_suffix(value.text):
        return None
    key = "+" * (edit.action == ADD) + ".".join(edit.path)
    parts = _KEY.fullmatch(key)
    return parts and Override(f"{key}={value.text}", parts, ScalarNode(value.text, ITEM, value.source), edit.at)


def _override_key(token: Token, binder: Binder) -> re.Match[str] | None:
    """The parts of the key, if the word is an override in Hydra's grammar."""
    key, text = token.name.removeprefix("--"), token.value
    if token.is_flag:
        if text is None or binder.is_built_in(token) or ("," in text and text[0] not in "[{"):
            return None  # `--betas=0.9,0.95` keeps our reading
    elif text is None and not key.startswith("~"):
        return None
    if "/" in key and ((has_config_suffix(token.word) and "/" in (text or "/")) or has_run(token.word)):
        return None  # a file or a run: `runs/lr=0.1/config.yaml`
    return _KEY.fullmatch(key)


def _bind_override(token: Token, parts: re.Match[str], binder: Binder) -> None:
    at = place(token.name)
    try:
        binder.request.edits.append(_override(token, parts, at))
    except Malformed as error:
        binder.report.skip("bad-argument", f"the value of `{token.name}` {error.args[0]}", at, *error.args[1:])


def _override(token: Token, parts: re.Match[str], at: Span) -> Override:
    word = token.word.removeprefix("--")
    value = None if token.value is None else read_value(token.value, at.source)
    if not isinstance(value, tuple):
        return Override(word, parts, value, at)
    from setpoint.dialects.hydra.functions import Extension

    if not isinstance(value, Extension):
        axis = Axis(word, parts, None, at)
        axis.sweep = value
        return axis
    if parts[1] or any(isinstance(item, tuple) for item in value.values):
        raise Malformed("calls `extend_list`, which goes with no `+`, `~` or sweep")
    extension = Override(word, parts, nodes_of(value.values, at), at)
    extension.action = APPEND
    return extension


def place(flag: str) -> Span:
    at = flag_place(flag)
    at.source.scalars = read_scalar
    return at
