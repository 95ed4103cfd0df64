from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar, Generic, NotRequired, Required, TypedDict, TypeVar, Union

import attrs
import pytest
from reports import codes, report
from typing_extensions import ReadOnly

import setpoint

if TYPE_CHECKING:
    from absent_package import Tensor

T = TypeVar("T")
Nested = Union[int, list["Nested"]]


@dataclass(frozen=True, slots=True)
class Frozen:
    lr: float = 0.1
    _: KW_ONLY
    name: str = "a"


@dataclass
class Box(Generic[T]):
    item: T


@dataclass
class Inherited(Box[float]):
    inner: Annotated[Frozen, "documented"]
    boxed: Box[str] | None = None
    again: Inherited | None = None
    nested: Nested = 0


@dataclass
class Derived:
    registry: ClassVar[int] = 0
    scale: InitVar[int] = 1
    total: int = field(init=False)

    def __post_init__(self, scale):
        self.total = scale * 2


@attrs.frozen
class Attrs:
    _width: int = attrs.field(default=1, validator=attrs.validators.gt(0))
    tags: list[str] = attrs.Factory(list)
    double: int = attrs.Factory(lambda self: self._width * 2, takes_self=True)


class Typed(TypedDict):
    lr: float
    name: NotRequired[str]


@dataclass
class Opaque:
    lr: float = 0.1
    hook: Iterator[int] = abs
    mask: Tensor | None = None


def function(lr: float, /, steps=1, *, inner: Frozen = Frozen(name="b"), **rest: str):
    return lr, steps, inner, rest


def of_schema(config: Frozen):
    return config.lr


@pytest.mark.parametrize(
    ("schema", "words", "expected"),
    [
        (Frozen, "--LR=1 --name=007", Frozen(1.0, name="007")),
        (Box[str], "item=1", Box("1")),
        (Inherited, "item=1 boxed.item=2 nested=[1,[2]]", Inherited(1.0, Frozen(), Box("2"), nested=[1, [2]])),
        (Inherited, "item=1 again.item=2", Inherited(1.0, Frozen(), again=Inherited(2.0, Frozen()))),
        (Derived, "scale=4", Derived(4)),
        (Attrs, "width=3 tags+=1", Attrs(3, ["1"], 6)),
        (Typed, "lr=1", {"lr": 1.0}),
        (Opaque, "lr=1", Opaque(1.0)),
        (function, "lr=1 steps=010 inner.lr=2 more=3", (1.0, 10, Frozen(2.0, name="b"), {"more": "3"})),
        (of_schema, "lr=2", 2.0),
    ],
)
def test_kinds_of_schema(schema, words, expected):
    assert repr(setpoint.cli(schema, words.split())) == repr(expected)


@pytest.mark.parametrize(
    ("schema", "word", "code"),
    [(Derived, "registry=1", "unknown-key"), (Typed, "name=a", "missing-value"), (Attrs, "width=0", "invalid")],
)
def test_refusals(schema, word, code):
    assert codes(schema, overrides=[word]) == [code]


def test_fields_that_cannot_be_set(write):
    assert report(Opaque, overrides=["--hook=abs", "--mask=1"]) == (
        "error[unreadable-type]: `hook` cannot be set from text: its type is `Iterator[int]`\n"
        " --> flag --hook\n"
        "help: give the program a parser for it: `types={Iterator[int]: (parse, format)}`\n\n"
        "error[unreadable-type]: `mask` cannot be set from text: its type is `Tensor`\n"
        " --> flag --mask\n"
        "help: its name is not defined when the program runs"
    )
    assert report(Derived, write("a.yaml", "total: 1")) == (
        "error[unknown-key]: `Derived` has no field `total`\n --> a.yaml:1:1\n1 | total: 1\n  | ^^^^^\n"
        "help: `Derived` computes `total` itself (`init=False`)"
    )


def test_a_requirement_is_seen_through_other_qualifiers():
    class Keys(TypedDict):
        a: Annotated[NotRequired[int], "noted"]
        b: ReadOnly[Annotated[NotRequired[int], "noted"]]

    class Partial(TypedDict, total=False):
        a: Annotated[Required[int], "noted"]

    assert setpoint.load(Keys) == {}
    assert codes(Partial) == ["missing-value"]
