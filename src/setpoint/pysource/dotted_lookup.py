"""Whether a dotted name can be imported. Source can show that it can or that it cannot, but often shows neither."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from setpoint.diagnostics.hints import closest
from setpoint.pysource.caches import source_cache
from setpoint.pysource.classes import Class
from setpoint.pysource.index import Found, SourceIndex, Value, file_of
from setpoint.pysource.modules import Definition, Module
from setpoint.pysource.syntax import last_name, parse_source

_ADDS_NAMES = re.compile(
    r"^\s*def __getattr__\((?!self)|^\s*__getattr__\b|\bsys\.modules\[\w+\](?! *\.)|\bsys\.modules\[f?[\"'].*\] *="
    r"|\bglobals\(\)|^(?:\s{0,8}|\S.*)(?:locals\(\)(?:\[|\.update)|exec\()|\b__path__ *(?:=|\+=|\.)|\bmeta_path\b",
    re.MULTILINE,
)
_BUILT = (".so", ".pyd", ".pyx", ".pyi", ".pyc", ".proto", ".cpp", ".cu", ".in")
_NEAR = 0.8


class Absent(NamedTuple):
    """A name that certainly leads nowhere.

    Attributes:
        owner: The part of it that exists, or "".
        part: The next part.
        meant: The whole name with a near miss in place of that part.
    """

    owner: str
    part: str
    meant: str | None


def look_up(index: SourceIndex, name: str, folder: str, near_folders: Iterable[str] = ()) -> Found | Absent:
    """What a name means to a program in `folder`. None if that cannot be known.

    A first part that is not found may only be a package that is not installed, unless it is one letter from a
    package that has the rest, whether installed or in `near_folders`.
    """
    parts = name.split(".")
    starts = index.packages(os.path.abspath(folder), parts[0])
    if parts[0] in sys.builtin_module_names:
        return None
    if not starts:
        names = [entry.removesuffix(".py") for near in [*near_folders, *sys.path] for entry in _entries(Path(near))]
        slips = [near for near in names if len(parts) > 2 and _is_slip(parts[0], near)]
        for meant in (".".join([near, *parts[1:]]) for near in slips if index.packages(os.path.abspath(folder), near)):
            if isinstance(look_up(index, meant, folder), Definition | Value):
                return Absent("", parts[0], meant)
        return None
    answers = [_walk(index, start, parts, 1) for start in starts]
    if found := next((answer for answer in answers if answer and not isinstance(answer, Absent)), None):
        return found
    # A folder that only shares the package's name says nothing where the package itself is there.
    regular = [answer for start, answer in zip(starts, answers, strict=True) if file_of(start)]
    absent = [answer for answer in regular or answers if isinstance(answer, Absent)]
    return None if None in regular else max(absent, key=lambda answer: len(answer.owner), default=None)


def _is_slip(word: str, other: str) -> bool:
    """Whether one letter is left out, added, changed or swapped. A digit tells two real packages apart."""
    start = sum(word[:end] == other[:end] for end in range(1, min(len(word), len(other)) + 1))
    a, b = word[start:], other[start:]
    is_near = a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
    return word != other and is_near and len(other) > 2 and other.isidentifier() and not re.search(r"\d", a[:1] + b[:1])


def _walk(index: SourceIndex, owner: Found, parts: list[str], done: int) -> Found | Absent:
    for position in range(done, len(parts)):
        part, is_last = parts[position], position == len(parts) - 1
        found = _member(index, owner, part, is_last=is_last)
        if found is None:
            return _absence(index, owner, parts, position)
        owner = found
    return owner


def _member(index: SourceIndex, owner: Found, name: str, *, is_last: bool) -> Found:
    if isinstance(owner, Class):
        holder = next((cls for cls in index.lineage(owner).classes if name in cls.members), None)
        return holder and index.member(holder, name)
    if not isinstance(owner, Path):
        return None
    if not is_last and (os.path.isdir(owner / name) or file_of(owner / name)):
        return owner / name
    found = index.member(owner, name)
    if not isinstance(found, Value):
        return found
    node = found.node
    if isinstance(node, ast.Call) and last_name(node) == "partial" and node.args:
        node = node.args[0]
    return index.origin(node, found.module, before=node.lineno) or found


def _absence(index: SourceIndex, owner: Found, parts: list[str], position: int) -> Absent | None:
    part = parts[position]
    if isinstance(owner, Class):
        lineage = index.lineage(owner)
        names = [name for cls in lineage.classes for name in cls.members]
        is_plain = all(not (cls.metaclass or cls.decorators) for cls in lineage.classes)
        is_closed = lineage.complete and is_plain and bool(closest(part, names, _NEAR))
    elif isinstance(owner, Path):
        names, is_closed = _all_names_in(index, owner)
        # Other packages can add to one that has no `__init__.py`, and it may be any folder with that name.
        is_closed &= position > 1 or file_of(owner) is not None
    else:
        return None
    if part in names or part.endswith(("__", "_pb2", "_pb2_grpc")):
        return None
    is_module = isinstance(owner, Path) and position < len(parts) - 1 and (position > 1 or len(parts) > 2)
    if not (is_closed or is_module):
        return None
    near = closest(part, names, 0.65 if is_closed else _NEAR)
    meant = [*parts[:position], near, *parts[position + 1 :]] if near else None
    if not is_closed:
        found = _walk(index, owner, meant, position) if meant else None
        if found is None or isinstance(found, Absent):
            return None
    return Absent(".".join(parts[:position]), part, ".".join(meant) if meant else None)


def known_members(index: SourceIndex, package: Path) -> list[str]:
    """Those that a module or a package is seen to have."""
    return _all_names_in(index, package)[0]


@source_cache(256)
def _all_names_in(index: SourceIndex, package: Path) -> tuple[list[str], bool]:
    return _names_in(index, package, set())


def _names_in(index: SourceIndex, package: Path, seen: set[Path]) -> tuple[list[str], bool]:
    """The names in a module or a package, and whether it can have no others."""
    entries = _entries(package)
    names = [entry.partition(".")[0] for entry in entries if "." not in entry or entry.endswith((".py", *_BUILT))]
    seen.add(package)
    if (file := file_of(package)) is None:
        return names, any(package.rglob("*.py"))  # without source, it may be a git submodule
    if (module := index.module(file)) is None:
        return names, False
    names += [*module.names(), *_assigned(module)]
    is_closed = not _ADDS_NAMES.search(module.source.text)
    for source in index.star_sources(module) if is_closed else ():
        if not isinstance(source, Path):
            is_closed = False
        elif source not in seen:
            more, is_whole = _names_in(index, source, seen)
            names, is_closed = names + more, is_closed and is_whole
    return names, is_closed


def _assigned(module: Module) -> list[str]:
    """With those that a loop, an unpacking or a function binds."""
    nodes = ast.walk(parse_source(module.source.text))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith((".", "__")))
    except OSError:
        return []
