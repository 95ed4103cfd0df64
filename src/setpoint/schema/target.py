"""`Target`: a callable and its arguments, checked when the config is loaded and called later."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from setpoint.diagnostics.hints import is_misspelling, listed, suggest
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Span
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.annotations import type_name
from setpoint.schema.catalog import Catalog, catalog_of
from setpoint.schema.sections import Call
from setpoint.schema.shapes import OMITTED, Items, Keyed, Shape, Targeted
from setpoint.schema.target_data import Remade, remade_arguments, target_data
from setpoint.secrets.redactor import Redactor
from setpoint.values.bases import Holder, TargetBase
from setpoint.values.config import Config, current_state, plain_place, restored_place

T = TypeVar("T", covariant=True)

_CALL_SWITCHES = ("_partial_", "_recursive_", "_convert_")  # they say how to call, and are no arguments


class Target(TargetBase, Generic[T]):
    """A callable that gives a `T`, with some of its arguments. They read as attributes.

    The attribute `_target_` is the callable. So is `callable`, unless an argument has that name.
    """

    __module__ = "setpoint"  # the name that pickles hold
    __slots__ = ("_arguments", "_callable", "_catalog", "_head", "_path", "_place", "_remade", "_secrets", "_whole")

    _callable: Callable[..., T]

    def __init__(self, callable: Callable[..., T], /, *args: Any, **arguments: Any) -> None:
        self._callable = callable
        self._arguments = ({"_args_": list(args)} if args else {}) | arguments  # with `_args_` and `_partial_`
        self._head = ("_target_", _name_of(callable))  # the key and the name that pick the callable
        if _is_own_name(arguments.get("target_path"), callable):  # HyperParallel's constructor asks for it
            self._head = ("_target_", self._arguments.pop("target_path"))
        self._catalog: Catalog | None = None  # that of its load, which has the program's own codecs
        self._remade: Remade = {}
        self._whole: Config | None = None  # as it was loaded, if the callable takes the node as one argument
        self._path: KeyPath = ()
        self._place: Span | None = None
        self._secrets: frozenset[str] = frozenset()

    def build(self, /, *args: Any, **runtime: Any) -> T:
        """Call it. `runtime` arguments win over those of the config, and any that it does not take are dropped.
        Positional arguments replace `_args_`. A failed call raises `ConfigError`, with the exception as its cause.

        Raises:
            ConfigError: If a dropped argument is nearly a parameter's name, or the call fails.
        """
        call = _call_of(self._callable)
        given = dict(self._arguments)
        if self._whole:
            node = self._whole._with(_mapped(self._contents(), lambda target: target))
            args, given = (node, *args), {}
        is_partial = runtime.pop("_partial_", given.pop("_partial_", False))
        given.pop("_recursive_", None)
        given_args = given.pop("_args_", ())
        positional = list(args) or [_built(item) for item in given_args]
        passed = self._taken(call, runtime)
        if args or runtime:  # by position or by name, the runtime argument wins
            for index, name in enumerate(call.positional[: len(positional)]):
                positional[index] = passed.pop(name, positional[index])
                given.pop(name, None)
        keywords = {name: _argument(call, name, value) for name, value in given.items() if name not in passed}
        keywords |= passed
        for name in call.positional_only[len(positional) :]:
            if name not in keywords:
                break
            positional.append(keywords.pop(name))
        if is_partial:
            return functools.partial(self._callable, *positional, **keywords)  # type: ignore[return-value]
        filled = {*keywords, *call.positional[: len(positional)]}
        lacking = [name for name in call.required if name not in filled]
        if lacking:
            remedy = f"set it in the config, or pass `{lacking[0]}=` to build"
            raise self._failure(f"it needs {listed(lacking)}", remedy)
        try:
            return self._callable(*positional, **keywords)
        except ConfigError:
            raise  # from a node that the callable built itself, and so the more precise
        except Exception as error:
            raise self._failure(f"{type(error).__name__}: {error}") from error

    def replace(self, /, **arguments: Any) -> Target[T]:
        """A copy with other values for these arguments."""
        call = _call_of(self._callable)
        for name in arguments:
            if name not in call.fields and not (self._whole or call.extra):
                raise TypeError(f"`{call.name}` has no argument `{name}`; {suggest(name, call.fields, 'arguments')}")
        return self._with(self._contents() | arguments)

    def to_dict(self) -> dict[str, Any]:
        """The mapping that describes it, as data that JSON can hold. Secrets are not masked.

        It loads back to an equal target if the parameters are annotated.
        """
        from copy import deepcopy

        data = target_data(self, self._catalog or catalog_of(dict))
        return data | {name: deepcopy(given) for name, (given, made) in self._remade.items() if data[name] == made}

    # HyperParallel's own code reads these three.

    @property
    def _target_(self) -> Callable[..., T]:
        return self._callable

    @property
    def _target_path(self) -> str:
        return self._head[1]

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {name: value for name, value in self._arguments.items() if name not in (*_CALL_SWITCHES, "_args_")}

    def __getattr__(self, name: str) -> Any:
        if name in Target.__slots__ or name.startswith("__"):
            raise AttributeError(name)
        if name in self._arguments:
            return self._arguments[name]
        fields = _call_of(self._callable).fields
        if name in fields and fields[name].default is not OMITTED:
            return fields[name].default
        if name == "callable":  # not a property, so that an argument of this name wins
            return self._callable
        hint = None if name in fields else suggest(name, [*self._arguments, *fields], "arguments")
        raise AttributeError(f"`{self._head[1]}` is given no `{name}`" + (f"; {hint}" if hint else ""))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and (self._callable, self._arguments) == (other._callable, other._arguments)

    def __hash__(self) -> int:
        return hash(self._callable)

    def __repr__(self) -> str:
        arguments = "".join(f", {name}={value!r}" for name, value in self._arguments.items())
        return self._redactor().scrub(f"Target({self._head[1]}{arguments})")

    def __copy__(self) -> Target[T]:
        return self._with(self._contents())

    def __deepcopy__(self, memo: dict[int, Any]) -> Target[T]:
        from copy import deepcopy

        return self._with(deepcopy(self._contents(), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        """Checkpoints get shared, so the secrets of other fields stay out, and so does the text of the file."""
        state = {
            "arguments": self._arguments,
            "head": self._head,
            "whole": self._whole and self._whole._with(self._contents()),
            "path": self._path,
            "place": self._place and plain_place(self._place),
            "secrets": self._own_secrets(),
        }
        return type(self), (self._callable,), state

    def __setstate__(self, state: Any) -> None:
        state = current_state(state)
        if "callable" in state:  # format 1 does not call the constructor
            self._callable = state["callable"]
        self._arguments, self._head, self._whole = state["arguments"], state["head"], state["whole"]
        self._catalog, self._remade = None, {}  # they belong to its load
        self._path, self._secrets = state["path"], frozenset(state["secrets"])
        self._place = state["place"] and restored_place(state["place"])

    def _taken(self, call: Call, runtime: dict[str, Any]) -> dict[str, Any]:
        """The runtime arguments that the callable takes. HyperParallel passes every callable all that any may want."""
        for name in _not_taken(call, runtime):
            for parameter in call.fields:
                # As `models` is beside a `model` that the config gives.
                is_other = parameter in self._arguments and (name.startswith(parameter) or parameter == f"{name}s")
                if parameter not in runtime and not is_other and is_misspelling(name, parameter, shortest=3):
                    raise self._failure(f"it has no argument `{name}`", f"did you mean `{parameter}`?")
        return {name: value for name, value in runtime.items() if name in call.fields or call.is_open}

    def _build_exactly(self, args: tuple[Any, ...], runtime: dict[str, Any]) -> T:
        """As `build`, but no argument is dropped."""
        call = _call_of(self._callable)
        if unknown := _not_taken(call, runtime):
            remedy = suggest(unknown[0], call.fields, "arguments") or "it takes none"
            raise self._failure(f"it has no argument {listed(unknown, 'or')}", remedy)
        return self.build(*args, **runtime)

    def _own_secrets(self) -> list[str]:
        """Those that its arguments hold, even where an argument's `repr` hides one."""
        import pickle

        shown, stored = repr(self._arguments), b""
        if self._secrets:
            with suppress(Exception):  # another pickler may be at work, which can do more
                stored = pickle.dumps(self._arguments)
        return sorted(t for t in self._secrets if repr(t)[1:-1] in shown or t.encode(errors="replace") in stored)

    def _contents(self) -> Any:
        return {self._head[0]: self._head[1]} | self._arguments

    def _constructed(self, contents: Any) -> Target[T]:
        target = self._with(contents)
        target._remade = remade_arguments(self, target, self._catalog or catalog_of(dict))
        return target

    def _with(self, contents: Any) -> Target[T]:
        target: Target[T] = Target(self._callable)
        for name in Target.__slots__:
            setattr(target, name, getattr(self, name))
        target._arguments = {name: value for name, value in contents.items() if name != self._head[0]}
        return target

    def _redactor(self) -> Redactor:
        redactor = Redactor(strict=bool(self._secrets), texts=self._secrets)
        for name, value in self._arguments.items():
            for start, end in redactor.credentials.within((name,), value) if isinstance(value, str) else ():
                redactor.texts.add(value[start:end])
        return redactor

    def _failure(self, problem: str, help: str | None = None) -> ConfigError:
        report, redactor = Report(), self._redactor()
        headline, *more = redactor.scrub(problem).splitlines()
        where = f" for `{dotted(self._path)}`" if self._path else ""
        report.error("build-failed", f"`{self._head[1]}` cannot be built{where}: {headline}", self._place, help, more)
        return ConfigError(report.diagnostics(redactor))


@functools.lru_cache(maxsize=256)
def _call_of(function: Callable[..., Any]) -> Call:
    return Catalog(dict).call(function)


def _is_own_name(text: object, function: Callable[..., Any]) -> bool:
    """Whether a `target_path` is the callable's dotted name, and no argument for it."""
    if not isinstance(text, str) or text.rpartition(".")[2] != getattr(function, "__name__", None):
        return False
    call = _call_of(function)
    if "target_path" in call.fields:
        return False
    return not call.is_open or text == _name_of(function) or _imported(text) == function


def _name_of(function: Callable[..., Any]) -> str:
    if isinstance(owner := getattr(function, "__self__", None), type):  # a classmethod, perhaps inherited
        return f"{owner.__module__}.{owner.__qualname__}.{function.__name__}"
    return f"{getattr(function, '__module__', None)}.{getattr(function, '__qualname__', type_name(function))}"


def _imported(name: str) -> object:
    """What a dotted name stands for among the modules that are imported already, or None."""
    owner, _, attribute = name.rpartition(".")
    if not owner:
        return None
    return getattr(sys.modules.get(owner) or _imported(owner), attribute, None)


def _not_taken(call: Call, runtime: dict[str, Any]) -> list[str]:
    return [name for name in runtime if not (name in call.fields or call.is_open or name in _CALL_SWITCHES)]


def _argument(call: Call, name: str, value: Any) -> Any:
    if _takes_targets(call.shape_of(name)):
        return value
    return _built(value)


def _takes_targets(shape: Shape, depth: int = 0) -> bool:
    """Whether a parameter asks for the `Target` itself, to build it in its own time."""
    if depth >= 5:  # an alias may hold itself
        return False
    for option in shape.alternatives():
        if isinstance(option, Targeted):
            return True
        if isinstance(option, Items) and _takes_targets(option.item, depth + 1):
            return True
        if isinstance(option, Keyed) and _takes_targets(option.value, depth + 1):
            return True
    return False


def _built(value: Any) -> Any:
    return _mapped(value, Target.build)


def _mapped(value: Any, function: Callable[[Target[Any]], Any]) -> Any:
    """Fresh containers, with a function applied to each target in them."""
    if isinstance(value, Target):
        return function(value)
    if isinstance(value, Holder):
        return value._with(_mapped(value._contents(), function))
    if type(value) is dict:
        return {key: _mapped(item, function) for key, item in value.items()}
    return type(value)(_mapped(item, function) for item in value) if type(value) in (list, tuple) else value
