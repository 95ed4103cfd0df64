"""How well a file of a Hydra tree suits a stored class, and so which of several programs it is meant for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from setpoint.diagnostics.hints import closest
from setpoint.diagnostics.report import Finding
from setpoint.formats.dialect_signs import top_keys
from setpoint.schema.sections import Section
from setpoint.tools.project.trees import ConfigFolder
from setpoint.tools.project.trials import ConfigLoad

_PACKAGE = re.compile(r"^# ?@package +([\w.]+)", re.MULTILINE)
_NEARLY = 0.8  # the similarity of a misspelt key and its field


class Reach(IntEnum):
    """How a program comes to read a file, the surest first."""

    ROOT = 0
    CHOSEN = 1
    ADDED = 2
    ALONE = 3


class Judged(NamedTuple):
    """A file with one program. `excused` are the broken references that do not count against it.

    `again` judges it once more in the same composition.
    """

    path: str
    trial: ConfigLoad
    reach: Reach
    excused: list[Finding]
    again: Callable[[], Judged]


def best_of_each(tree: ConfigFolder, judged: Iterable[Judged]) -> Iterable[Judged]:
    """For each file, the program that suits it best."""
    best: dict[str, Judged] = {}
    for each in judged:
        if each.path not in best or _misfit(tree, each) < _misfit(tree, best[each.path]):
            best[each.path] = each
    return best.values()


def _misfit(tree: ConfigFolder, judged: Judged) -> tuple[int, ...]:
    """A root must suit its program's class, even if another program reads it with none."""
    section, errors = _class_of(tree, judged.path, judged.trial), judged.trial.errors
    strays = len(_keys(tree, judged.path) - section.fields.keys()) if section else 0
    has_no_class = section is None
    return judged.reach, judged.reach is Reach.ROOT and has_no_class, errors > 0, strays, errors, has_no_class


def has_mostly_its_keys(tree: ConfigFolder, path: str, trial: ConfigLoad) -> bool:
    """Whether a file went into a stored class, and most of its keys are that one's fields, or nearly."""
    section, keys = _class_of(tree, path, trial), _keys(tree, path)
    if section is None:
        return False
    known = [key for key in keys if key in section.fields or closest(key, section.fields, _NEARLY)]
    return 2 * len(known) > len(keys)


def _keys(tree: ConfigFolder, path: str) -> set[str]:
    return top_keys(tree.texts.get(path, "")) - {"defaults", "hydra"}


def _class_of(tree: ConfigFolder, path: str, trial: ConfigLoad) -> Section | None:
    """The one at the file's package, as its header or its folder gives that."""
    header = _PACKAGE.search(tree.texts.get(path, ""))
    package = header[1].split(".") if header and header[1] != "_group_" else tree.name_of(path).split("/")[:-1]
    return trial.result.merged.selection.sections.get(tuple(key for key in package if key != "_global_"))
