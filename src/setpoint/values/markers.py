"""Markers that go in `Annotated[...]`, and `removed`, which marks a class."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from setpoint.diagnostics.model import Record
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath

Owner = TypeVar("Owner", bound=Callable[..., object])


class Secret:
    """Marks a value that no report, help text or printed config may show: `Annotated[str, Secret]`."""


class Fixed:
    """Marks a field or a section that a resumed run may not change: `Annotated[int, Fixed]`."""


class Inline:
    """Marks the one field that takes all the keys which its siblings do not: `Annotated[Target[T], Inline]`."""


class Positional:
    """Marks a field that a bare word sets: `Annotated[Path, Positional]`. Config files then come by `--config`."""


class Alias(Record):
    """Gives a field further flags: `Annotated[int, Alias("-b", "--bs")]`.

    Args:
        *flags: Each with its one or two dashes. A field of a section has them without the section's name.
    """

    __slots__ = ("flags",)

    def __init__(self, *flags: str) -> None:
        if not flags or not all(map(is_flag, flags)):
            raise TypeError(f'Alias takes flags with their dashes, as in `Alias("-b", "--bs")`, not {flags!r}')
        self.flags = flags


def is_flag(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"--?[^\s=+-][^\s=+]*", text) is not None


class Env(Record):
    """Names a variable that sets the field, above files and below flags: `Annotated[int, Env("LOCAL_RANK")]`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class TunedBase:
    """What the schema knows of `Tuned`, which brings the readers of tables with it."""


class Renamed(Record):
    """Accepts a field's old key, with a warning: `Annotated[float, Renamed("learning_rate")]`.

    Args:
        old: The old key, dotted for a nested one, seen from the field's section or from one that encloses it.
    """

    __slots__ = ("old",)

    def __init__(self, old: str) -> None:
        old_path(old)
        self.old = old


def removed(**reasons: str) -> Callable[[Owner], Owner]:
    """Declare the keys that a class no longer has. Each is ignored, with a warning that gives its reason."""
    for key, reason in reasons.items():
        old_path(key)
        if not isinstance(reason, str):
            raise TypeError(f'removed takes a reason for each key, as in `removed({key}="why")`, not {reason!r}')

    def declare(owner: Owner) -> Owner:
        owner.__setpoint_removed__ = vars(owner).get("__setpoint_removed__", {}) | reasons  # type: ignore[attr-defined]
        return owner

    return declare


def old_path(key: object) -> KeyPath:
    path = split_key(key) if isinstance(key, str) else None
    if path is None:
        raise TypeError(f'an old key is written like "name" or "section.name", not {key!r}')
    return path
