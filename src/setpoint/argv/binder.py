"""Binds the words of a command line to files, presets and keys. The schema decides how many words a flag takes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

from setpoint.argv.request import Request
from setpoint.argv.tokens import Token, Tokens
from setpoint.diagnostics.hints import closest, fold, listed
from setpoint.diagnostics.model import MASK
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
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

_FILE_FLAGS = ("config", "cfg")
ACTIONS = ("help", "print_config", "explain")
RUN_FLAGS = ("resume_run", "run_folder")
_OPERANDS = {"explain": "key", "resume_run": "folder", "run_folder": "folder"}


class Binder:
    """Fills a request from tokens. `actions` names the further flags to understand, such as `help`."""

    def __init__(
        self,
        files: Iterable[str],
        words: list[str],
        catalog: Catalog,
        presets: Collection[str],
        *,
        actions: tuple[str, ...],
        strict: bool,
    ) -> None:
        self.request = Request(files)
        self.report = Report()
        self.tokens = Tokens(words)
        self._catalog = catalog
        self._presets = presets
        self._built_in = _FILE_FLAGS + actions
        self._strict = strict  # a word that is not understood may be a secret
        if not all(map(str.isascii, words)):
            from setpoint.argv.pasted import check_words

            check_words(words, self.report, strict=self._strict)

    def bind_all(self) -> None:
        for token in self.tokens:
            self.bind(token)

    def bind(self, token: Token) -> None:
        if token.word == "-h" and "help" in self._built_in:
            self._built_in_flag("--help", "help", None)
        elif token.word.startswith("-") and getattr(self._catalog.root, "parts", None) and self._joined(token):
            return
        elif not token.is_flag:
            self._bare(token)
        elif self.is_built_in(token):
            self._built_in_flag(token.name, fold(token.name[2:]), token.value)
        else:
            self._assign(token.name, token.name[2:], token.value)

    def _joined(self, token: Token) -> bool:
        from setpoint.argv.joined_flags import field_meant, flag_value

        section = self._catalog.root
        assert isinstance(section, Section)
        if self.is_built_in(token) or (name := field_meant(section, token)) is None:
            return False
        at = flag_place(token.name)
        if value := flag_value(section, name, token, self.tokens, at.source):
            self.request.edits.append(Edit(SET, (name,), value, at))
        else:
            self._assign(token.name, name, token.value)
        return True

    def is_built_in(self, flag: Token) -> bool:
        """Whether this is one of setpoint's own flags. A field of the same name wins, except over `--help`."""
        key, name = flag.name[2:], fold(flag.name[2:])
        if name not in (*self._built_in, "local_rank"):
            return False
        has_field = self._catalog.shape_at((key,)) is not UNTYPED
        has_field = has_field or any(
            name in getattr(shape, "fields", ()) for shape in self._catalog.root.alternatives()
        )
        return name == "help" or not has_field

    def _bare(self, token: Token) -> None:
        word, key = token.word, token.name
        if (has_config_suffix(word) and os.path.isfile(word)) or word in self._presets or has_run(word):
            self.request.layers.append(word)
        elif word.startswith("~") and not word.startswith("~/") and (path := split_key(key[1:])):
            self.request.edits.append(Edit(REMOVE, path, None, flag_place(key)))
        elif token.value is not None and not word.startswith("-") and ("/" not in key or not has_config_suffix(word)):
            self._assign(key, key, token.value)
        elif has_config_suffix(word) or os.path.isfile(word) or (os.sep in word and not self._strict):
            self.request.layers.append(word)  # the reader explains what is wrong with it
        else:
            self._stray(key)

    def _stray(self, word: str) -> None:
        name = word.lstrip("-\u2013\u2014\u2212")
        path = split_key(name)
        # Beside a secret, only a field's name is safe to repeat: a token may well start with a dash.
        if name != word and path and not name[0].isdigit() and (not self._strict or self._catalog.declared(path)):
            remedy = f"a flag starts with two plain dashes: `--{name}`"
            self.tokens.take_value()
        elif path and self._catalog.root is not UNTYPED and self._catalog.declared(path):
            remedy = f"to set the field, write `--{word}=VALUE`"
            self.tokens.take_value()
        elif match := closest(word, self._presets):
            remedy = f"did you mean the preset `{match}`?"
        else:
            remedy = (
                f"the presets are {listed(self._presets)}" if self._presets else "put a value with spaces in quotes"
            )
            word = MASK if self._strict else word
        message = f"`{word}` is not a config file, {'a preset, ' if self._presets else ''}a flag or a `key=value`"
        self.report.skip("bad-argument", message, Span(Source("command line", FLAGS)), remedy)

    def _built_in_flag(self, flag: str, name: str, text: str | None) -> None:
        if name == "local_rank":  # launchers pass it whether or not the program wants it
            value = ScalarNode(
                (self.tokens.take_value() or "") if text is None else text, WORD, flag_place(flag).source
            )
            self.request.edits.append(Edit(OFFER, (name,), value, value))
            return
        if name == "print_config":
            self.request.print_config = True
            if text is not None:
                self.report.error("bad-argument", f"`{flag}` takes no value", flag_place(flag), f"write `{flag}` alone")
            return
        if name == "help":
            self.request.help = (
                text or (not self._next_is_override() and not self._next_is_layer() and self.tokens.take_value()) or ""
            )
            return
        text = text or self.tokens.take_value()
        if not text:
            self.report.error("bad-argument", f"`{flag}` needs a {_OPERANDS.get(name, 'file')}", flag_place(flag))
        elif name in RUN_FLAGS:
            self._name_folder(name, text, flag_place(flag))
        elif name == "explain":
            self.request.explain.append(text)
        else:
            self.request.layers.append(ConfigName(text))

    def _name_folder(self, name: str, folder: str, at: Span) -> None:
        if name == "resume_run":
            self.request.resume = folder
        else:
            self.request.run_folder = folder
        if self.request.resume and self.request.run_folder:
            self.report.error("bad-argument", "`--resume-run` and `--run-folder` both name the folder", at, "give one")

    def _assign(self, flag: str, key: str, text: str | None) -> None:
        at = flag_place(flag)
        action = APPEND if key.endswith("+") else ADD if key.startswith("+") else SET
        path = split_key(key.strip("+"))
        found = self._catalog.declared(path) if path else None
        if path is None or (found is None and ":" in key):  # `--token:abc` has the wrong separator
            shown = MASK if self._strict else flag
            at = Span(Source("command line", FLAGS))
            self.report.error("bad-argument", f"`{shown}` is not a key", at, "write `--section.field=value`")
            return
        negated = self._negated(path) if found is None or (found[1] is UNTYPED and self._at_flag_end(text)) else None
        waiting = len(self.tokens)
        if negated is None:
            value = self._value(flag, found and found[1], at) if text is None else ScalarNode(text, WORD, at.source)
        elif text is None:
            path, value = negated, ScalarNode("false", WORD, at.source)
        else:
            self.report.error("bad-argument", f"`{flag}` takes no value", at, f"write `{flag}` alone")
            return
        if value is not None:
            alone = action == SET and text is None and len(self.tokens) == waiting
            self.request.edits.append(Edit(SWITCH if alone else action, path, value, at))

    def _at_flag_end(self, text: str | None) -> bool:
        return text is None and (not self.tokens.has_value() or self._next_is_override() or self._next_is_layer())

    def _negated(self, path: KeyPath) -> KeyPath | None:
        """The bool that `--no-amp`, `--no-train.amp` or `--train.no-amp` switches off."""
        for index in (len(path) - 1, 0):
            if fold(path[index]).startswith("no_"):
                plain = (*path[:index], path[index][3:], *path[index + 1 :])
                found = self._catalog.declared(plain)
                if found and (found[1] in (UNTYPED, REMOVED) or any(map(is_bool, found[1].alternatives()))):
                    return plain
        return None

    def _value(self, flag: str, shape: Shape | None, at: Span) -> Node | None:
        """Take the words after a flag that has no `=`."""
        options = list((shape or UNTYPED).alternatives())
        source = at.source
        if all(map(is_bool, options)):
            word = self.tokens.peek().word
            optional = is_optional(shape or UNTYPED)
            takes_word = word.lower() in BOOL_WORDS or (optional and is_null(ScalarNode(word, WORD, source)))
            return ScalarNode(self.tokens.take() if takes_word else "true", WORD, source)
        if shape is REMOVED and self._next_is_layer():
            message = f"`{flag}` was removed, so `{self.tokens.peek().word}` could be its value or a config"
            self.report.error("bad-argument", message, at, f"leave `{flag}` out, with its value if it has one")
            return None
        open_ended = UNTYPED in options
        if (open_ended or any(map(is_bool, options))) and (not self.tokens.has_value() or self._next_is_override()):
            return ScalarNode("true", WORD, source)
        listing = any(isinstance(option, Items) for option in options)
        words: list[Node] = []
        while self.tokens.has_value() and (
            not words or ((listing or open_ended) and not self._next_is_override(any_key=not listing))
        ):
            if self._next_is_file() and listing and (words or len(options) == 1):
                self._file_after_list(flag, words)
                break
            if words and self._next_is_layer() and not listing:
                break
            words.append(ScalarNode(self.tokens.take(), WORD, source))
        else:
            if not words:
                remedy = f"for an empty list, write `{flag}=[]`" if listing else f"write `{flag}=VALUE`"
                self.report.skip("bad-argument", f"`{flag}` needs a value", at, remedy)
        return SequenceNode(words, source) if len(words) > 1 else next(iter(words), None)

    def _file_after_list(self, flag: str, words: list[Node]) -> None:
        file = self.tokens.take()
        items = ",".join([*(MASK if self._strict else w.text for w in words if isinstance(w, ScalarNode)), file])
        remedy = f"for a config file write `--config {file}`, and for an item `{flag}={items}`"
        message = f"`{file}` could be an item of `{flag}` or a config file"
        self.report.skip("bad-argument", message, flag_place(flag), remedy)

    def _next_is_file(self) -> bool:
        word = self.tokens.peek().word
        return has_config_suffix(word) and os.path.isfile(word)

    def _next_is_layer(self) -> bool:
        return self._next_is_file() or (bool(self.tokens) and self.tokens.peek().word in self._presets)

    def _next_is_override(self, *, any_key: bool = False) -> bool:
        token = self.tokens.peek()
        if "/" in token.name or (token.value is None and not token.word.startswith("~")):
            return False
        path = split_key(token.name.strip("+~"))
        return path is not None and (any_key or self._catalog.declared(path) is not None)


def flag_place(flag: str) -> Span:
    return Span(Source(f"flag {flag}", FLAGS))
