"""Lets `from_namespace` see what `parse_args` saw, though files, the folder or the clock have changed since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from setpoint.engine.loader import Loader
from setpoint.formats.files import Files
from setpoint.formats.nodes import KeyPath, Node
from setpoint.schema.sections import Field


class Replay:
    """The files, the results of default factories and the answers of the program's resolvers."""

    def __init__(self, factory_results: Mapping[tuple[Field, KeyPath], Node] | None = None) -> None:
        self.factory_results = dict(factory_results or {})
        self._files = Files()
        self._answers: dict[tuple[object, str, int], Any] = {}

    def loader(self, loader: Loader) -> Loader:
        """A loader for one load."""
        resolvers = self._resolvers(loader.resolvers)
        return loader.replace(files=self._files, factory_results=self.factory_results, resolvers=resolvers)

    def _resolvers(self, functions: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
        """The nth call with given arguments has the answer that it had in the first load."""
        calls: Counter[tuple[object, str]] = Counter()

        def remembering(function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                asked = id(function), repr(arguments)
                calls[asked] += 1
                if (key := (*asked, calls[asked])) not in self._answers:
                    self._answers[key] = function(*arguments)
                return self._answers[key]

            return call

        return {name: remembering(function) for name, function in functions.items()}
