"""Short digests by which another process can tell that it has been given a value which no file can hold."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

from setpoint.schema.encoder import COLLECTIONS
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft
from setpoint.secrets.credentials import forms_in, is_credential, rank_of
from setpoint.values.bases import TargetBase

_MOST_WORDS = 20_000
_DEEPEST = 40
_MOST_BYTES = 2**24
_NO_CREDENTIAL = 16  # a longer digest could be taken for one


def digests_of(value: Any, source: str, secrets: frozenset[str] = frozenset()) -> list[str]:
    """Two values count as the same if they share one of these.

    One is of the whole content. The other is of the source's name and the value's outline, without the state of its
    objects, since a preset's generator or network is in another state at each launch. A digest lets a guess be
    tested, so none is of anything that holds a secret; the source's name alone then has to do.
    """
    content, outline = (_Walk(secrets, with_state=with_state).words(value) for with_state in (True, False))
    found = [source_digest(source) if outline is None else _digest([source, *outline])]
    return found if content is None else [*found, _digest(content)]


def digests_within(field: Any, source: str, secrets: frozenset[str] = frozenset()) -> list[str]:
    """For an instance that holds a secret, which one of its other fields then stands for."""
    return digests_of(("within", field), source, secrets)


def source_digest(source: str) -> str:
    return _digest([source])


def _digest(words: list[str]) -> str:
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:8]


class _Walk:
    """Describes a value in words that hold no address, and follow no order that differs between processes."""

    def __init__(self, secrets: frozenset[str], *, with_state: bool) -> None:
        self._secrets = secrets
        self._with_state = with_state

    def words(self, value: Any) -> list[str] | None:
        """None if it is too large, cannot be taken apart, or may hold a secret."""
        try:
            words = list(islice(self._parts(value, ()), _MOST_WORDS + 1))
        except Exception:  # the program's own classes take part
            return None
        return words if len(words) <= _MOST_WORDS else None

    def _parts(self, value: Any, around: tuple[int, ...]) -> Iterator[str]:
        if id(value) in around:
            return
        if len(around) > _DEEPEST:
            raise ValueError("too deep")
        around = (*around, id(value))
        yield type(value).__qualname__
        if isinstance(value, str | bytes | int | float | complex | None) and not isinstance(value, Enum):
            yield self._public(str(value))
        elif isinstance(value, set | frozenset):
            yield from sorted(" ".join(self._parts(item, around)) for item in value)
        else:
            for member in self._members(value):
                yield from self._parts(member, around)
            yield ")"

    def _public(self, text: str) -> str:
        if any(forms_in(text)):
            return ""
        if any(secret in text for secret in self._secrets):
            raise ValueError("a secret")
        return text

    def _members(self, value: Any) -> Iterator[Any]:
        if isinstance(value, Mapping):
            for key, item in value.items():
                is_secret = isinstance(key, str) and isinstance(item, str) and is_credential(rank_of(key), item)
                yield from (key, None if is_secret else item)
        elif isinstance(value, COLLECTIONS):
            yield from value
        elif isinstance(value, Draft):
            yield from (value.section.name, value.values)
        elif isinstance(value, TargetBase):
            yield from (value._callable, value._arguments)
        elif isinstance(value, type | ModuleType):
            yield value.__name__
        elif isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            closure = dict(zip(value.__code__.co_freevars, cells, strict=True))
            yield from (value.__code__, closure, value.__defaults__, value.__kwdefaults__)
        elif isinstance(value, CodeType):
            yield from (value.co_name, value.co_code.hex(), value.co_names, value.co_consts)
        elif is_section_class(type(value)) and hasattr(value, "__dict__"):
            yield {name: item for name, item in vars(value).items() if not name.startswith("_")}
        elif self._with_state or _is_plain_value(value):
            yield from _state_of(value)


def _is_plain_value(value: Any) -> bool:
    """Such as a path, a date or a `partial`, which is the same at each launch."""
    if isinstance(value, Enum) or type(value).__module__ in ("builtins", "functools"):
        return True
    return "__eq__" in {name for cls in type(value).__mro__[:-1] for name in vars(cls)}


def _state_of(value: Any) -> Iterator[Any]:
    if hasattr(value, "tolist"):  # an array
        if value.nbytes > _MOST_BYTES:
            raise ValueError("too large")
        yield from (str(value.dtype), hashlib.sha256(ascii(value.tolist()).encode()).hexdigest()[:_NO_CREDENTIAL])
        return
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        yield reduced
        return
    yield from reduced[:3]
    for items in filter(None, reduced[3:5]):  # those of a list or a dict
        yield from items
