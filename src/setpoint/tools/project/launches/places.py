"""Finds the file that a command names. Few say where they are run from, so each likely folder is tried."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from setpoint.git.checkout import GitError, checkout_of
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.workspace import folders_above
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import OPEN, START

_PATTERN = re.compile(r"[*?~{\[]")
_AFTER_OPEN_FOLDER = re.compile(rf"[^{OPEN}]*{OPEN}/((?:[\w.-]+/)+[\w.-]+)")


class Lookup(NamedTuple):
    """All paths are absolute.

    Attributes:
        found: The files that may be meant, the likeliest first.
        tried: Where the file would be, if none is found and the command runs in this project.
        elsewhere: Then, the files whose paths end in the one that is written.
    """

    found: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()


class Places:
    def __init__(self, code: Code) -> None:
        self._code, self._workspace = code, code.workspace
        self.top = os.path.abspath(self._workspace.top)
        self._folders_of = cache(self._find_folders)

    def file(self, launch: LaunchCommand, path: str) -> Lookup:
        """A folder counts as a file too."""
        if tail := _AFTER_OPEN_FOLDER.fullmatch(path):  # as in `$ROOT/tools/train.py`
            return Lookup(tuple(filter(os.path.isfile, [os.path.join(self.top, tail[1])])))
        if OPEN in path or _PATTERN.search(path):
            return Lookup()
        if path.startswith(START):
            places = [
                path.replace(START, start) for start in self._starts(launch.script.source.name, launch.earlier_folder)
            ]
        elif os.path.isabs(path):
            places = [path]
        else:
            places = [os.path.join(folder, path) for folder in self.folders(launch)]
        tried = tuple(filter(self._is_inside, dict.fromkeys(map(os.path.normpath, places))))
        if found := tuple(filter(os.path.exists, [*tried, *self._from_clone(path)])):
            return Lookup(found)
        is_anywhere = bool(tried) and launch.folder == START
        return Lookup((), tried, self._ending_in(os.path.normpath(path)) if is_anywhere else ())

    def module(self, launch: LaunchCommand, name: str, home: str = "") -> Lookup:
        """The file that `-m` would run. For a console script, `home` is the folder that declares it."""
        if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*", name):
            return Lookup()
        folders = self.folders(launch)
        if not folders and OPEN not in launch.folder and not home:
            return Lookup()
        roots = dict.fromkeys(map(os.path.abspath, [*([] if home else folders), *self._code.roots]))
        stems = [os.path.join(root, *name.split(".")) for root in roots if self._is_inside(root)]
        inner = "__init__.py" if home else "__main__.py"
        found = [path for stem in stems for path in (f"{stem}.py", os.path.join(stem, inner)) if os.path.isfile(path)]
        if found or any(map(os.path.isdir, stems)):
            return Lookup(tuple(found[:1] if home else found))
        return Lookup((), tuple(f"{stem}.py" for stem in stems), self._ending_in(f"{name.replace('.', os.sep)}.py"))

    def folders(self, launch: LaunchCommand) -> tuple[str, ...]:
        """Where it may run, the likeliest first. There are none if that is not known, or is outside the project."""
        return self._folders_of(launch.script.source.name, launch.earlier_folder, launch.folder)

    def _find_folders(self, script: str, earlier: str, folder: str) -> tuple[str, ...]:
        if OPEN in folder:
            return ()
        places = [folder.replace(START, start) for start in self._starts(script, earlier)]
        places = [
            os.path.normpath(place) for place in (*(places if START in folder else [folder]), *self._from_clone(folder))
        ]
        return tuple(place for place in dict.fromkeys(places) if self._is_inside(place) and os.path.isdir(place))

    def _starts(self, script: str, earlier: str) -> list[str]:
        """Where the blocks before have led, the script's own folder, and those above it."""
        above = [
            folder for folder in folders_above(os.path.dirname(os.path.abspath(script))) if self._is_inside(folder)
        ]
        if earlier == START:
            return above
        led_to = self._folders_of(script, START, earlier)
        return [*led_to, *above] if led_to else []

    def _from_clone(self, path: str) -> Iterator[str]:
        """As for `cd project/tools` after `git clone`, or for `/workspace/project/train.py`."""
        parts = path.split("/")
        for index, part in enumerate(parts):
            if _folded(part) in self._own_names and not {"site-packages", "dist-packages"} & {*parts}:
                yield os.path.normpath(os.path.join(self.top, *parts[index + 1 :]))
                return

    @cached_property
    def _own_names(self) -> set[str]:
        """That of its folder, and those of its remotes."""
        names = [self.top]
        if checkout := checkout_of(self.top):
            with suppress(GitError):
                names += os.fsdecode(checkout.ask("config", "--get-regexp", r"^remote\..*\.url$")).splitlines()
        return {_folded(os.path.basename(name.rstrip("/")).removesuffix(".git")) for name in names} - {""}

    def _is_inside(self, path: str) -> bool:
        return os.path.join(path, "").startswith(os.path.join(self.top, ""))

    def _ending_in(self, tail: str) -> tuple[str, ...]:
        tail = re.sub(r"^(?:\.\./)+", "", tail)
        return tuple(path for path in self.named(os.path.basename(tail)) if path.endswith(os.sep + tail))

    def named(self, name: str) -> list[str]:
        """The project's files of this name."""
        return [os.path.abspath(path) for path in self._by_name.get(name, [])]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._workspace.files:
            paths.setdefault(os.path.basename(path), []).append(path)
        return paths


def _folded(name: str) -> str:
    return name.lower().replace("_", "-")
