"""Configs that are no files: Hydra's own logging options, and what a program has put in its ConfigStore."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import DEFAULTS, FILES, Source, Span
from setpoint.dialects.hydra.location import search_folders
from setpoint.formats.nodes import PLAIN, QUOTED, MappingNode, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.schema.encoder import Unfilled
from setpoint.schema.sections import Section
from setpoint.schema.shapes import UNTYPED
from setpoint.values.trees import spell

OWN = Source("Hydra's defaults", DEFAULTS)
LOGGING_GROUPS = ("hydra/hydra_logging", "hydra/job_logging")
UNREAD = Section("", extra=UNTYPED)  # the form of a stored config of which only the name is known
PLAIN_DICT = Section("dict", extra=UNTYPED)  # the form of one that has no class at its top

_COMPUTED = Unfilled("<computed>")


class Stored:
    """One such config, as data or as a node. `typed` is OmegaConf's object, which knows a structured config's types."""

    def __init__(self, data: Any, source: Source, package: str | None = None, typed: Any = None) -> None:
        self.root = data if isinstance(data, Node) else nodes_of(data, Span(source))
        self.package = package
        self.typed = typed


def unknown_value(at: Span) -> Node:
    """A stored value that only the running program knows."""
    return ValueNode(_COMPUTED, at)


def is_unknown(node: Node | None) -> bool:
    return isinstance(node, ValueNode) and node.value is _COMPUTED


def nodes_of(data: Any, at: Span) -> Node:
    """Plain data in which text may hold references."""
    if isinstance(data, dict):
        entries = {spell(key): nodes_of(item, at) for key, item in data.items()}
        return MappingNode(entries, {spell(key): ValueNode(key, at) for key in data}, *at.position)
    if isinstance(data, list | tuple):
        return SequenceNode([nodes_of(item, at) for item in data], *at.position)
    if data is None or type(data) in (int, bool):  # as text, these can also name an option
        return ScalarNode(spell(data), PLAIN, *at.position)
    return ScalarNode(data, QUOTED, *at.position) if isinstance(data, str) else ValueNode(data, at)


def own_option(name: str) -> Stored | None:
    group, _, option = name.rpartition("/")
    if group not in LOGGING_GROUPS:
        return None
    job = group == "hydra/job_logging"
    form = "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s" if job else "[%(asctime)s][HYDRA] %(message)s"
    console = {"console": {"class": "logging.StreamHandler", "formatter": "simple", "stream": "ext://sys.stdout"}}
    path = "${hydra.runtime.output_dir}/${hydra.job.name}.log"
    file = {"file": {"class": "logging.FileHandler", "formatter": "simple", "filename": path}}
    options = {
        "default": _logging(form, console | file if job else console),
        "stdout": _logging("%(message)s", console),
        "disabled": {"version": 1, "root": {"level": "ERROR"}, "disable_existing_loggers": True},
        "none": {"version": 1, "root": None, "disable_existing_loggers": False},
    }
    return Stored(options[option], Source(OWN.name)) if option in options else None


def _logging(form: str, handlers: dict[str, Any]) -> dict[str, Any]:
    return {
        "version": 1,
        "formatters": {"simple": {"format": form}},
        "handlers": handlers,
        "root": {"level": "INFO", "handlers": list(handlers)},
        "disable_existing_loggers": False,
    }


class Store:
    """It is empty unless the program has imported Hydra. `folders` are those that Hydra's plug-ins add."""

    def __init__(self) -> None:
        self._top: dict[str, Any] = {}
        self.folders: list[str] = []
        if "hydra.core.config_store" in sys.modules:
            from hydra._internal.utils import create_config_search_path
            from hydra.core.config_store import ConfigStore

            entries = [e for e in create_config_search_path(None).get_path() if e.provider not in ("hydra", "schema")]
            self.folders = [folder for entry in entries for folder in search_folders(entry.path)]
            self._top = ConfigStore.instance().repo

    def _at(self, path: str) -> Any:
        found: Any = self._top
        for part in filter(None, path.split("/")):
            found = found.get(part) if isinstance(found, dict) else None
        return found

    def has(self, name: str) -> bool:
        return self._at(f"{name}.yaml") is not None

    def is_schema(self, name: str) -> bool:
        """Whether the file of this name merges over a stored config."""
        return self.has(name)

    def is_group(self, name: str) -> bool:
        return isinstance(self._at(name), dict)

    def options(self, group: str) -> list[str]:
        names = self._at(group) if self.is_group(group) else ()
        return [name[:-5] for name in names if name.endswith(".yaml") and not name.startswith("_dummy_")]

    def subgroups(self, group: str) -> list[str]:
        names = self._at(group) if self.is_group(group) else ()
        inner = [path for name in names if self.is_group(path := f"{group}/{name}".removeprefix("/"))]
        return [found for path in inner if path != "hydra" for found in (path, *self.subgroups(path))]

    def read(self, name: str, via: str, *, as_schema: bool = False) -> Stored:
        from omegaconf import OmegaConf

        entry = self._at(f"{name}.yaml")
        source = Source(f"ConfigStore {name}", FILES, via=via)
        return Stored(OmegaConf.to_container(entry.node, enum_to_str=True), source, entry.package, entry.node)


class StoredName(NamedTuple):
    """What the source says of one name.

    Attributes:
        package: Where its settings go, if not to its group's.
        read: Gives its node, or None if the source does not show that.
        is_own: The tree's program is known to store it, so it is the schema of a file that has its name.
    """

    package: str | None = None
    read: Callable[[], MappingNode | None] = lambda: None
    is_own: bool = False


class SourceStore(Store):
    """What a program stores, as far as its source shows it.

    Args:
        names: By group and name. None stands for any group or any name.
        folders: Those that the program adds to the search path.
        defaults_of: Gives the node of a class that a field declares.
    """

    def __init__(
        self,
        names: dict[tuple[str | None, str | None], StoredName],
        folders: list[str],
        defaults_of: Callable[[Section], Node],
    ) -> None:
        self._names = names
        self.folders = folders
        self.defaults_of = defaults_of

    def _entry(self, path: str) -> tuple[str | None, str | None] | None:
        group, _, name = path.rpartition("/")
        candidates = ((group, name), (group, None), (None, name), (None, None))
        return next((entry for entry in candidates if entry in self._names), None)

    def has(self, name: str) -> bool:
        return self._entry(name) is not None

    def is_schema(self, name: str) -> bool:
        return self._entry(name) not in (None, (None, None))

    def is_group(self, name: str) -> bool:
        return any(group and f"{group}/".startswith(f"{name}/") for group, _ in self._names)

    def options(self, group: str) -> list[str]:
        return [name for owner, name in self._names if owner == group and name]

    def subgroups(self, group: str) -> list[str]:
        return [owner for owner, _ in self._names if owner and owner.startswith(f"{group}/".lstrip("/"))]

    def read(self, name: str, via: str, *, as_schema: bool = False) -> Stored:
        stored = self._names[self._entry(name) or (None, None)]
        source = Source(f"ConfigStore {name}", FILES, via=via)
        node = stored.read() if stored.is_own or not as_schema else None
        defaults = node.entries.get("defaults") if node else None
        if node is None or (defaults is not None and not _is_written_out(defaults)):
            return Stored(MappingNode({}, {}, source, form=UNREAD), source, stored.package)
        marked = MappingNode(node.entries, node.keys, *node.position, form=node.form or PLAIN_DICT)
        return Stored(marked, source, stored.package)


def _is_written_out(defaults: Node) -> bool:
    if not isinstance(defaults, SequenceNode):
        return False
    choices = [value for item in defaults.items if isinstance(item, MappingNode) for value in item.entries.values()]
    return not any(map(is_unknown, [*defaults.items, *choices]))
