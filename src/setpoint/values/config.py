"""A config without a schema, read by attribute."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import yaml

from setpoint.diagnostics.hints import suggest
from setpoint.diagnostics.spans import Source, Span
from setpoint.formats.nodes import PLAIN, KeyPath, MappingNode, Node, ScalarNode, SequenceNode, TaggedNode, dotted
from setpoint.formats.untyped import is_spelling_of
from setpoint.values.bases import Holder, Tagged

_SCEPTER_KEYWORDS = ("cfg_file", "cfg_dict", "parser_ins")


class _MissingKey(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class Config(dict[Any, Any], Holder):
    """A dict whose keys also read as attributes, and whose nested dicts are `Config`s too.

    A key that is also the name of a dict method, such as `items`, is read as `cfg["items"]`.
    A pickle holds only the values, with the file name and line of each, and no other text of the file.
    """

    __module__ = "setpoint"  # the name that pickles hold
    __slots__ = ("_allowed", "_path", "_place", "_places")
    _allowed: tuple[str, ...]  # the `allow_targets` that it was loaded with
    _path: KeyPath
    _place: Span | None
    _places: dict[Any, tuple[Node, Node]]  # of each key and its value, while the value is the one loaded

    def __new__(cls, *args: Any, **kwargs: Any) -> Config:
        config = super().__new__(cls)
        config._allowed, config._path, config._place, config._places = (), (), None, {}
        return config

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        if kwargs and (keyword := next(filter(kwargs.__contains__, _SCEPTER_KEYWORDS), None)):
            raise TypeError(
                f"`setpoint.Config({keyword}=...)` loads nothing. "
                "For SCEPTER's constructor use `setpoint.scepter.Config`; if the key is meant, pass a dict"
            )
        self.update(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(self._missing(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Config.__slots__:
            object.__setattr__(self, name, value)
        elif hasattr(Config, name):
            raise AttributeError(f"`{name}` is a method of Config; write cfg[{name!r}] = ...")
        else:
            self[name] = value

    def __delattr__(self, name: str) -> None:
        if name not in self:
            raise AttributeError(self._missing(name))
        del self[name]

    def __missing__(self, key: Any) -> Any:
        raise _MissingKey(self._missing(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self._places.pop(key, None)
        super().__setitem__(key, self._adopted(value, (*self._path, str(key))))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(key for key in self if isinstance(key, str) and key.isidentifier())]

    def __copy__(self) -> Config:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Config:
        return self._with({key: deepcopy(value, memo) for key, value in self.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Checkpoints get shared, so nothing goes in but the values and where they were set."""
        known = ((key, *self._places[key]) for key in self if key in self._places)
        state = {
            "allowed": self._allowed,
            "path": self._path,
            "place": self._place and plain_place(self._place),
            "places": {key: (plain_place(at_key), plain_place(at, self[key])) for key, at_key, at in known},
        }
        return type(self), (dict(self),), state

    def __setstate__(self, state: Any) -> None:
        state = current_state(state)
        self._allowed, self._path = state["allowed"], state["path"]
        self._place = state["place"] and restored_place(state["place"])
        self._places = {key: (restored_place(a), restored_place(b)) for key, (a, b) in state["places"].items()}

    def __or__(self, other: Any) -> Config:
        return self.copy().__ior__(other)

    def __ior__(self, other: Any) -> Config:
        self.update(other)
        return self

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: Any, *default: Any) -> Any:
        return super().pop(key, *default) if default or key in self else self[key]

    def copy(self) -> Config:
        return self._with(self)

    def to_dict(self, *, lower_keys: bool = False) -> dict[Any, Any]:
        """A deep copy as plain dicts and lists. `lower_keys` suits upper-case files that feed `**kwargs`."""
        plain: dict[Any, Any] = _plain(self, lower_keys)
        return plain

    def _missing(self, key: Any) -> str:
        message = f"the config has no key `{dotted((*self._path, str(key)))}`"
        hint = None if str(key).startswith("__") else suggest(str(key), map(str, self), "keys there")
        return f"{message}; {hint}" if hint else message

    def _contents(self) -> Any:
        return dict(self)

    def _blank(self) -> Config:
        """An empty config of this class, to make a copy in."""
        return type(self)()

    def _nested(self, value: Any, path: KeyPath) -> Any:
        """What a dict becomes when it is stored here."""
        if type(value) is not dict:
            return value
        config = Config()
        config._path = path
        config.update(value)
        return config

    def _adopted(self, value: Any, path: KeyPath) -> Any:
        if type(value) in (list, tuple):
            items = [self._adopted(item, (*path, str(index))) for index, item in enumerate(value)]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
        return self._nested(value, path) if isinstance(value, dict) else value

    def _with(self, contents: Any) -> Config:
        config = self._blank()
        config._allowed, config._path, config._place = self._allowed, self._path, self._place
        config.update(contents)
        config._places = dict(self._places)
        return config


def _represent_tagged(dumper: Any, tagged: Tagged) -> Any:
    node = dumper.represent_data(tagged.value)
    tag = "tag:yaml.org,2002:" + tagged.tag[2:] if tagged.tag.startswith("!!") else tagged.tag
    return type(node)(tag, node.value)  # a new node, since an alias may share the first


def _teach_pyyaml(representer: Any) -> None:
    """Each dumper class that another library has extended has a table of its own."""
    if "yaml_multi_representers" in vars(representer):
        representer.add_multi_representer(Config, yaml.SafeDumper.represent_dict)
        representer.add_multi_representer(Tagged, _represent_tagged)
    for subclass in representer.__subclasses__():
        _teach_pyyaml(subclass)


_teach_pyyaml(yaml.representer.BaseRepresenter)


def placed(value: Any, node: Node | None, path: KeyPath, allowed: Iterable[str]) -> Any:
    """Decoded data as a tree of `Config`s that remember where each value was set."""
    if isinstance(value, Tagged):
        return value._with(placed(value.value, node.node if isinstance(node, TaggedNode) else node, path, allowed))
    if type(value) is list:
        nodes = node.items if isinstance(node, SequenceNode) else [node] * len(value)
        return [placed(item, nodes[index], (*path, str(index)), allowed) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    config = Config()
    config._allowed, config._path, config._place = tuple(allowed), path, _light(node) if node else None
    texts = list(node.entries) if isinstance(node, MappingNode) and len(node.entries) == len(value) else []
    for index, (key, item) in enumerate(value.items()):
        child = node.entries[texts[index]] if texts and isinstance(node, MappingNode) else node
        dict.__setitem__(config, key, placed(item, child, (*path, str(key)), allowed))
        if texts and child and isinstance(node, MappingNode):
            config._places[key] = (_light(node.keys.get(texts[index], child)), _light(child))
    return config


def _light(node: Node) -> Node:
    """A place that does not keep a whole tree alive."""
    if isinstance(node, SequenceNode):
        return SequenceNode([_light(item) for item in node.items], node.source, node.line, node.column)
    return node if isinstance(node, ScalarNode) else Node(node.source, node.line, node.column)


def _plain(value: Any, lower: bool) -> Any:
    if isinstance(value, Tagged):
        return value._with(_plain(value.value, lower))
    if type(value) in (list, tuple):
        return type(value)(_plain(item, lower) for item in value)
    if not isinstance(value, dict):
        return value
    keys: dict[Any, Any] = {}
    for key in value:
        if (other := keys.setdefault(key.lower() if lower and isinstance(key, str) else key, key)) is not key:
            raise ValueError(f"the keys `{other}` and `{key}` are the same in lower case")
    return {new: _plain(value[old], lower) for new, old in keys.items()}


# The source's name, the line and the column. Then how a number was spelt, or the places of a list's items, or None.
PlainPlace = tuple[str, int, int, Any]


def plain_place(at: Span, value: object = None) -> PlainPlace:
    written: Any = None
    if isinstance(at, ScalarNode) and is_spelling_of(value, at):
        written = at.text
    elif isinstance(at, SequenceNode) and type(value) is list and len(value) == len(at.items):
        written = [plain_place(*pair) for pair in zip(at.items, value, strict=True)]
    return at.source.name, at.line, at.column, written


def restored_place(plain: PlainPlace) -> Node:
    name, line, column, written = plain
    if isinstance(written, list):
        return SequenceNode([restored_place(item) for item in written], Source(name), line, column)
    return (
        Node(Source(name), line, column) if written is None else ScalarNode(written, PLAIN, Source(name), line, column)
    )


def current_state(state: Any) -> dict[str, Any]:
    if isinstance(state, dict):
        return state
    from setpoint.old_pickles import upgraded

    return upgraded(state[1])
