"""A merged tree as OmegaConf's `DictConfig`. Structured configs check their own types there, key by key."""

from __future__ import annotations

import base64
import copy
import enum
import pathlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from omegaconf import AnyNode, DictConfig, OmegaConf, open_dict, read_write
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException, ReadonlyConfigError

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.limits import recording
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.dialects.hydra.store import nodes_of
from setpoint.engine.merged import Merged
from setpoint.engine.navigation import Navigator
from setpoint.engine.parts import written_value
from setpoint.formats.nodes import (
    QUOTED,
    KeyPath,
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    TaggedNode,
    ValueNode,
    dotted,
)
from setpoint.formats.templates import MISSING, escaped
from setpoint.formats.untyped import read_untyped
from setpoint.schema.codecs.standard import is_path_tag
from setpoint.schema.shapes import UNTYPED
from setpoint.values.trees import spell

_FROM_TYPES = Span(Source("the default of a structured config"))


class Container:
    """Keeps `config` and a merged tree in step. The tree gains the defaults and the conversions of the types.

    Attributes:
        tried: The places of the values that were set in `config`, or refused by it.
        refused: The keys whose values it refused.
    """

    def __init__(self) -> None:
        self.config = OmegaConf.create()
        self.tried: set[tuple[object, ...]] = set()
        self.refused: set[KeyPath] = set()

    def compose(
        self, merged: Merged, layers: list[Node], typed: dict[Node, tuple[str, Any]], *, is_outdated: bool
    ) -> Merged:
        """Merge the layers again, with their types. With `is_outdated`, a saved config takes their values' place."""
        transfer = _Transfer(self, merged, Report() if is_outdated else merged.report.copy())
        with recording(transfer.report):
            transfer.merge_layers(layers, typed)
        if not is_outdated:
            return transfer.of_whole_tree(is_final=False)
        self.refused.clear()
        return self.follow(merged)

    def follow(self, merged: Merged) -> Merged:
        """The config gets the tree's keys, and no others."""
        return _Transfer(self, merged, merged.report.copy()).of_whole_tree(is_final=True)

    def with_typed_text_quoted(self, node: Node, path: KeyPath) -> Node:
        """The value of an override, with quotes around each text for which a structured config has a type."""
        if isinstance(node, MappingNode):
            entries = {key: self.with_typed_text_quoted(item, (*path, key)) for key, item in node.entries.items()}
            return MappingNode(entries, node.keys, *node.position)
        if isinstance(node, SequenceNode):
            return SequenceNode(
                [self.with_typed_text_quoted(item, (*path, "0")) for item in node.items], *node.position
            )
        if isinstance(node, ScalarNode) and isinstance(read_untyped(node), str):
            field = node_in(self.config, path)
            if field is not None and not isinstance(field, AnyNode) and not OmegaConf.is_config(field):
                return ScalarNode(node.text, QUOTED, *node.position)
        return node


def node_in(config: Any, path: KeyPath) -> Any:
    """OmegaConf's own node at a path, or None. No reference is followed."""
    for key in path:
        content = config._value() if OmegaConf.is_config(config) else None
        if not isinstance(content, dict | list | tuple):
            return None
        children = content.items() if isinstance(content, dict) else enumerate(content)
        config = next((child for name, child in children if spell(_plain_key(name)) == key), None)
    return config


def merge_into(config: DictConfig, merged: Merged, node: Node, path: KeyPath) -> None:
    """What the config refuses is left out."""
    _Transfer(Container(), merged, Report()).merge(config, node, path)


class _Transfer:
    """One pass between a tree and a container."""

    def __init__(self, container: Container, merged: Merged, report: Report) -> None:
        self.config, self._tried, self._refused = container.config, container.tried, container.refused
        self.report = report
        self._merged = merged
        self._navigator = Navigator(merged, report)

    def merge_layers(self, layers: list[Node], typed: dict[Node, tuple[str, Any]]) -> None:
        for layer in layers:
            if layer in typed:
                self._merge_typed(layer, *typed[layer])
            else:
                self.merge(self.config, layer, ())
        for package, _ in typed.values():  # the class of a field may have declared the list that its option had
            holder = OmegaConf.select(self.config, package, throw_on_resolution_failure=False)
            if _is_filled(holder) and OmegaConf.is_missing(holder, "defaults"):
                with read_write(holder), open_dict(holder):
                    del holder["defaults"]

    def of_whole_tree(self, *, is_final: bool) -> Merged:
        """Into the config, and back."""
        root = self._merged.root
        if not self.report.aborted:
            with recording(self.report):
                self.merge(self.config, root, (), is_final=is_final)
                data = _raw(self.config)
                root = self._updated(root, _with_text_paths(data) if self._navigator.catalog.is_lazy else data, ())
        return self._merged.replace(root=root, report=self.report)

    def _merge_typed(self, layer: Node, package: str, config: Any) -> None:
        config = copy.deepcopy(config)
        if isinstance(config, DictConfig) and _holds(config, "defaults"):
            with read_write(config), open_dict(config):
                del config["defaults"]
        for key in reversed(package.split(".") if package else []):
            config = OmegaConf.create({key: config})
        try:
            self.config.merge_with(config)
        except OmegaConfBaseException as error:
            self.report.error("invalid-value", f"this config cannot be merged: {_reason(error)}", layer)
        self._note_tried(layer, ())

    def _note_tried(self, node: Node, path: KeyPath) -> None:
        self._tried.add((path, *node.position))
        if isinstance(node, MappingNode):
            for key, child in node.entries.items():
                self._note_tried(child, (*path, key))

    def merge(self, config: DictConfig, node: Node, path: KeyPath, *, is_final: bool = False) -> None:
        """With `is_final`, the node has all the keys: others are removed, and new ones need no field."""
        node = self._navigator.try_open(node, UNTYPED)
        if not isinstance(node, MappingNode):
            return
        hidden = () if path else self._merged.options.rules.hidden_keys
        keys = {_key_of(node, text): text for text in node.entries if text not in hidden}
        for key in [key for key in config if is_final and _plain_key(key) not in keys]:
            with self._reporting(config, node, node, (*path, spell(key))), open_dict(config):
                del config[key]
        for key, text in keys.items():
            child, inner = self._navigator.try_open(node.entries[text], UNTYPED), (*path, text)
            if inner in self._refused and not _holds(config, key):
                continue
            with self._reporting(config, node.keys.get(text, child), child, inner):
                if is_final and not _holds(config, key):
                    with open_dict(config):
                        _assign(config, key, {} if isinstance(child, MappingNode) else self._data(child, inner))
                self._set(config, key, child, inner, is_final=is_final)

    def _set(self, config: DictConfig, key: Any, node: Node, path: KeyPath, *, is_final: bool) -> None:
        current = config._get_node(key) if _holds(config, key) else None
        if isinstance(node, MappingNode):
            if not _is_filled(current):
                _put(config, key, {})
            if isinstance(inner := config._get_node(key), DictConfig):
                self.merge(inner, node, path, is_final=is_final)
        elif current is None or (path, *node.position) not in self._tried:
            self._tried.add((path, *node.position))
            data = self._data(node, path)
            keeps = data == MISSING and node.source.rank < FLAGS
            if current is None or not (keeps or repr(_with_text_paths(data)) == repr(_with_text_paths(_raw(current)))):
                _put(config, key, data)

    def _data(self, node: Node, path: KeyPath) -> Any:
        if isinstance(node, SequenceNode):
            return [self._data(item, (*path, str(index))) for index, item in enumerate(node.items)]
        if isinstance(node, MappingNode):
            return {_key_of(node, key): self._data(item, (*path, key)) for key, item in node.entries.items()}
        if isinstance(node, TaggedNode) and (is_path_tag(node.tag) or node.tag == "!!python/tuple"):
            parts = self._data(node.node, path)
            return pathlib.Path(*map(str, parts)) if is_path_tag(node.tag) else parts
        if isinstance(node, TaggedNode) and node.tag == "!!binary":
            with suppress(ValueError):  # OmegaConf then refuses the tag
                return base64.b64decode(getattr(node.node, "text", ""))
        data = written_value(self._merged, node, path)
        return escaped(data) if isinstance(data, str) and "${" in data and not node.source.interpolates else data

    @contextmanager
    def _reporting(self, config: DictConfig, key: Node, node: Node, path: KeyPath) -> Iterator[None]:
        name = dotted(path)
        try:
            yield
        except (ConfigAttributeError, ConfigKeyError):
            self._refused.add(path)
            message = f"`{getattr(OmegaConf.get_type(config), '__name__', 'the config')}` has no field `{path[-1]}`"
            self.report.error("unknown-key", message, key, suggest(path[-1], map(str, config), "fields"))
        except ReadonlyConfigError:
            self._refused.add(path)
            self.report.error("invalid-value", f"`{name}` cannot be changed: its structured config is frozen", node)
        except OmegaConfBaseException as error:
            self._refused.add(path)
            reason = "" if self._merged.options.has_secrets else f": {_reason(error)}"
            self.report.error("invalid-value", f"OmegaConf refuses the value of `{name}`{reason}", node)

    def _updated(self, node: Node, data: Any, path: KeyPath) -> Node:
        opened = self._navigator.try_open(node, UNTYPED)
        if path in self._refused:
            return node
        if isinstance(opened, MappingNode) and isinstance(data, dict):
            texts = {_key_of(opened, text): text for text in opened.entries}
            changed = MappingNode({}, dict(opened.keys), *opened.position)
            for key, item in data.items():
                if (text := texts.get(key)) is None:
                    changed.entries[text := spell(key)] = nodes_of(item, _FROM_TYPES)
                    changed.keys[text] = ValueNode(key, _FROM_TYPES)
                else:
                    changed.entries[text] = self._updated(opened.entries[text], item, (*path, text))
            changed.entries |= {text: item for text, item in opened.entries.items() if text not in changed.entries}
            return changed
        if node.source.interpolates and repr(written_value(self._merged, node, path)) == repr(data):
            return node
        if node.source.interpolates or not isinstance(data, str):
            return nodes_of(data, node)
        return nodes_of(data, Span(Source(node.source.name, node.source.rank)))  # its text is escaped by now


def _put(config: DictConfig, key: Any, data: Any) -> None:
    """Only a merge gives a container the type that its field declares."""
    if isinstance(data, dict | list) and _holds(config, key):
        with suppress(TypeError):  # a list in the place of a mapping, or the reverse
            config.merge_with({key: data})
            return
    _assign(config, key, data)


def _assign(config: DictConfig, key: Any, data: Any) -> None:
    """OmegaConf 2.4 warns where an assignment converts a value, which is meant here."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        config[key] = data


def _holds(config: DictConfig, key: Any) -> bool:
    """Unlike `in`, this counts a `???`, and resolves nothing."""
    return config._get_node(key, validate_access=False) is not None


def _is_filled(node: Any) -> bool:
    return isinstance(node, DictConfig) and not (node._is_none() or node._is_missing() or node._is_interpolation())


def _raw(node: Any) -> Any:
    return OmegaConf.to_container(node, enum_to_str=True) if OmegaConf.is_config(node) else _plain_key(node._value())


def _with_text_paths(data: Any) -> Any:
    """For a saved config. The field's type makes it a path again."""
    if isinstance(data, dict):
        return {key: _with_text_paths(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_with_text_paths, data))
    return str(data) if isinstance(data, pathlib.PurePath) else data


def _plain_key(key: Any) -> Any:
    return key.name if isinstance(key, enum.Enum) else key


def _key_of(mapping: MappingNode, text: str) -> Any:
    name = mapping.keys.get(text)
    return read_untyped(name) if isinstance(name, ScalarNode) else getattr(name, "value", text)


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0]
