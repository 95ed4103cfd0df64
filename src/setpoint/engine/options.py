"""What stays the same through a load: the program's options, and the rules of its dialect."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Protocol, Self, dataclass_transform

from setpoint.diagnostics.report import Report
from setpoint.engine.run_place import RunPlace
from setpoint.formats.directives import NATIVE_DIRECTIVES, Directives
from setpoint.formats.files import Files
from setpoint.formats.nodes import KeyPath, Node, ScalarNode
from setpoint.schema.catalog import Catalog
from setpoint.schema.sections import Field
from setpoint.secrets.redactor import listed_secret

# For each level of subcommands: the one that was chosen, and all their names.
Commands = tuple[tuple[str, tuple[str, ...]], ...]
# What each default factory gave, by its field and its key. By an instance's id, the call that a factory made it with.
FactoryResults = dict[tuple[Field, KeyPath] | int, Any]

_GENERATION = 2000  # the answers in one generation of a `Cache`


@dataclass_transform(frozen_default=True)
class Frozen:
    """A record whose fields are its annotations. To define a dataclass or a named tuple takes ten times as long."""

    def __init__(self, *values: Any, **named: Any) -> None:
        self._fill(zip(type(self).__annotations__, values, strict=False), named)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a `{type(self).__name__}` does not change")

    def replace(self, **changes: Any) -> Self:
        other = object.__new__(type(self))
        other._fill(vars(self), changes)
        return other

    def _fill(self, fields: Any, named: Mapping[str, Any]) -> None:
        if unknown := named.keys() - type(self).__annotations__:
            raise TypeError(f"a `{type(self).__name__}` has no field `{min(unknown)}`")
        vars(self).update(fields, **named)


class Cache:
    """The work that many loads have in common, as in a sweep. They share their values, so none may change those.

    Attributes:
        layers: The last layers that were merged, and what they gave.
    """

    def __init__(self) -> None:
        self.layers: tuple[object, Any] = None, None
        # When the newer generation is full, the older goes. What is asked for moves to the newer.
        self._newer: dict[Hashable, tuple[object, Any]] = {}
        self._older: dict[Hashable, tuple[object, Any]] = {}

    def get(self, part: object, question: Hashable) -> Any:
        """The answer for this very node or value, or None."""
        key = id(part), question
        if key in self._newer:
            return self._newer[key][1]
        if key not in self._older:
            return None
        self._newer[key] = self._older[key]
        return self._newer[key][1]

    def put(self, part: object, question: Hashable, answer: object) -> None:
        if len(self._newer) >= _GENERATION:
            self._older, self._newer = self._newer, {}
        self._newer[id(part), question] = part, answer  # the part is held so that its id stays its own


class TreeSoFar(Protocol):
    """What a dialect's `reconcile` may know of the merge that asks it."""

    report: Report

    def node_at(self, path: KeyPath) -> Node | None: ...


# Is given the lower and the upper node of a key, and returns the two that are to merge in their place.
# With None for the lower one, the upper replaces it. With the lower one twice, the upper has no effect.
Reconcile = Callable[[Node, Node, KeyPath, TreeSoFar], tuple[Node | None, Node]]


class Rules(Frozen):
    """The part of a dialect that the stages read. Each default is the native rule.

    Attributes:
        name: What users call the dialect.
        directives: The keys with which a file names its bases, or replaces what they set.
        scalars: Reads a file's unquoted scalar that has no declared type.
        interpolates: Whether `${...}` and `???` in a file are more than text.
        computes_defaults: Whether `${...}` and `???` in the defaults of a schema are more than text.
        reconcile: Is asked before one value merges over another.
        resolvers: A `Resolver` for each `${name:...}`. They add to the standard ones, or take their place.
        hidden_keys: Top-level keys that references can see, but that are no part of the config.
        run_folder_key: The key that holds a run's own folder.
        refuses_others: Refuse a file that seems to be another dialect's.
    """

    name: str = "native"
    directives: Directives = NATIVE_DIRECTIVES
    scalars: Callable[[ScalarNode], object] | None = None
    interpolates: bool = True
    computes_defaults: bool = False
    reconcile: Reconcile | None = None
    resolvers: Mapping[str, Callable[..., Any]] = {}
    hidden_keys: tuple[str, ...] = ()
    run_folder_key: KeyPath | None = None
    refuses_others: bool = False

    @property
    def is_native(self) -> bool:
        """Only then does `key+` add to a list, and a path stand for a section's file."""
        return self.name == "native"


class LoadOptions(Frozen):
    """The keywords of `setpoint.load`, and what the callers of the engine add to them.

    Attributes:
        catalog: The shapes of the schema.
        rules: A loader takes them from its dialect.
        default: An object that lies over the schema's own defaults.
        presets: Objects that a word of the command line can name as a layer.
        env_prefix: Each variable that starts with it sets a key.
        resolvers: The program's own functions for `${name:...}`.
        tolerate: The codes that are only warnings.
        allow_targets: The packages that a config may name, beside the schema's own.
        device: The device whose tuned rows apply. Without it, the one that is detected.
        secrets: The keys that are secret without a mark. With a `!`, those that are not.
        commands: The subcommands that were chosen, each of which may have a section in a file.
        is_reserved: Tells the bare words that name files or are overrides, although the schema has positional
            fields. Without it, that is only the config which a sweep hands to its command.
        leaves_open: Leave `???`, unset variables and unknown resolvers as they are written, and count them.
        is_probe: It only asks how well the config fits. No default is filled in, and an unknown key gets no hint.
        run: The run that the config belongs to.
        environment: The variables for `env_prefix` and `Env` markers.
        files: Where text comes from. Without it, each load reads the disk afresh.
        factory_results: What each default factory gave. Without it, each load calls them afresh.
        cache: For many loads that differ only a little.
    """

    catalog: Catalog
    rules: Rules = Rules()
    default: object = None
    presets: Mapping[str, object] = {}
    env_prefix: str | None = None
    resolvers: Mapping[str, Callable[..., Any]] = {}
    tolerate: Collection[str] = ()
    allow_targets: tuple[str, ...] = ()
    device: str | None = None
    secrets: Collection[KeyPath] = ()
    commands: Commands = ()
    is_reserved: Callable[[str], bool] | None = None
    leaves_open: bool = False
    is_probe: bool = False
    run: RunPlace | None = None
    environment: Mapping[str, str] = os.environ
    files: Files | None = None
    factory_results: FactoryResults | None = None
    cache: Cache | None = None

    @property
    def has_secrets(self) -> bool:
        """Whether any is declared."""
        return self.catalog.traits.has_secret or bool(listed_secret(self.secrets))
