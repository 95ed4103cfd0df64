"""One override: a change to a single key, from a flag or a variable."""

from __future__ import annotations

import re

from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.nodes import KeyPath, Node

SET, ADD, APPEND, REMOVE = "set", "add", "append", "remove"
REPLACE = "replace"  # set the whole value: a mapping does not merge with the one below it
SWITCH = "switch"  # set a bool by the flag alone: `--amp`, `--no-amp`
OFFER = "offer"  # set the key if the config has it, and otherwise do nothing

CONFIG_SUFFIXES = (".yaml", ".yml", ".json", ".toml")

_SEGMENT = r"""(?:\[?"([^"]*)"\]?|\[?'([^']*)'\]?|\[([^\]]+)\]|([^.\["'=\s\]]+))(?:\.(?!$)|(?=\[)|$)"""


class ConfigName(str):
    """A name that was expressly given as a config file's. Unless its suffix says otherwise, the file is YAML."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)  # a pickle names no private class


class FlagWithoutPlus(Source):
    """A flag that has no spelling with `+`, as those on an argparse parser."""

    __slots__ = ()


class Edit:
    __slots__ = ("action", "at", "path", "value")

    def __init__(self, action: str, path: KeyPath, value: Node | None, at: Span) -> None:
        self.action = action
        self.path = path
        self.value = value  # None only to remove
        self.at = at

    @property
    def position(self) -> tuple[Source, int, int, int]:
        """Where to put the keys and containers on its path. A flag spells them out, and a table's row does not."""
        if self.at.source.rank == FLAGS:
            return self.at.position
        return Span(self.at.source).position


def split_key(key: str) -> KeyPath | None:
    """Split `a.b`, `layers[1].width` or `weights."a.b"` into its parts. None if it is no key."""
    if key.replace(".", "").replace("-", "").replace("_", "").isalnum():
        parts = tuple(key.split("."))
        return parts if all(parts) else None
    found, index = [], 0
    while index < len(key):
        match = re.compile(_SEGMENT).match(key, index)
        if match is None:
            return None
        found.append(match[match.lastindex or 0])
        index = match.end()
    return tuple(found) or None


def has_config_suffix(word: str) -> bool:
    return word.lower().endswith(CONFIG_SUFFIXES)
