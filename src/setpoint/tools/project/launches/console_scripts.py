"""The programs that a project installs by name."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

DECLARING = ("pyproject.toml", "setup.py", "setup.cfg")

_ENTRY = re.compile(r"""(?m)(?:^|["'])\s*+([\w.-]++)\s*+=\s*+([\w.]++:[\w.]++)""")


class ConsoleScript(NamedTuple):
    """`folder` is that of the file which declares it."""

    module: str
    function: str
    folder: str


def console_scripts_in(path: str, text: str) -> Iterator[tuple[str, ConsoleScript]]:
    if path.endswith(".toml"):
        entries = list(_of_pyproject(text))
    else:
        entries = _ENTRY.findall(text.partition("console_scripts")[2].partition("]")[0].partition("\n[")[0])
    for name, target in entries:
        module, colon, function = target.partition(":")
        if colon:
            yield name, ConsoleScript(module.strip(), function.strip(), os.path.dirname(path))


def _of_pyproject(text: str) -> Iterator[tuple[str, str]]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return
    for keys in (("project", "scripts"), ("tool", "poetry", "scripts")):
        table: Any = document
        for key in keys:
            table = table.get(key) if isinstance(table, dict) else None
        if isinstance(table, dict):
            yield from ((name, target) for name, target in table.items() if isinstance(target, str))
