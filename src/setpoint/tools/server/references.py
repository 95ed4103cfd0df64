"""Finds every config and script that sets a key or a flag."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from setpoint.argv.words import Word
from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.spans import Span
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath
from setpoint.tools.project.checker import Checker
from setpoint.tools.project.declared.known_values import key_as_written
from setpoint.tools.project.trials import ConfigLoad
from setpoint.tools.server.command_view import CommandView, key_of
from setpoint.tools.server.config_view import keys_at, spots_in
from setpoint.tools.server.declarations import ConfigShapes, Declared, field_in, is_same, place_of_field


class Wanted(NamedTuple):
    """A setting, by its key, its declaration or both. With no key, it is any of these names that is declared there."""

    names: Sequence[str]
    path: KeyPath
    declared_at: Span | None
    flags: Sequence[str] = ()  # a line in a loop declares several

    @classmethod
    def of(cls, path: KeyPath, declared: Declared | None) -> Wanted:
        return cls([*path[-1:], *declared.names], path, declared.at) if declared else cls(path[-1:], path, None)


def places_that_set(checker: Checker, wanted: Wanted, edited: Collection[str]) -> list[Span]:
    """Of an `edited` file, only its own load has the present text."""
    keys = ((path, key) for path, trial in checker.loads.items() for key in _in_config(checker, path, trial, wanted))
    in_configs = [key for path, key in keys if key.source.name == path or key.source.name not in edited]
    found = [*in_configs, *_in_commands(checker, wanted, {key.source.name for key in in_configs})]
    unique = {(os.path.normpath(at.source.name), at.line, at.column): at for at in found}
    return [unique[place] for place in sorted(unique)]


def _in_config(checker: Checker, path: str, trial: ConfigLoad, wanted: Wanted) -> Iterable[Span]:
    """A key of the same path is another setting only if it is declared elsewhere."""
    assert checker.review
    result, source = trial.result, trial.files_read.get(path)
    shapes = ConfigShapes(checker.review, result)
    if wanted.path:
        keys = [key for key in keys_at(result, wanted.path) if not _is_in_code(checker, key)]
        at = shapes.place_at(wanted.path) if keys and wanted.declared_at else None
        return keys if at is None or is_same(at, wanted.declared_at) else ()
    if source and any(name in source.text for name in wanted.names):
        return (key for path, key in _named(result, wanted) if is_same(shapes.place_at(path), wanted.declared_at))
    return ()


def _is_in_code(checker: Checker, key: Span) -> bool:
    """The default of a class in Hydra's store is a layer too."""
    return key.source.name in checker.project.code.texts


def _named(result: Result, wanted: Wanted) -> Iterator[tuple[KeyPath, Span]]:
    spots = (spot for spot in spots_in(result) if spot.is_key and spot.path[-1] in wanted.names)
    return ((spot.path, key_as_written(spot.node)) for spot in spots if spot.node.column)


def _in_commands(checker: Checker, wanted: Wanted, configs: set[str]) -> Iterator[Span]:
    scripts, names = checker.project.workspace.scripts, list(map(fold, wanted.names))
    for launch in (launch for path in checker.project.scripts for launch in scripts.script(path).launches):
        view = CommandView(checker, launch)
        for word in launch.arguments:
            name = word.text.partition("=")[0]
            if _may_spell(name, names) and _sets(view, word, wanted, configs) and (at := word.part(0, len(name)).span):
                yield at


def _may_spell(written: str, names: list[str]) -> bool:
    """A flag may be cut short, or start with `no-`."""
    last = fold(written.lstrip("+~-")).rpartition(".")[2].removesuffix("+")
    is_flag = written.startswith("--") and bool(last)
    return last in names or (is_flag and any(name.startswith(last) or last.endswith(name) for name in names))


def _sets(view: CommandView, word: Word, wanted: Wanted, configs: set[str]) -> bool:
    """`configs` are the files that set it. A command that is not known to be for another program counts."""
    key = tuple(map(fold, key_of(word)))
    has_key = bool(key) and key == tuple(map(fold, wanted.path))
    if flag := view.flag_of(word):
        is_that_flag = is_same(flag.at, wanted.declared_at) and bool({*flag.names} & {*(wanted.flags or flag.names)})
        return is_that_flag or (has_key and not configs.isdisjoint(view.configs))
    if view.schema:
        found = field_in(view.schema, view.path_of(word))
        return found is not None and is_same(place_of_field(*found), wanted.declared_at)
    if not wanted.path:
        return is_same(view.place_of(word), wanted.declared_at)
    if has_key and view.tree:
        return not configs.isdisjoint(view.tree.written.files) or not configs
    if has_key and view.configs and len(key) == 1:
        return view.config is not None and not configs.isdisjoint(view.config.trial.files_read)
    return has_key and (len(key) > 1 or not word.text.startswith("-"))
