"""The list of names that `--only` takes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from setpoint.diagnostics.report import Fatal, refusal
from setpoint.formats.files import read_source
from setpoint.tools.examples.live_objects import look_up, unwrap
from setpoint.tools.examples.model import Omission


def read_names(path: str) -> list[str]:
    """The first word of each line, so that an API spec with signatures reads too. Raises ConfigError."""
    try:
        text = read_source(path).text
    except Fatal as fatal:
        raise refusal(fatal.finding.code, fatal.finding.message, fatal.finding.help) from None
    words = (re.match(r"""[\s"']*([^\s,;("'#]*)""", line) for line in text.splitlines())
    return [word[1] for word in words if word and word[1]]


class ListedNames:
    """An object is listed under any name that leads to it. Without a list, everything is."""

    def __init__(self, names: list[str] | None) -> None:
        self._names = None if names is None else {name: look_up(name.replace(":", ".")) for name in names}
        values = [value for value in (self._names or {}).values() if value is not None]
        self._ids = {id(layer) for value in values for layer in unwrap(value)}
        self._asked: set[str] = set()

    def has(self, name: str, value: object) -> bool:
        if self._names is None:
            return True
        self._asked.add(name)
        return name in self._names or any(id(layer) in self._ids for layer in unwrap(value))

    def unknown(self) -> Iterator[Omission]:
        for name, value in (self._names or {}).items():
            if value is None and name not in self._asked:
                yield Omission(name, 0, "`--only` lists a name that the targets do not have")
