"""Element types under their C++, numpy and torch names, and the conditions that a row can put on one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from setpoint.diagnostics.hints import closest, shortened, suggest
from setpoint.tuned.model import Required, Selector


@dataclass(frozen=True)
class DataType:
    """Two spellings of one C++ type on 64-bit Linux are equal. `size` is in bytes."""

    name: str
    size: int
    floating: bool = False

    def __str__(self) -> str:
        return self.name


# The first spelling is the type's own name. Where C++ and numpy disagree (`float`, `int`), C++ wins.
_SCALARS = [
    (1, False, "bool, bool_"),
    (1, False, "char"),
    (1, False, "int8_t, int8, signed char"),
    (1, False, "uint8_t, uint8, unsigned char, uchar, ubyte"),
    (2, False, "short, int16_t, int16, short int, signed short"),
    (2, False, "unsigned short, uint16_t, uint16, unsigned short int, ushort"),
    (4, False, "int, int32_t, int32, signed, signed int, intc"),
    (4, False, "unsigned int, uint32_t, uint32, unsigned, uintc"),
    (8, False, "int64_t, int64, long, long int, signed long, ptrdiff_t"),
    (8, False, "uint64_t, uint64, unsigned long, unsigned long int, ulong, size_t"),
    (8, False, "long long, long long int, signed long long, longlong"),
    (8, False, "unsigned long long, unsigned long long int, ulonglong"),
    (16, False, "int128_t, int128, __int128, __int128_t"),
    (16, False, "uint128_t, uint128, unsigned __int128, __uint128_t"),
    (1, True, "float8_e4m3fn"),
    (1, True, "float8_e4m3fnuz"),
    (1, True, "float8_e5m2"),
    (1, True, "float8_e5m2fnuz"),
    (2, True, "half, __half, float16, fp16"),
    (2, True, "bfloat16, hip_bfloat16, bf16"),
    (4, True, "float, float32, fp32, single"),
    (8, True, "double, float64, fp64"),
]
# To C++, a complex number is a struct and no floating-point type.
_STRUCTS = [(1, False, "empty_type"), (8, False, "complex64, cfloat"), (16, False, "complex128, cdouble")]


def _spellings(rows: list[tuple[int, bool, str]]) -> dict[str, DataType]:
    return {
        spelling: DataType(names.partition(",")[0], size, floating)
        for size, floating, names in rows
        for spelling in names.split(", ")
    }


_SCALAR = _spellings(_SCALARS)
_NAMED = _SCALAR | _spellings(_STRUCTS)
_NAMESPACE = re.compile(r"(?<![\w:])(?:::)?(?:(?:std|rocprim|common)::|(?:torch|numpy|np|jax\.numpy|jnp|ml_dtypes)\.)?")
_REMEDY = (
    "name a type as C++, numpy or torch does (`unsigned int`, `float16`), or write `struct16` for a 16-byte struct"
)


def datatype(name_or_dtype: Any) -> DataType:
    """The type with this name. A dtype object is read by its text, so neither numpy nor torch is imported.

    Raises:
        ValueError: With a remedy, if the name is unknown.
    """
    if isinstance(name_or_dtype, DataType):
        return name_or_dtype
    if isinstance(name_or_dtype, type):
        if name_or_dtype.__module__ == "builtins" and name_or_dtype is not bool:
            raise ValueError(f"Python's own types have no fixed size; {_REMEDY}")
        name_or_dtype = name_or_dtype.__name__
    name = _NAMESPACE.sub("", " ".join(str(name_or_dtype)[:200].split()))
    if found := _NAMED.get(name) or _composite(name):
        return found
    match = closest(name, _NAMED)
    raise ValueError(f"did you mean `{match}`?" if match else _REMEDY)


def _composite(name: str) -> DataType | None:
    if re.fullmatch(r"struct[1-9][0-9]{0,8}", name):
        return DataType(name, int(name.removeprefix("struct")))
    # HIP's vectors. `int4` and `uint4` are among them, whatever quantizers mean by those names.
    if vector := re.fullmatch(r"(u?)(char|short|int|long|longlong|float|double)([24])", name):
        unsigned, element = vector[1], _SCALAR[vector[2]]
        return None if unsigned and element.floating else DataType(name, element.size * int(vector[3]))
    if pair := re.fullmatch(r"custom_type ?< ?([\w ]+?) ?, ?([\w ]+?) ?>", name):
        first, second = _SCALAR.get(pair[1]), _SCALAR.get(pair[2])
        if first and second:  # the smaller member is padded to the alignment of the larger
            return DataType(f"custom_type<{first},{second}>", 2 * max(first.size, second.size))
    return None


def type_selector(default: Any = Required) -> Selector:
    return Selector("type", datatype, default)


@dataclass(frozen=True)
class OneOf:
    """Holds for exactly these types."""

    types: tuple[DataType, ...]

    def holds(self, value: DataType) -> bool:
        return value in self.types

    def data(self) -> str | list[str]:
        names = [one.name for one in self.types]
        return names[0] if len(names) == 1 else names


@dataclass(frozen=True)
class TypeTraits:
    """Holds for a class of types. Both bounds on the size are inclusive, and None allows any value."""

    floating: bool | None = None
    min_size: int | None = None
    max_size: int | None = None
    excepted: tuple[DataType, ...] = ()

    def holds(self, value: DataType) -> bool:
        return (
            self.floating in (None, value.floating)
            and (self.min_size is None or value.size >= self.min_size)
            and (self.max_size is None or value.size <= self.max_size)
            and value not in self.excepted
        )

    def data(self) -> dict[str, Any]:
        excepted = OneOf(self.excepted).data() if self.excepted else None
        every = {"floating": self.floating, "min_size": self.min_size, "max_size": self.max_size, "except": excepted}
        return {key: value for key, value in every.items() if value is not None}


def type_condition(data: Any) -> OneOf | TypeTraits:
    """The inverse of `.data()`: from a name, a list of names, or a mapping of traits.

    Raises:
        ValueError: With a remedy.
    """
    if not isinstance(data, Mapping):
        return OneOf(_types(data))
    traits = ("floating", "min_size", "max_size", "except")
    for key, value in data.items():
        if key not in traits:
            raise ValueError(f"`{shortened(str(key))}` is no trait of a type; {suggest(str(key), traits, 'traits')}")
        if key == "floating" and not isinstance(value, bool):
            raise ValueError("`floating` is `true` or `false`")
        if key.endswith("_size") and (type(value) is not int or value < 1):
            raise ValueError(f"`{key}` is a whole number of bytes, 1 or more")
    least, most = data.get("min_size"), data.get("max_size")
    if least and most and least > most:
        raise ValueError("no type fits, since `min_size` is above `max_size`")
    return TypeTraits(data.get("floating"), least, most, _types(data["except"]) if "except" in data else ())


def _types(data: Any) -> tuple[DataType, ...]:
    names = data if isinstance(data, list | tuple) else [data]
    types = []
    for name in names:
        try:
            types.append(datatype(name))
        except ValueError as error:
            raise ValueError(f"`{shortened(str(name))}` is no known type; {error}") from None
    if not types:
        raise ValueError("name at least one type")
    return tuple(types)


Traits = TypeTraits  # its name in older pickles of a table
