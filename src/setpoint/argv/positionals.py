"""Shares the bare words of a command line among a schema's positional fields."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from setpoint.argv.request import Request
from setpoint.argv.words import Token, command_line_place
from setpoint.diagnostics.hints import closest, fold, listed, shortened
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import SET, SWITCH, Edit, has_config_suffix
from setpoint.formats.nodes import WORD, KeyPath, Node, SequenceNode, dotted
from setpoint.formats.run_layout import has_run
from setpoint.schema.catalog import Catalog
from setpoint.schema.flag_table import FlagTable, Slot, word_counts
from setpoint.schema.queries import all_fields
from setpoint.schema.shapes import Items, Shape
from setpoint.secrets.scrubber import MASK

_PASTED_FLAG = r"[\u2013\u2014]-?[^\W\d]\S*\Z"  # an editor has made its dashes into a long one


class _BareWord(NamedTuple):
    token: Token
    edits_before: int
    key: KeyPath | None  # the override that it resembles, although the schema has no such field


class Positionals:
    """Collects the words first, since a list leaves its last words to the fields that follow it.

    `strict` and `is_reserved` are as for the binder.
    """

    def __init__(
        self,
        catalog: Catalog,
        table: FlagTable,
        request: Request,
        report: Report,
        *,
        strict: bool,
        is_reserved: Callable[[str], bool],
    ) -> None:
        self._catalog = catalog
        self._table = table
        self._request = request
        self._report = report
        self._strict = strict
        self._is_reserved = is_reserved
        self._words: list[_BareWord] = []

    def offer(self, token: Token, *, is_literal: bool = False) -> bool:
        """Take a bare word, unless it is reserved or an override. One that follows `--` is literal, so no override."""
        if self._is_reserved(token.text):
            return False
        key = None if is_literal else token.key
        if key and self._catalog.declared(key[:1]):
            return False
        if os.path.exists(token.text):
            key = None
        elif not is_literal and _is_no_value(token, key):
            return False
        self._words.append(_BareWord(token, len(self._request.edits), key))
        return True

    def most_items(self, shape: Shape, first: Token) -> int | None:
        """How many words a list's flag may take. A tuple leaves those past its length to the positional fields."""
        _, most = word_counts(shape)
        is_whole = "," in first.text and not any(map(_holds_lists, shape.alternatives()))
        return 1 if most and is_whole else most

    def bind(self) -> None:
        """Each field's edit goes where its words stood among the flags, so the later of the two wins."""
        words, found = self._without_mistaken_overrides(), []
        for index, slot in enumerate(self._table.slots):
            if not words or self._is_set(slot, before=words[0].edits_before):
                continue
            count = self._share(slot, self._table.slots[index + 1 :], len(words))
            if count:
                found.append((words[0].edits_before, self._edit(slot, words[:count])))
                words = words[count:]
        for position, edit in reversed(found):
            self._request.edits.insert(position, edit)
        for word in words:
            self._report_surplus(word.token)

    def _edit(self, slot: Slot, words: list[_BareWord]) -> Edit:
        """Each word is one item of a list, whatever its commas, as a shell's wildcard may give one file or many."""
        at = Span(Source(f"argument {slot.name}", FLAGS))
        items: list[Node] = [word.token.word.scalar(WORD, at) for word in words]
        if self._strict and len(self._table.slots) > 1:  # a word too few, and a secret lands in another field
            self._request.masked_values += items
        is_list = len(items) > 1 or all(isinstance(option, Items) for option in slot.shape.alternatives())
        value = SequenceNode(items, *items[0].position) if is_list else items[0]
        return Edit(SET, slot.path, value, words[0].token.word.place(at))

    def _share(self, slot: Slot, later: list[Slot], available: int) -> int:
        count = max(0, available - self._needed(later))
        if slot.is_required:
            count = max(count, min(slot.fewest, available))
        return count if slot.most is None else min(count, slot.most)

    def _needed(self, slots: list[Slot]) -> int:
        return sum(slot.fewest for slot in slots if slot.is_required and not self._is_set(slot))

    def _is_set(self, slot: Slot, before: int | None = None) -> bool:
        """Whether a flag or an override sets its field."""
        edits = self._request.edits[:before]
        return slot.path in self._catalog.spelt(edit.path for edit in edits if edit.action in (SET, SWITCH))

    def _without_mistaken_overrides(self) -> list[_BareWord]:
        """`a=b` is a value only where the line would otherwise lack one, so that a wrong key never passes for it."""
        request = self._request
        has_files = request.layers or request.resume
        lacking = 0 if has_files else self._needed(self._table.slots) - sum(not word.key for word in self._words)
        kept = []
        for word in self._words:
            if word.key is None:
                kept.append(word)
                continue
            meant = self._meant(word.key)
            if meant is None and lacking > 0:
                kept.append(word)
                lacking -= 1
            else:
                self._report_unknown_key(word.token, meant)
        return kept

    def _meant(self, key: KeyPath) -> str | None:
        """The field or the alias that a key is close to."""
        paths = [path for path, _ in all_fields(self._catalog.root)]
        elsewhere = next((dotted(path) for path in paths if fold(path[-1]) == fold(key[-1])), None)
        return elsewhere or closest(dotted(key), map(dotted, paths)) or self._table.alias_like(dotted(key))

    def _report_unknown_key(self, token: Token, meant: str | None) -> None:
        remedy = "if it is a positional argument, put it after `--`"
        if meant:
            remedy = f"did you mean `{meant}`? {remedy.capitalize()}"
        message = f"`{self._catalog.root.name}` has no field `{self._shown(token.name)}`"
        self._report.skip("unknown-key", message, token.name_place(command_line_place()), remedy)

    def _report_surplus(self, token: Token) -> None:
        text = token.text
        if has_config_suffix(text) or has_run(text):
            shown = text if os.path.exists(text) else self._shown(text)
            remedy = f"this program takes a config file by a flag: `{self._table.file_flag} {shown}`"
        else:
            shown = self._shown(token.name) + "=..." * (token.value is not None)
            names = listed(slot.name for slot in self._table.slots)
            remedy = f"the program takes {names}; put a value with spaces in quotes"
        message = f"`{shown}` is one positional argument too many"
        self._report.skip("bad-argument", message, token.word.place(command_line_place()), remedy)

    def _shown(self, text: str) -> str:
        return MASK if self._strict else shortened(text)


def _is_no_value(token: Token, key: KeyPath | None) -> bool:
    """`+a=b` and `~a` are overrides whatever their keys."""
    if key and token.text.startswith(("+", "~")):
        return True
    return re.match(_PASTED_FLAG, token.text) is not None


def _holds_lists(shape: Shape) -> bool:
    items = shape.fixed or () if isinstance(shape, Items) else ()
    return any(isinstance(option, Items) for item in items for option in item.alternatives())
