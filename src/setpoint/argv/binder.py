"""Binds the words of a command line to files, presets and keys. The schema decides how many words a flag takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from setpoint.argv.request import Request
from setpoint.argv.words import Token, Tokens, Word, command_line_place, report_damaged
from setpoint.diagnostics.hints import closest, fold, listed
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Span
from setpoint.formats.edits import (
    ADD,
    APPEND,
    OFFER,
    REMOVE,
    SET,
    SWITCH,
    ConfigName,
    Edit,
    has_config_suffix,
    split_key,
)
from setpoint.formats.nodes import WORD, KeyPath, Node, ScalarNode, SequenceNode
from setpoint.formats.run_layout import has_run
from setpoint.formats.untyped import is_null
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import BOOL_WORDS
from setpoint.schema.queries import is_bool
from setpoint.schema.sections import Section
from setpoint.schema.shapes import REMOVED, UNTYPED, Items, Shape, is_optional
from setpoint.secrets.scrubber import MASK

if TYPE_CHECKING:
    from setpoint.argv.aliases import AliasReader
    from setpoint.argv.positionals import Positionals
    from setpoint.schema.flag_table import FlagTable

_FILE_FLAGS = ("config", "cfg")
ACTIONS = ("help", "print_config", "explain")
RUN_FLAGS = ("resume_run", "run_folder")
_OPERANDS = {"config": "file", "cfg": "file", "explain": "key", "resume_run": "folder", "run_folder": "folder"}
_DASHES = "-\u2013\u2014\u2212"


class Binder:
    """Fills a request from words. What comes of a word that has a span is placed there.

    Args:
        actions: The further flags to understand, such as `help`.
        strict: The config can hold a secret, so a word that is not understood is masked.
        is_reserved: Tells the bare words that no positional field may take.
    """

    def __init__(
        self,
        files: Iterable[str],
        words: Iterable[str | Word],
        catalog: Catalog,
        presets: Collection[str],
        *,
        actions: tuple[str, ...],
        strict: bool,
        is_reserved: Callable[[str], bool] = lambda word: False,
    ) -> None:
        line = [word if isinstance(word, Word) else Word(word) for word in words]
        self.request = Request(files)
        self.report = Report()
        self.tokens = Tokens(line)
        self._catalog = catalog
        self._presets = presets
        self._built_in = _FILE_FLAGS + actions
        self._strict = strict
        self._is_reserved = is_reserved
        self._aliases: AliasReader | None = None
        self._positionals: Positionals | None = None
        if catalog.flags:
            self._use(catalog.flags)
        report_damaged(line, self.report, strict=strict)

    def _use(self, table: FlagTable) -> None:
        from setpoint.argv.aliases import AliasReader
        from setpoint.argv.positionals import Positionals

        self._aliases = AliasReader(
            self._catalog,
            table,
            self.tokens,
            self.request,
            self.report,
            self._bind_alias,
            strict=self._strict,
            has_help="help" in self._built_in,
        )
        self.tokens.is_short_flag = self._aliases.is_short_flag
        if table.slots:
            self._positionals = Positionals(
                self._catalog, table, self.request, self.report, strict=self._strict, is_reserved=self._is_reserved
            )

    def bind_all(self, bind_own: Callable[[Token], bool] | None = None) -> None:
        """`bind_own` binds a word of a dialect's own grammar, and says whether it was one. An alias comes first."""
        for token in self.tokens:
            if token.text == "--":
                self._end_flags()
            elif self._is_alias(token) or not (bind_own and bind_own(token)):
                self.bind(token)
        if self._positionals:
            self._positionals.bind()

    def _is_alias(self, token: Token) -> bool:
        return self._aliases is not None and self._aliases.is_alias(token)

    def _end_flags(self) -> None:
        """Without positional fields `--` means nothing, as launchers put it before a program's words."""
        if not self._positionals:
            return
        for token in self.tokens:
            if not self._positionals.offer(token, is_literal=True):
                self.bind(token)

    def bind(self, token: Token) -> None:
        if token.text == "-h" and "help" in self._built_in and not self._is_alias(token):
            self._bind_help(token)
        elif self._aliases and self._aliases.bind(token):
            return
        elif token.is_flag and self.is_built_in(token.name):
            self._bind_built_in(token)
        elif token.is_flag:
            self._bind_flag(token)
        else:
            self._bind_bare(token)

    def is_built_in(self, flag: str) -> bool:
        """Whether this is one of setpoint's own flags. A field of the same name wins, except over `--help`."""
        key = flag[2:]
        name = fold(key)
        if name not in (*self._built_in, "local_rank"):
            return False
        if name == "help":
            return True
        if self._catalog.shape_at((key,)) is not UNTYPED:
            return False
        return not any(name in getattr(shape, "fields", ()) for shape in self._catalog.root.alternatives())

    def _bind_alias(self, token: Token, path: KeyPath) -> None:
        if token.name.endswith("+") or not self._bind_joined(token, path):
            self._bind_path(token, path, _action_of(token.name))

    def _bind_flag(self, token: Token) -> None:
        key, root = token.name[2:], self._catalog.root
        if isinstance(root, Section) and root.parts:
            from setpoint.argv.joined_flags import field_meant

            key = field_meant(root, token) or key
        if not self._bind_joined(token, (key,)):
            self._bind_key(token, key)

    def _bind_joined(self, token: Token, path: KeyPath) -> bool:
        """Bind the flag if a tuple of dataclasses reads its words in a way of its own."""
        root = self._catalog.root
        if not (isinstance(root, Section) and root.parts and len(path) == 1 and path[0] in root.fields):
            return False
        from setpoint.argv.joined_flags import take_value

        at = token.name_place()
        value = take_value(root, path[0], token, self.tokens, at)
        if value is not None:
            self.request.edits.append(Edit(SET, path, value, at))
        return value is not None

    def _bind_bare(self, token: Token) -> None:
        text = token.text
        if self._positionals and text not in self._presets and self._positionals.offer(token):
            return
        removed = _removed_key(token)
        if self._is_file(text) or text in self._presets or has_run(text):
            self._add_layer(text, token.word)
        elif removed:
            self.request.edits.append(Edit(REMOVE, removed, None, token.name_place()))
        elif _is_assignment(token):
            self._bind_key(token, token.name)
        elif has_config_suffix(text) or os.path.isfile(text) or (os.sep in text and not self._strict):
            self._add_layer(text, token.word)  # the reader explains what is wrong with it
        else:
            self._report_stray(token)

    def _add_layer(self, name: str, word: Word) -> None:
        self.request.layers.append(name)
        if word.span is not None:
            self.request.places.setdefault(name, word.place(command_line_place()))

    def _report_stray(self, token: Token) -> None:
        shown = token.name
        remedy = self._remedy_for_flag(token.name)
        if remedy:
            self.tokens.take_value()
        elif preset := closest(token.name, self._presets):
            remedy = f"did you mean the preset `{preset}`?"
        elif self._presets:
            shown, remedy = self._shown(token.name), f"the presets are {listed(self._presets)}"
        else:
            shown, remedy = self._shown(token.name), "put a value with spaces in quotes"
        kinds = "a config file, a preset" if self._presets else "a config file"
        message = f"`{shown}` is not {kinds}, a flag or a `key=value`"
        self.report.skip("bad-argument", message, token.name_place(command_line_place()), remedy)

    def _remedy_for_flag(self, text: str) -> str | None:
        """How to write a stray word that was meant as a flag."""
        name = text.lstrip(_DASHES)
        path = split_key(name)
        if not path:
            return None
        is_declared = self._catalog.declared(path) is not None
        has_dash = name != text and not name[0].isdigit()
        # Beside a secret, only a field's name is safe to repeat: a token may well start with a dash.
        if has_dash and (is_declared or not self._strict):
            return f"a flag starts with two plain dashes: `--{name}`"
        if is_declared and self._catalog.root is not UNTYPED:
            return f"to set the field, write `--{text}=VALUE`"
        return None

    def _shown(self, text: str) -> str:
        return MASK if self._strict else text

    def _bind_built_in(self, token: Token) -> None:
        name, at = fold(token.name[2:]), token.name_place()
        if name == "help":
            self._bind_help(token)
        elif name == "local_rank":  # launchers pass it whether or not the program wants it
            rank = token.value or self.tokens.take_value() or Word("")
            value = rank.scalar(WORD, at)
            self.request.edits.append(Edit(OFFER, (name,), value, value))
        elif name == "print_config":
            self.request.print_config = True
            if token.value is not None:
                self._report_needless_value(token.name, at)
        else:
            self.bind_operand(name, token.name, token.written_value or self.tokens.take_value(), at)

    def _bind_help(self, token: Token) -> None:
        topic = token.written_value
        if topic is None and not self._next_is_override() and not self._next_is_layer():
            topic = self.tokens.take_value()
        self.request.help = topic.text if topic else ""

    def bind_operand(self, name: str, flag: str, operand: Word | None, at: Span) -> None:
        """Bind one of setpoint's own flags that takes a word."""
        if operand is None or not operand.text:
            self.report.error("bad-argument", f"`{flag}` needs a {_OPERANDS[name]}", at)
        elif name in RUN_FLAGS:
            self._name_folder(name, operand.text, at)
        elif name == "explain":
            self.request.explain.append(operand.text)
        else:
            self._add_layer(ConfigName(operand.text), operand)

    def _name_folder(self, name: str, folder: str, at: Span) -> None:
        if name == "resume_run":
            self.request.resume = folder
        else:
            self.request.run_folder = folder
        if self.request.resume and self.request.run_folder:
            self.report.error("bad-argument", "`--resume-run` and `--run-folder` both name the folder", at, "give one")

    def _report_needless_value(self, flag: str, at: Span) -> None:
        self.report.error("bad-argument", f"`{flag}` takes no value", at, f"write `{flag}` alone")

    def _bind_key(self, token: Token, key: str) -> None:
        path = split_key(key.strip("+"))
        if path is None or (":" in key and self._declared_shape(path) is None):  # `--token:abc` has the wrong separator
            message = f"`{self._shown(token.name)}` is not a key"
            at = token.name_place(command_line_place())
            self.report.error("bad-argument", message, at, "write `--section.field=value`")
        else:
            self._bind_path(token, path, _action_of(key))

    def _bind_path(self, token: Token, path: KeyPath, action: str) -> None:
        flag, at, shape = token.name, token.name_place(), self._declared_shape(path)
        negated = None
        if shape is None or (shape is UNTYPED and self._stands_alone(token)):
            negated = self._negated(path)
        if token.value is not None:
            if negated:
                self._report_needless_value(flag, at)
            else:
                self.request.edits.append(Edit(action, path, token.value.scalar(WORD, at), at))
            return
        waiting = len(self.tokens)
        if negated:
            value: Node | None = ScalarNode("false", WORD, *at.position)
        else:
            value = self._take_value(flag, shape or UNTYPED, at)
        if action == SET and len(self.tokens) == waiting:
            action = SWITCH
        if value is not None:
            self.request.edits.append(Edit(action, negated or path, value, at))

    def _declared_shape(self, path: KeyPath) -> Shape | None:
        found = self._catalog.declared(path)
        return found[1] if found else None

    def _stands_alone(self, flag: Token) -> bool:
        if flag.value is not None:
            return False
        return not self.tokens.has_value() or self._next_is_override() or self._next_is_layer()

    def _negated(self, path: KeyPath) -> KeyPath | None:
        """The bool that `--no-amp`, `--no-train.amp` or `--train.no-amp` switches off."""
        for index in (len(path) - 1, 0):
            if not fold(path[index]).startswith("no_"):
                continue
            plain = (*path[:index], path[index][3:], *path[index + 1 :])
            shape = self._declared_shape(plain)
            if shape is None:
                continue
            if shape in (UNTYPED, REMOVED) or any(map(is_bool, shape.alternatives())):
                return plain
        return None

    def _take_value(self, flag: str, shape: Shape, at: Span) -> Node | None:
        """Take the words after a flag that has no `=`."""
        options = list(shape.alternatives())
        if all(map(is_bool, options)):
            return self._take_bool(shape, at)
        if shape is REMOVED and self._next_is_layer():
            message = f"`{flag}` was removed, so `{self.tokens.peek().text}` could be its value or a config"
            self.report.error("bad-argument", message, at, f"leave `{flag}` out, with its value if it has one")
            return None
        may_be_switch = UNTYPED in options or any(map(is_bool, options))
        if may_be_switch and (not self.tokens.has_value() or self._next_is_override()):
            return ScalarNode("true", WORD, *at.position)
        is_list = any(isinstance(option, Items) for option in options)
        if not self.tokens.has_value():
            remedy = f"for an empty list, write `{flag}=[]`" if is_list else f"write `{flag}=VALUE`"
            self.report.skip("bad-argument", f"`{flag}` needs a value", at, remedy)
            return None
        if is_list:
            most = self._positionals.most_items(shape, self.tokens.peek()) if self._positionals else None
            words = self._take_items(flag, at, most, is_only_list=len(options) == 1)
        elif UNTYPED in options and not self._positionals:
            words = self._take_untyped()
        else:
            words = [self.tokens.take()]
        items: list[Node] = [word.scalar(WORD, at) for word in words]
        if len(items) > 1:
            return SequenceNode(items, *items[0].position)
        return items[0] if items else None

    def _take_bool(self, shape: Shape, at: Span) -> Node:
        value = self.tokens.peek().word.scalar(WORD, at)
        words = ("true", "false") if self._positionals else BOOL_WORDS  # `1` and `no` may be positional arguments
        if value.text.lower() in words or (is_optional(shape) and is_null(value)):
            self.tokens.take()
            return value
        return ScalarNode("true", WORD, *at.position)

    def _take_items(self, flag: str, at: Span, most: int | None, *, is_only_list: bool) -> list[Word]:
        words: list[Word] = []
        while self.tokens.has_value() and len(words) != most:
            if words and self._next_is_override():
                break
            if self._next_is_file() and (words or is_only_list):
                self._report_file_after_list(flag, words, at)
                break
            words.append(self.tokens.take())
        return words

    def _take_untyped(self) -> list[Word]:
        words = [self.tokens.take()]
        while self.tokens.has_value() and self.tokens.peek().key is None and not self._next_is_layer():
            words.append(self.tokens.take())
        return words

    def _report_file_after_list(self, flag: str, words: list[Word], at: Span) -> None:
        file = self.tokens.take()
        items = ",".join([*(self._shown(word.text) for word in words), file.text])
        remedy = f"for a config file write `--config {file.text}`, and for an item `{flag}={items}`"
        message = f"`{file.text}` could be an item of `{flag}` or a config file"
        self.report.skip("bad-argument", message, Span(*file.place(at).position), remedy)

    def _next_is_file(self) -> bool:
        return self._is_file(self.tokens.peek().text)

    def _is_file(self, text: str) -> bool:
        """Whether a bare word would name a config file that exists."""
        if self._positionals and not self._is_reserved(text):
            return False
        return has_config_suffix(text) and os.path.isfile(text)

    def _next_is_layer(self) -> bool:
        if not self.tokens:
            return False
        return self._next_is_file() or self.tokens.peek().text in self._presets

    def _next_is_override(self) -> bool:
        path = self.tokens.peek().key
        return path is not None and self._catalog.declared(path) is not None


def _removed_key(token: Token) -> KeyPath | None:
    if not token.text.startswith("~") or token.text.startswith("~/"):
        return None
    return split_key(token.name[1:])


def _is_assignment(token: Token) -> bool:
    """`lr=0.1` is one, and `runs/lr=0.1/config.yaml` is a file."""
    if token.value is None or token.text.startswith("-"):
        return False
    return "/" not in token.name or not has_config_suffix(token.text)


def _action_of(key: str) -> str:
    if key.endswith("+"):
        return APPEND
    return ADD if key.startswith("+") else SET
