"""The keys that a template is asked to leave out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from setpoint.diagnostics.hints import fold, suggest
from setpoint.schema.sections import Section
from setpoint.schema.shapes import Either, Items, Shape


class Exclusions:
    """Follows the writer through the keys. A name counts at any depth, as in SCEPTER; a path has no list indices."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = [names] if isinstance(names, str) else list(names)
        self._path: list[str] = []
        self._seen: dict[str, None] = {}

    @contextmanager
    def inside(self, key: str | None) -> Iterator[bool]:
        """Gives whether the key is left out. An inline field has none."""
        if key is None:
            yield False
            return
        self._path.append(key)
        spellings = dict.fromkeys([key, ".".join(self._path)])
        self._seen |= spellings
        yield any(fold(name) in map(fold, spellings) for name in self._names)
        self._path.pop()

    def pruned(self, plain: Any, shape: Shape) -> Any:
        """For a list in a `para_dict`, whose items are shown as one value."""
        if isinstance(shape, Items) and isinstance(shape.item, Either) and isinstance(plain, list):
            return list(map(self.pruned, plain, shape.item.members))
        if not (isinstance(shape, Section) and isinstance(plain, dict)):
            return plain
        kept = {}
        for key, item in plain.items():
            with self.inside(key) as is_excluded:
                kept[key] = self.pruned(item, shape.shape_of(key))
            if is_excluded:
                del kept[key]
        return kept

    def check(self) -> None:
        """Raises ValueError for a name that no key had."""
        for name in self._names:
            if fold(name) not in map(fold, self._seen):
                hint = suggest(name, self._seen, "keys") or "it has none"
                raise ValueError(f"the template has no key `{name}` to leave out; {hint}")
