"""Finds every config and script that sets a key or a flag."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.argv.words import Token, Word
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Span
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath
from setpoint.tools.project.checker import Checker
from setpoint.tools.server.command_view import CommandView, key_of
from setpoint.tools.server.config_view import keys_at, spots_in
from setpoint.tools.server.declarations import ConfigShapes, field_in, is_same, place_of_field


class Wanted(NamedTuple):
    """A setting, by its key, its declaration or both. With no key, it is any of this name that is declared there."""

    name: str
    path: KeyPath | None
    declared_at: Span | None


def places_that_set(checker: Checker, wanted: Wanted) -> list[Span]:
    in_configs = list(_in_configs(checker, wanted))
    found = [*in_configs, *_in_commands(checker, wanted, {key.source.name for key in in_configs})]
    unique = {(os.path.normpath(at.source.name), at.line, at.column): at for at in found}
    return [unique[place] for place in sorted(unique)]


def _in_configs(checker: Checker, wanted: Wanted) -> Iterator[Span]:
    """A key of the same path is another setting only if it is declared elsewhere."""
    assert checker.review
    for path, trial in checker.loads.items():
        result, source = trial.result, trial.files_read.get(path)
        shapes = ConfigShapes(checker.review, result)
        if wanted.path:
            keys = [key for key in keys_at(result, wanted.path) if not _is_in_code(checker, key)]
            at = shapes.place_at(wanted.path) if keys and wanted.declared_at else None
            yield from keys if at is None or is_same(at, wanted.declared_at) else ()
        elif source and wanted.name in source.text:
            yield from (
                key for path, key in _named(result, wanted) if is_same(shapes.place_at(path), wanted.declared_at)
            )


def _is_in_code(checker: Checker, key: Span) -> bool:
    """The default of a class in Hydra's store is a layer too."""
    return key.source.name in checker.project.code.texts


def _named(result: Result, wanted: Wanted) -> Iterator[tuple[KeyPath, Span]]:
    spots = (spot for spot in spots_in(result) if spot.is_key and spot.path[-1] == wanted.name)
    return ((spot.path, spot.node) for spot in spots if spot.node.column)


def _in_commands(checker: Checker, wanted: Wanted, configs: set[str]) -> Iterator[Span]:
    workspace, name = checker.project.workspace, fold(wanted.name)
    for path in checker.project.scripts:
        for launch in workspace.scripts.script(path).launches:
            view = None
            for word in launch.arguments:
                if (word.text.startswith("-") and wanted.declared_at) or name in fold(word.text):
                    view = view or CommandView(checker, launch)
                    if _sets(view, word, wanted, configs) and (at := word.part(0, len(Token(word).name)).span):
                        yield at


def _sets(view: CommandView, word: Word, wanted: Wanted, configs: set[str]) -> bool:
    """`configs` are the files that set it. A command that is not known to be for another program counts."""
    key = tuple(map(fold, key_of(word)))
    has_key = bool(key) and key == tuple(map(fold, wanted.path or ()))
    if flag := view.flag_of(word):
        return is_same(flag.at, wanted.declared_at) or (has_key and not configs.isdisjoint(view.configs))
    if view.schema:
        found = field_in(view.schema, view.path_of(word))
        return found is not None and is_same(place_of_field(*found), wanted.declared_at)
    if wanted.path is None:
        return key[-1:] == (fold(wanted.name),) and bool(
            view.shapes and is_same(view.shapes.place_at(key_of(word)), wanted.declared_at)
        )
    if has_key and view.tree:
        return not configs.isdisjoint(view.tree.written.files) or not configs
    if has_key and view.configs and len(key) == 1:
        return view.config is not None and not configs.isdisjoint(view.config.trial.files_read)
    return has_key and (len(key) > 1 or not word.text.startswith("-"))
