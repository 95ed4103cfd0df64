"""`_parent_` and `_root_`: the config as a program's own resolver may ask to see it."""

from __future__ import annotations

import inspect
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from setpoint.formats.nodes import KeyPath, MappingNode, dotted
from setpoint.formats.templates import Resolution
from setpoint.schema.sections import Section

if TYPE_CHECKING:
    from setpoint.engine.interpolation import Interpolator


def context_for(function: Callable[..., Any], interpolator: Interpolator, call: Resolution) -> dict[str, Any]:
    with suppress(TypeError, ValueError):  # written in C
        paths = {"_parent_": interpolator.current.path[:-1], "_root_": ()}
        wanted = inspect.signature(function).parameters
        return {name: _View(interpolator, call, path) for name, path in paths.items() if name in wanted}
    return {}


def plain(value: Any) -> Any:
    return {key: plain(item) for key, item in value.items()} if isinstance(value, _View) else value


class _View(abc.Mapping[str, Any]):
    """A section whose keys are also attributes. Each value is computed when it is read, as a reference is."""

    def __init__(self, interpolator: Interpolator, call: Resolution, path: KeyPath) -> None:
        self._interpolator, self._call, self._path = interpolator, call, path

    def __getitem__(self, key: str) -> Any:
        merger = self._interpolator.merger
        path, node, shape = merger.find((*self._path, str(key))) or ((), None, None)
        if node is None or shape is None:
            raise KeyError(key)
        if isinstance(merger.try_open(node, shape), MappingNode):
            return _View(self._interpolator, self._call, path)
        return self._interpolator.reference(dotted(path), self._call)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"`{dotted(self._path) or 'the config'}` has no `{name}`") from None

    def __iter__(self) -> Iterator[str]:
        merger = self._interpolator.merger
        _, node, shape = merger.find(self._path) or ((), None, None)
        if node is None or shape is None:
            return iter(())
        node = merger.try_open(node, shape)
        form = merger.form(shape, node)
        return iter(form.fields if isinstance(form, Section) else getattr(node, "entries", ()))

    def __len__(self) -> int:
        return sum(1 for _ in self)
