"""Builds the objects that schema-less nodes describe: `build`, and `Registry`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar, overload

from setpoint.api.program import names_in
from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.spans import Source, Span
from setpoint.engine.construct import Constructor
from setpoint.engine.options import LoadOptions
from setpoint.engine.parts import decode_part
from setpoint.engine.targets.spellings import DESCRIBING_KEYS
from setpoint.formats.nodes import ValueNode
from setpoint.schema.catalog import catalog_of
from setpoint.schema.encoder import stored_values
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.shapes import TARGET_KEYS, Targeted
from setpoint.schema.target import Target
from setpoint.values.bases import RegistryBase, Tagged
from setpoint.values.config import Config

C = TypeVar("C", bound=Callable[..., Any])


def build(node: Any, /, *args: Any, allow_targets: Collection[str] = (), **runtime: Any) -> Any:
    """Check a mapping with a `_target_` against its callable, and call it.

    Args:
        node: A dict, or a `Config`, whose errors then have their lines. A list or a mapping that holds such nodes
            gives a list or a dict with each of them built, and None gives None.
        *args: Positional arguments, in place of `_args_`.
        allow_targets: The packages that may be imported, besides those that a `Config` was loaded with.
        **runtime: Arguments that win over the node's. One that the callable lacks is a `ConfigError`. `_target_`,
            `_args_`, `_partial_`, `_recursive_` and `_convert_` act as in the node. A dict merges over a
            nested target.
    """
    if (node := _plain(node, runtime)) is None:
        return None
    if not args and runtime.keys() <= {"_convert_"} and (node in ([], {}) or _holds_targets(node)):
        return _built_within(node, allow_targets)
    if described := {key: runtime.pop(key) for key in list(runtime) if _describes(node, key, runtime[key])}:
        node = _merged(node, _plain(described))
    return _checked(node, Targeted(None), allow_targets)._build_exactly(args, runtime)


def _plain(node: Any, runtime: Mapping[str, Any] | None = None) -> Any:
    """OmegaConf's containers, and structured configs, as dicts and lists."""
    if "omegaconf" in sys.modules and sys.modules["omegaconf"].OmegaConf.is_config(node):
        from setpoint.dialects.hydra.dict_config import arguments_of

        return arguments_of(node, runtime or {})
    if is_section_class(type(node)) and hasattr(node, "_target_"):
        node = dict(stored_values(node, catalog_of(dict).section(type(node))))
    if type(node) is dict:
        return {key: _plain(item) for key, item in node.items()}
    return [_plain(item) for item in node] if type(node) is list else node


def _describes(node: Any, key: str, value: Any) -> bool:
    """Whether an argument of the call is a part of the node, and not a finished value."""
    if key in DESCRIBING_KEYS:
        return True
    below = node._arguments if isinstance(node, Target) else node
    return isinstance(below, Mapping) and _is_target(below.get(key)) and isinstance(_plain(value), Mapping)


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, Target):
        below = {"_target_": below._callable} | below._arguments
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    merged = below.copy() if isinstance(below, Config) else dict(below)
    for key, value in above.items():
        merged[key] = _merged(below.get(key), value) if isinstance(value, Mapping) else value
    return merged


def _is_target(node: Any) -> bool:
    return isinstance(node, Target) or (isinstance(node, Mapping) and any(key in node for key in TARGET_KEYS))


def _holds_targets(node: Any) -> bool:
    """A mapping that holds no target more likely lacks its own `_target_`."""
    if _is_target(node) or not isinstance(node, Mapping | list):
        return False
    items = node.values() if isinstance(node, Mapping) else node
    return any(_is_target(item) or _holds_targets(item) for item in items)


def _built_within(node: Any, allowed: Collection[str]) -> Any:
    if _is_target(node):
        return _checked(node, Targeted(None), allowed).build()
    if isinstance(node, Mapping):
        return {key: _built_within(item, allowed) for key, item in node.items()}
    return [_built_within(item, allowed) for item in node] if isinstance(node, list) else node


class Registry(RegistryBase):
    """Classes that a config picks by name. For a field, write `Annotated[Target[Model], registry]`.

    Args:
        name: What it holds, for messages.
        key: The key that names a member. A YAML tag, `!Name`, does so too.
        whole_node: Pass the whole node as one `Config`, instead of checked keyword arguments.
    """

    def __init__(self, name: str, *, key: str = "type", whole_node: bool = False) -> None:
        self._name = name
        self._key = key
        self._whole_node = whole_node
        self._members = {}

    @overload
    def register(self, member: C, /, *, name: str | None = None) -> C: ...
    @overload
    def register(self, member: str | None = None, /, *, name: str | None = None) -> Callable[[C], C]: ...
    def register(self, member: Any = None, /, *, name: str | None = None) -> Any:
        """Add a class or a function, under its own name unless another is given. It also serves as a decorator."""
        if not callable(member):
            return lambda decorated: self.register(decorated, name=member or name)
        name = name or member.__name__
        if name in self._members and Target(self._members[name])._head != Target(member)._head:  # not a reload
            raise ValueError(
                f"the {self._name} registry already has a `{name}`: {Target(self._members[name])._head[1]}"
            )
        self._members[name] = member
        return member

    def build(self, node: Any, /, *args: Any, **runtime: Any) -> Any:
        """Check a node against the member that it names, and call that, as `setpoint.build` does."""
        return _checked(node, Targeted(None, self), ())._build_exactly(args, runtime)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        if name not in self._members:
            raise KeyError(f"the {self._name} registry has no `{name}`; {suggest(name, self._members, 'names')}")
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __repr__(self) -> str:
        return f"Registry({self._name!r})"


def _checked(node: Any, shape: Targeted, allowed: Collection[str]) -> Target[Any]:
    if isinstance(node, Target):
        return node
    known = node.value if isinstance(node, Tagged) else node
    known = known if isinstance(known, Config) else Config()
    options = LoadOptions(catalog_of(dict), allow_targets=(*known._allowed, *names_in(allowed)))
    given = ValueNode(node, known._place or Span(Source("the given node")))
    decoded = decode_part(options, given, shape, known._path)
    constructor = Constructor(decoded)
    target: Target[Any] = constructor.make(decoded.draft)
    result = constructor.result()
    result.check()
    if target._whole:  # a member keeps the methods of the kind of Config that it was given
        target._whole = known._nested(target._whole, known._path)
    for warning in result.diagnostics():
        warnings.warn(str(warning), stacklevel=3)
    return target
