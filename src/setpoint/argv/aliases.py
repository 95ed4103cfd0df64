"""Reads the flags that a schema's aliases add, as argparse does: `-b 4`, `-b4`, `-b=4`, `-vq` and `--bs 4`."""

from __future__ import annotations

import re
from collections.abc import Callable

from setpoint.argv.request import Request
from setpoint.argv.words import Token, Tokens, Word, command_line_place
from setpoint.diagnostics.hints import did_you_mean, fold, listed
from setpoint.diagnostics.report import Report
from setpoint.formats.edits import SWITCH, Edit, split_key
from setpoint.formats.nodes import WORD, KeyPath, ScalarNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.flag_table import FlagTable
from setpoint.schema.queries import is_bool
from setpoint.schema.shapes import UNTYPED
from setpoint.secrets.scrubber import MASK

_NUMBER_IN_LETTERS = r"(?i)-(inf|infinity|nan)(,|\Z)"


class AliasReader:
    """Finds the key that an alias stands for.

    Args:
        bind_key: Sets a key from a flag, and from the words after it.
        strict: Mask a word that is not understood.
        has_help: An `h` in a cluster asks for help, unless it is an alias.
    """

    def __init__(
        self,
        catalog: Catalog,
        table: FlagTable,
        tokens: Tokens,
        request: Request,
        report: Report,
        bind_key: Callable[[Token, KeyPath], None],
        *,
        strict: bool,
        has_help: bool,
    ) -> None:
        self._catalog = catalog
        self._table = table
        self._tokens = tokens
        self._request = request
        self._report = report
        self._bind_key = bind_key
        self._strict = strict
        self._has_help = has_help
        self._short = [flag for flag in table.keys if not flag.startswith("--")]

    def is_short_flag(self, token: Token) -> bool:
        """Whether a word with one dash is a flag, known or not. A negative number and a sentence are values."""
        text = token.text
        if text == "-h" or token.name in self._short:
            return True
        if not (self._short or self._table.slots):
            return False
        if not (text.startswith("-") and text[1:2].isalpha()) or re.match(_NUMBER_IN_LETTERS, text):
            return False
        return " " not in text or text[:2] in self._short

    def is_alias(self, token: Token) -> bool:
        return token.text.startswith("-") and bool(self._table.keys_of(token.name.removesuffix("+")))

    def bind(self, token: Token) -> bool:
        """Bind the token if it is an alias, the negation of one, or any other short flag."""
        if self.is_alias(token):
            self._bind_alias(token)
        elif keys := self._negated_keys(token):
            self._switch(keys, token, "false")
        elif self.is_short_flag(token):
            self._bind_cluster(token)
        else:
            return False
        return True

    def _bind_alias(self, flag: Token) -> None:
        keys = self._table.keys_of(flag.name.removesuffix("+"))
        if len(keys) == 1:
            self._bind_key(flag, keys[0])
        else:
            self._report_ambiguous(keys, flag)
            self._skip_value(flag)

    def _switch(self, keys: list[KeyPath], flag: Token, text: str) -> None:
        at = flag.name_place()
        if len(keys) > 1:
            self._report_ambiguous(keys, flag)
        elif flag.value is not None:
            self._report.error("bad-argument", f"`{flag.name}` takes no value", at, f"write `{flag.name}` alone")
        else:
            self._request.edits.append(Edit(SWITCH, keys[0], ScalarNode(text, WORD, *at.position), at))

    def _negated_keys(self, token: Token) -> list[KeyPath]:
        """Those that `--no-ALIAS` could switch off. A field of that very name comes first."""
        key = token.name[2:]
        if not (token.is_flag and fold(key).startswith("no_")) or self._is_field(key):
            return []
        keys = self._table.keys_of(f"--{key[3:]}")
        return [key for key in keys if any(map(is_bool, self._catalog.shape_at(key).alternatives()))]

    def _bind_cluster(self, token: Token) -> None:
        flags = self._split(token)
        if not flags:
            self._report_unknown(token)
            self._skip_value(token)
        for flag in flags:
            if not self.is_alias(flag):  # then it is `-h`
                self._request.help = ""
            elif flag is flags[-1]:
                self._bind_alias(flag)
            else:
                self._switch(self._table.keys_of(flag.name), flag, "true")

    def _split(self, token: Token) -> list[Token]:
        """`-vqb4` as `-v`, `-q` and `-b=4`. Nothing if it is no such cluster."""
        text = token.text
        flags: list[Token] = []
        for index in range(1, len(text)):
            name, rest = f"-{text[index]}", text[index + 1 :]
            if name not in self._short and not (name == "-h" and self._has_help):
                break
            flag = Token(Word(name, token.word.part(index if flags else 0, index + 1).span))
            flags.append(flag)
            if not rest:
                return flags
            if rest.startswith("="):
                flag.value = token.word.part(index + 2)
                return flags
            if not self._is_switch(name):
                if self._has_long_form(token):  # `-batch_size 4` is not `-b atch_size`
                    break
                flag.value = token.word.part(index + 1)
                return flags
        return []

    def _is_switch(self, flag: str) -> bool:
        shapes = (self._catalog.shape_at(key) for key in self._table.keys_of(flag))
        return all(is_bool(option) for shape in shapes for option in shape.alternatives())

    def _is_field(self, key: str) -> bool:
        path = split_key(key)
        return path is not None and self._catalog.shape_at(path) is not UNTYPED

    def _has_long_form(self, token: Token) -> bool:
        name = token.name[1:]
        return self._is_field(name) or bool(self._table.keys_of(f"--{name}")) or name in ("help", "config")

    def _skip_value(self, flag: Token) -> None:
        """What follows a mistaken flag is no further mistake."""
        if flag.value is None:
            self._tokens.take_value()

    def _report_ambiguous(self, keys: list[KeyPath], flag: Token) -> None:
        message = f"`{flag.name}` could set {listed(map(dotted, keys), 'or')}"
        self._report.skip("bad-argument", message, flag.name_place(), f"write the key, as in `--{dotted(keys[0])}`")

    def _report_unknown(self, token: Token) -> None:
        name = token.name
        has_long_form = self._has_long_form(token)
        is_safe = has_long_form or len(token.text) == 2 or not self._strict  # a secret may well start with a dash
        message = f"there is no flag `{name if is_safe else MASK}`"
        remedy = f"a flag starts with two plain dashes: `-{name}`" if has_long_form else self._hint(name)
        self._report.skip("bad-argument", message, token.name_place(command_line_place()), remedy)

    def _hint(self, name: str) -> str:
        if question := did_you_mean(name, self._short):
            return question
        hints = []
        if self._short:
            hints.append(f"the short flags are {listed(self._short)}")
        if self._table.slots:
            hints.append("a positional argument that starts with a dash goes after `--`")
        return "; ".join(hints) or "a flag starts with two plain dashes"
