"""The roots that a README or a script names by `--config-name`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

SUFFIXES = (".md", ".rst", ".sh", ".bash", ".slurm", ".sbatch", "Makefile")

_VALUE = r"""[= ] *+["']?([\w./-]++)["'`]?(?!\S)"""
_NAME = re.compile(rf" (?:--config-name|-cn){_VALUE}")
_FOLDER = re.compile(rf" (?:--config-path|-cp)(?:{_VALUE}|\b)")
_FURTHER_FOLDER = re.compile(r" (?:--config-dir|-cd)\b")
_SCRIPT = re.compile(r"(?<![\w./-])([\w./-]+)\.py\b| -m +([\w.]++)")
_OVERRIDE = re.compile(r"""(?<![^\s"'\[])(\+{0,2}\w[\w./@-]*+)=["']?([^\s"'`]*+)""")

Overrides = tuple[tuple[str, str], ...]


class RootMention(NamedTuple):
    """One command.

    Attributes:
        script: The path that it gives for the program, which may start anywhere.
        folder: Its `--config-path`, if it has one.
        root: The name of the root.
        overrides: The key and the value of each. A key keeps its `+`.
    """

    script: str
    folder: str | None
    root: str
    overrides: Overrides


def mentions_in(text: str) -> Iterator[RootMention]:
    if "--config-name" not in text and " -cn" not in text:
        return
    for command in re.sub(r"\\+\r?\n#?", " ", text).replace("\t", " ").splitlines():
        name = _NAME.search(command)
        script = name and _SCRIPT.search(command, 0, name.start())
        if not (name and script) or _FURTHER_FOLDER.search(command):
            continue
        folder = _FOLDER.search(command)
        if folder is None or folder[1]:
            path = script[1] or script[2].replace(".", "/")
            yield RootMention(f"{path}.py", folder[1] if folder else None, name[1], overrides_in(command))


def overrides_in(text: str) -> Overrides:
    return tuple(_OVERRIDE.findall(text))
