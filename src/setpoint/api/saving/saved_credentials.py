"""What a saved config has in the place of a credential, and how it names the keys that hold none."""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from setpoint.diagnostics.credentials import rank_at
from setpoint.diagnostics.model import LEFT_OUT
from setpoint.engine.result import Result
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.formats.templates import escaped

_PUBLIC = "# Not secret: "


class SavedCredentials:
    """`defaults` is what a rerun has with no file."""

    def __init__(self, result: Result, defaults: Result) -> None:
        self._result = result
        self._defaults = defaults

    def is_default(self, path: KeyPath) -> bool:
        default = self._defaults.credentials.get(path)
        return default is not None and default[0] == self._result.credentials[path][0]

    def text(self, path: KeyPath) -> str:
        """Each credential becomes a reference that gives it again, or else a mark that a rerun refuses."""
        text, stretches = self._result.credentials[path]
        written, done = "", 0
        for start, end in stretches:
            reference = self._reference(text[start:end], path)
            if reference is None:
                written += self._literal(text[done:start]) + LEFT_OUT
            else:
                # Escaping the text before a reference together with its `${` doubles any backslash at its end.
                before = text[done:start] if self._result.is_raw else escaped(text[done:start] + "${")[:-3]
                written += f"{before}${{{reference}}}"
            done = end
        return written + self._literal(text[done:])

    def _literal(self, text: str) -> str:
        return text if self._result.is_raw else escaped(text)

    def _reference(self, credential: str, path: KeyPath) -> str | None:
        if not self._result.loader.dialect.interpolates:
            return None
        if name := self._result.finder.variables.get(credential):
            return f"oc.env:{name}"
        home = self._homes.get(credential, path)
        is_whole = self._result.credentials[path][0] == credential
        return None if home == path or (is_whole and rank_at(path) >= rank_at(home)) else dotted(home)

    @cached_property
    def _homes(self) -> dict[str, KeyPath]:
        """The key under which a rerun is given each credential, so that its copies follow."""
        whole = [(text, path) for path, (text, at) in self._result.credentials.items() if at == [(0, len(text))]]
        return dict(sorted((pair for pair in whole if pair[0] != LEFT_OUT), key=lambda pair: rank_at(pair[1])))


def public_header(keys: Collection[KeyPath]) -> str:
    """For `setpoint runs`, which reads the file without the program's options."""
    return _PUBLIC + json.dumps([dotted(key) for key in keys]) + "\n" if keys else ""


def public_keys(text: str) -> list[KeyPath]:
    for line in text.split("\n", 3)[:3]:
        if line.startswith(_PUBLIC):
            with suppress(ValueError, TypeError, AttributeError):
                return list(filter(None, map(split_key, json.loads(line.removeprefix(_PUBLIC)))))
    return []
