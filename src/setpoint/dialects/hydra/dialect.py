"""Hydra as a dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from setpoint.argv.binder import Binder
from setpoint.argv.request import Request
from setpoint.dialects.hydra import grammar, groups
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.references import reconcile
from setpoint.dialects.hydra.resolvers import resolvers
from setpoint.dialects.hydra.store import Store
from setpoint.dialects.hydra.tree_merge import TreeSelection, merge_tree
from setpoint.engine.dialect import Dialect, Job
from setpoint.engine.merged import Merged
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath


class Hydra(Dialect):
    """`store` takes the place of Hydra's ConfigStore."""

    reads_quotes = True

    def __init__(self, location: Location, store: Store | None = None) -> None:
        rules = Rules(
            "hydra",
            computes_defaults=True,
            reconcile=reconcile,
            resolvers=resolvers(),
            hidden_keys=("hydra",),
            run_folder_key=("hydra", "run", "dir"),
        )
        super().__init__(rules)
        self._location = location
        self._store = store

    def bind(self, binder: Binder) -> None:
        grammar.bind(binder)

    def merge(self, start: Merged) -> Merged:
        return merge_tree(self._location, self._store, start)

    def job(self, result: Result, data: Callable[[], Any], *, in_own_folder: bool) -> Job:
        from setpoint.dialects.hydra.job import HydraJob

        return HydraJob(result, data, in_own_folder)

    def help_topics(self, options: LoadOptions, request: Request) -> dict[str, str]:
        return groups.help_topics(self._location, options, request)

    def descriptions(self, merged: Merged) -> dict[KeyPath, str]:
        from setpoint.dialects.hydra.comments import descriptions

        selection = merged.selection
        return descriptions(selection.composed) if isinstance(selection, TreeSelection) else {}

    def variations(self, options: LoadOptions, request: Request) -> Iterator[list[str]]:
        return groups.variations(self._location, options, request)
