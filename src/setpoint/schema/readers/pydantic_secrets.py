"""pydantic's `SecretStr`, `SecretBytes` and `Secret[T]`, in a schema of any kind."""

from __future__ import annotations

import copy
import typing
from typing import Any

import pydantic

from setpoint.schema.annotations import Scope
from setpoint.schema.codecs.basic import STR
from setpoint.schema.readers import Shapes
from setpoint.schema.shapes import UNTYPED, Items, Keyed, Leaf, Marked, Shape, Unreadable


def secret_shape(cls: type, arguments: tuple[Any, ...], scope: Scope, shapes: Shapes) -> Shape:
    """The shape of what the class holds, which builds the class around it."""
    inner = shapes.shape(_held_type(cls, arguments), scope)
    name = f"{cls.__name__}[{inner.name}]" if arguments else cls.__name__
    return _wrapping(cls, name, STR if inner is UNTYPED else inner)


def _held_type(cls: type, arguments: tuple[Any, ...]) -> Any:
    if issubclass(cls, pydantic.SecretStr):
        return str
    if issubclass(cls, pydantic.SecretBytes):
        return bytes
    bases = [base for parent in cls.__mro__ for base in vars(parent).get("__orig_bases__", ())]
    given = [typing.get_args(base) for base in bases if typing.get_origin(base) is pydantic.Secret]
    return (arguments or next(iter(given), (str,)))[0]


def _wrapping(cls: type, name: str, inner: Shape) -> Shape:
    if isinstance(inner, Marked) and not inner.bounds:
        return _wrapping(cls, name, inner.inner)
    if type(inner) is Leaf:
        return _wrapping_leaf(cls, name, inner)
    if isinstance(inner, Items | Keyed) and _holds_leaves(inner):
        container, build = copy.copy(inner), inner.build
        container.name, container.build = name, lambda items: cls(build(items))
        return container
    return Unreadable(name, cls=cls)


def _wrapping_leaf(cls: type, name: str, inner: Leaf) -> Leaf:
    leaf = Leaf(
        name,
        cls,
        lambda text: cls(inner.parse(text)),
        lambda secret: inner.format(secret.get_secret_value()),
        inner.expects,
    )
    if parse_data := inner.parse_data:
        leaf.parse_data = lambda data: cls(parse_data(data))
    return leaf


def _holds_leaves(shape: Items | Keyed) -> bool:
    """Nothing is constructed inside a secret, so a section there would stay a draft."""
    parts = [shape.value] if isinstance(shape, Keyed) else shape.fixed or [shape.item]
    return all(isinstance(option, Leaf) or option is UNTYPED for part in parts for option in part.alternatives())
