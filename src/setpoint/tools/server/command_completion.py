"""Completion in a launch command."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from setpoint.argv.words import Word
from setpoint.dialects.hydra.tree_merge import TreeSelection
from setpoint.formats.edits import CONFIG_SUFFIXES, split_key
from setpoint.formats.nodes import dotted
from setpoint.schema.queries import all_fields, sections_of
from setpoint.tools.project.checker import Checker
from setpoint.tools.server.command_view import CommandView
from setpoint.tools.server.declarations import declared_field, field_in
from setpoint.tools.server.offers import Offer, OfferKind, choice_offers, file_offers, key_offers, offer_of
from setpoint.tools.server.texts import FileText, Point, Stretch

_MARK = "--setpoint-cursor"
_WORD = re.compile(r"""(?<![^\s(])["']?([^\s"'()]*)\Z""")
_REST_OF_WORD = re.compile(r"[^\s)\\]*")


def command_offers(checker: Checker, path: str, text: FileText, point: Point) -> tuple[str, list[Offer]]:
    """With the text that they replace. The word gives way to a mark, which shows the command that it is a part of."""
    line = text.line(point.line)
    word = _WORD.search(line[: point.column])
    if word is None:
        return "", []
    end = _REST_OF_WORD.match(line, len(line[: point.column])).end()  # type: ignore[union-attr]
    marked = text.replaced(Stretch.on_line(point.line, word.start(), end), f"{_MARK} ")
    for launch in checker.project.workspace.scripts.parsed(path, marked).launches:
        texts = [each.text for each in launch.arguments]
        if _MARK in texts:
            index = texts.index(_MARK)
            view = CommandView(
                checker, replace(launch, arguments=[each for each in launch.arguments if each.text != _MARK])
            )
            typed, offers = _offers(view, word[1], launch.arguments[index - 1] if index else None)
            return typed, offers if word[0] != word[1] else list(map(_quoted, offers))
    return "", []


def _quoted(offer: Offer) -> Offer:
    return offer._replace(text=shlex.quote(offer.label)) if re.search(r"[^\w@%+=:,./-]", offer.label) else offer


def _offers(view: CommandView, typed: str, before: Word | None) -> tuple[str, list[Offer]]:
    name, equals, value = typed.partition("=")
    if equals:
        return value, list(_values(view, Word(f"{name}="), value))
    if typed.startswith("-"):
        return typed, list(_flags(view))
    flag = view.flag_of(before) if before and "=" not in before.text else None
    is_value = before and (flag.nargs != 0 if flag else re.fullmatch(r"-[^=]+", before.text))
    if before and is_value and (values := list(_values(view, before, typed))):
        return typed, values
    key = typed.lstrip("+~")
    if "/" in key and not view.tree:
        return key, list(_files(view, key))
    offers = [*_keys(view, key), *(choice_offers(view.flags.subcommands) if view.flags else ())]
    if not typed:
        offers += _flags(view)
    elif not view.tree and "." not in key:
        offers += _files(view, key)
    return key, offers


def _flags(view: CommandView) -> Iterator[Offer]:
    for name, flag in view.flags.flags.items() if view.flags else ():
        yield offer_of(name, view.declared_flag(flag))
    for path, field in all_fields(view.schema) if view.schema else ():
        if view.schema and not sections_of(field.shape) and (found := field_in(view.schema, path)):
            yield offer_of(f"--{dotted(path)}", declared_field(*found))


def _keys(view: CommandView, typed: str) -> Iterator[Offer]:
    """One level at a time."""
    result, start = view.result, typed[: typed.rfind(".") + 1]
    path = split_key(start.removesuffix(".")) or ()
    if result is None or view.shapes is None:
        return
    for offer in key_offers(view.shapes, [result.merged.visible_root], path):
        yield offer._replace(label=start + offer.label)
    if isinstance(selection := result.merged.selection, TreeSelection) and not start:
        yield from (Offer(group, OfferKind.FOLDER, "group") for group in selection.tree.repository.subgroups(""))


def _values(view: CommandView, word: Word, typed: str) -> Iterator[Offer]:
    name = word.text.removesuffix("=")
    selection = view.values.result.merged.selection if view.values else None
    if isinstance(selection, TreeSelection):
        group = "" if name in ("-cn", "--config-name") else name.lstrip("+~").partition("@")[0]
        if options := selection.tree.repository.options(group):
            yield from (Offer(option, OfferKind.FILE) for option in options)
            return
    declared = view.declared(word)
    if declared and declared.choices:
        yield from choice_offers(declared.choices)
    elif not declared or declared.type not in ("int", "float"):
        yield from _files(view, typed)


def _files(view: CommandView, typed: str) -> Iterator[Offer]:
    """From the first of the folders that it may run in which has any. Without a folder, only configs."""
    suffixes = ("",) if "/" in typed else CONFIG_SUFFIXES
    listings = (list(file_offers(folder, typed, suffixes)) for folder in reversed(view.folders))
    return iter(next(filter(None, listings), []))
