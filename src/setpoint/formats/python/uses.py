"""Where a Python config uses its variables, and what those uses get when a variable is overridden."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import KeyPath
from setpoint.formats.python.values import Imported, PlacedDict, copied, key_text

ABSENT = object()  # the value of a key that its dict lacks

Site = tuple[str, int, int]  # the file, the line and the column of a use


class VariableOverride(NamedTuple):
    """Another value for a variable, or for a part of one. `path` starts with the variable's name."""

    path: KeyPath
    old: Any
    new: Any


class EarlierUses:
    """Finds the uses that got another value than the one which an override replaces. It changes none.

    Such a value is one that a later line, or a file over its base, has replaced.
    """

    def __init__(self, overrides: Iterable[VariableOverride]) -> None:
        self._old = {override.path: plain(override.old) for override in overrides}
        self.sites: dict[KeyPath, set[Site]] = {path: set() for path in self._old}
        self._lacking: list[tuple[KeyPath, Site, Any]] = []

    def __call__(self, name: str, value: Any, at: Span) -> Any:
        for path, old in self._old.items():
            if path[0] != name:
                continue
            seen = _part(value, path[1:])
            if seen is ABSENT:
                self._lacking.append((path, _site(at), value))
            elif plain(seen) != old:
                self.sites[path].add(_site(at))
        return value

    def filled_later(self, path: KeyPath) -> dict[Site, Any]:
        """The uses of a dict or a list that got this part only afterwards, each with what it has come to hold."""
        lacking = ((site, value) for lacked, site, value in self._lacking if lacked == path)
        return {site: value for site, value in lacking if _part(value, path[1:]) is not ABSENT}


class Foresight:
    """Gives some uses their variable as later lines leave it, and with the override's value."""

    def __init__(self, override: VariableOverride, filled: dict[Site, Any]) -> None:
        self._override = override
        self._filled = filled

    def __call__(self, name: str, value: Any, at: Span) -> Any:
        path, _, new = self._override
        if name != path[0] or _site(at) not in self._filled:
            return value
        return _with_part(copied(self._filled[_site(at)], at), path[1:], new, at)


class Substitution:
    """Gives each use the overrides' new values, but for the `skipped`. The variables themselves stay as they are."""

    def __init__(self, overrides: Iterable[VariableOverride], skipped: dict[KeyPath, set[Site]]) -> None:
        self._overrides = list(overrides)
        self._skipped = skipped

    def __call__(self, name: str, value: Any, at: Span) -> Any:
        for override in self._overrides:
            path = override.path
            if path[0] == name and _site(at) not in self._skipped[path] and _has_place(value, override):
                value = _with_part(value, path[1:], override.new, at)
        return value


def plain(value: Any) -> Any:
    """A value as a config has it, without what only Python tells apart."""
    if isinstance(value, dict):
        return {key_text(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Imported):
        return value.name
    if isinstance(value, bool | float):  # `True` is not 1, and NaN is itself
        return type(value), repr(value)
    return value


def _site(at: Span) -> Site:
    return at.source.name, at.line, at.column


def _own_key(container: Any, text: str) -> Any:
    if isinstance(container, dict):
        return next((key for key in container if key_text(key) == text), text)
    return int(text)


def _part(value: Any, keys: KeyPath) -> Any:
    for text in keys:
        if isinstance(value, dict):
            value = value.get(_own_key(value, text), ABSENT)
        elif isinstance(value, list | tuple) and text.isdecimal() and int(text) < len(value):
            value = value[int(text)]
        else:
            return ABSENT
    return value


def _has_place(value: Any, override: VariableOverride) -> bool:
    """Whether it has the overridden part, or the dict that the override adds a key to."""
    if override.old is ABSENT:
        return isinstance(_part(value, override.path[1:-1]), dict)
    return _part(value, override.path[1:]) is not ABSENT


def _with_part(value: Any, keys: KeyPath, new: Any, at: Span) -> Any:
    """Only the containers on the way are copied: other variables may hold them too."""
    if not keys:
        return _like(value, copied(new, at))
    key = _own_key(value, keys[0])
    part = _with_part(_part(value, keys[:1]), keys[1:], new, at)
    if not isinstance(value, dict):
        return _like(value, [*value[:key], part, *value[key + 1 :]])
    changed = PlacedDict(is_inherited=getattr(value, "is_inherited", False))
    changed.update(value)
    changed.places = dict(getattr(value, "places", {}))
    changed[key] = part
    if part is ABSENT:
        del changed[key]
    return changed


def _like(old: Any, new: Any) -> Any:
    """An override cannot spell a tuple, and a list does not add to one."""
    if isinstance(old, tuple) and isinstance(new, list):
        return tuple(new)
    return new
