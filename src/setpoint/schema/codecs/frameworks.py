"""Codecs of the value types of PyTorch, NumPy and JAX. Each imports its framework only once it has a value to read."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from setpoint.diagnostics.hints import closest
from setpoint.schema.codecs.basic import BOOL, FLOAT, INT, STR, Unfit
from setpoint.schema.shapes import Leaf

# Abbreviations are hints, not spellings: `fp8` and `fp4` each stand for several dtypes.
_ABBREVIATIONS = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64", "gpu": "cuda"}
_INTEGERS = ("int8", "int16", "int32", "int64", "uint8")
_DTYPES = ("float32", "float16", "float64", *_INTEGERS, "bool", "complex64")
_DEVICES = ("cpu", "cuda", "mps", "xpu", "meta")


def framework_leaf(cls: type) -> Leaf | None:
    leaf = leaf_named(f"{cls.__module__}.{cls.__name__}")
    if leaf is NUMPY_DTYPE:
        return leaf
    if leaf is not None:  # the class itself takes the place of its stand-in
        return Leaf(leaf.name, cls, leaf.parse, leaf.format, leaf.expects)
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return None
    if issubclass(cls, numpy.dtype) or (cls.__name__ == "_ScalarMeta" and cls.__module__.startswith("jax.")):
        return NUMPY_DTYPE
    if issubclass(cls, numpy.generic):
        return _scalar_leaf(cls, numpy)
    return None


def leaf_named(name: str) -> Leaf | None:
    """The codec of a type whose framework need not be imported yet."""
    return _BY_NAME.get(name)


def usual_words(leaf: Leaf) -> tuple[str, ...]:
    """Common values, to offer in a shell or an editor. Others are read too."""
    words = {"torch.dtype": ("bfloat16", *_DTYPES), "numpy.dtype": _DTYPES, "torch.device": _DEVICES}
    return words.get(leaf.name, ())


def _stand_in(name: str, holds: Callable[[Any], bool]) -> type:
    """A class for `isinstance`, in the place of one that may not be imported."""
    metaclass = type("StandIn", (type,), {"__instancecheck__": lambda _, value: holds(value)})
    stand_in: type = metaclass(name, (), {})
    return stand_in


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _hint(word: str, names: Iterable[str], suffix: str = "") -> str:
    match = _ABBREVIATIONS.get(word.lower()) or closest(word, names)
    return f"did you mean `{match}{suffix}`?" if match and match != word else ""


def _parse_torch_dtype(text: str) -> Any:
    torch = import_module("torch")
    dtypes = {name: value for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
    name = text.removeprefix("torch.")
    if name not in dtypes:
        raise Unfit(_hint(name, dtypes) or "write a name such as `float32` or `bfloat16`")
    return dtypes[name]


def _parse_device(text: str) -> Any:
    """Whether the machine has the device is not asked: a config is often checked on another."""
    if text.isdecimal():
        raise Unfit(f"name its kind too, as in `cuda:{text}`")
    kind, colon, index = text.partition(":")
    try:
        device = import_module("torch").device(text)
    except RuntimeError:
        raise Unfit(_hint(kind, _DEVICES, colon + index) or "write a name such as `cpu` or `cuda:0`") from None
    if index and str(device.index) != index:  # torch keeps the index in one byte
        raise Unfit("its index is too large")
    return device


def _is_scalar_type(value: object) -> bool:
    """`np.float32` and `jnp.float32` are classes, and are often the default of a field that is typed as a dtype."""
    if not isinstance(value, type) or "numpy" not in sys.modules:
        return False
    return issubclass(value, sys.modules["numpy"].generic) or _is_instance(vars(value).get("dtype"), "numpy", "dtype")


def _parse_numpy_dtype(text: str) -> Any:
    numpy = import_module("numpy")
    module, _, name = text.rpartition(".")
    if module in ("numpy", "jax.numpy", "ml_dtypes"):
        if _is_scalar_type(found := getattr(sys.modules.get(module), name, None)):
            return found
    elif module not in ("np", "jnp"):
        name = text
    try:
        with warnings.catch_warnings(action="error"):  # a deprecated code, such as `a`, is more likely a slip
            return numpy.dtype(name)
    except (TypeError, ValueError, SyntaxError, Warning):
        if name.startswith(("bfloat", "float8_")) and "ml_dtypes" not in sys.modules:
            raise Unfit("NumPy has such dtypes only once the program imports `jax` or `ml_dtypes`") from None
        names = [known for known in numpy.sctypeDict if isinstance(known, str)]
        raise Unfit(_hint(name, names) or "write a name such as `float32` or `int64`") from None


def _format_numpy_dtype(value: Any) -> str:
    if not isinstance(value, type):
        return str(value)
    return f"{'jax.numpy' if value.__module__.startswith('jax') else value.__module__}.{value.__name__}"


def _scalar_leaf(cls: type, numpy: Any) -> Leaf | None:
    """A NumPy scalar is read and written as the Python value that it equals."""
    if issubclass(cls, numpy.timedelta64):  # NumPy counts it as an integer
        return None
    if cls.__module__ == "ml_dtypes":  # its types derive from `generic` alone
        plain = INT if "int" in cls.__name__ else FLOAT
        return Leaf(cls.__name__, cls, lambda text: cls(plain.parse(text)), plain.format, plain.expects)
    kinds = {
        numpy.bool_: (BOOL, numpy.bool_),
        numpy.unsignedinteger: (INT, numpy.uint64),
        numpy.integer: (INT, numpy.int64),
        numpy.floating: (FLOAT, numpy.float64),
        numpy.str_: (STR, numpy.str_),
    }
    kind = next((kind for kind in kinds if issubclass(cls, kind)), None)
    if kind is None:
        return None
    plain, widest = kinds[kind]
    concrete = widest if cls in (kind, numpy.signedinteger) else cls

    def parse(text: str) -> Any:
        try:
            with numpy.errstate(over="raise"):
                return concrete(plain.parse(text))
        except ArithmeticError:
            raise Unfit(f"it is out of the range of `{concrete.__name__}`") from None

    return Leaf(cls.__name__, cls, parse, plain.format, plain.expects)


TORCH_DTYPE = Leaf(
    "torch.dtype",
    _stand_in("dtype", lambda value: _is_instance(value, "torch", "dtype")),
    _parse_torch_dtype,
    lambda dtype: str(dtype).removeprefix("torch."),
    "a dtype",
)
TORCH_DEVICE = Leaf(
    "torch.device",
    _stand_in("device", lambda value: _is_instance(value, "torch", "device")),
    _parse_device,
    str,
    "a device",
)
NUMPY_DTYPE = Leaf(
    "numpy.dtype",
    _stand_in("dtype", lambda value: _is_instance(value, "numpy", "dtype") or _is_scalar_type(value)),
    _parse_numpy_dtype,
    _format_numpy_dtype,
    "a dtype",
)
_BY_NAME = {"torch.dtype": TORCH_DTYPE, "torch.device": TORCH_DEVICE} | dict.fromkeys(
    ("numpy.dtype", "numpy.typing.DTypeLike", "jax.numpy.dtype", "jax.typing.DTypeLike"), NUMPY_DTYPE
)
