"""The report of an entry whose file the tree lacks."""

from __future__ import annotations

from setpoint.diagnostics.hints import closest, suggest
from setpoint.dialects.hydra.defaults_list import DefaultsEntry, is_in_file
from setpoint.dialects.hydra.repository import Repository

_CONFIG_STORE = (
    "a config in Hydra's ConfigStore is known only once the code that stores it is imported; "
    "without that, pass its class as the schema, and tolerate `missing-option`"
)


def report_missing(entry: DefaultsEntry, repository: Repository, *, by_optional_override: bool) -> None:
    name, remedy = entry.choice, _remedy(entry, repository)
    message = f"the group `{entry.folder}` has no option `{name}`" if entry.folder else f"the tree has no `{name}`"
    if by_optional_override:
        message += ", and `optional` has no effect on an `override`"
    notes = [] if "did you mean" in remedy or not is_in_file(entry.picked_at) else [_CONFIG_STORE]
    repository.report.skip("missing-option", message, entry.picked_at, remedy or None, notes)


def _remedy(entry: DefaultsEntry, repository: Repository) -> str:
    if repository.find(f"{entry.name}.yml"):
        return f"Hydra reads only `.yaml` files; rename `{entry.choice}.yml`"
    if not repository.is_group(entry.folder) and (group := closest(entry.folder, repository.subgroups(""))):
        return f"did you mean the group `{group}`?"
    start = len(entry.folder) + bool(entry.folder)
    groups = [group for group in repository.subgroups(entry.folder) if not f"{group}/".startswith("hydra/")]
    nested = [f"{group[start:]}/{option}" for group in groups for option in repository.options(group)]
    return suggest(str(entry.choice), repository.options(entry.folder) + nested, "options") or ""
