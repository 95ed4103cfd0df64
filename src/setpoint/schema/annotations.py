"""Evaluates postponed annotations one at a time, so that an unknown name spoils only its own field."""

from __future__ import annotations

import builtins
import sys
import typing
from collections.abc import Callable, Mapping
from types import ModuleType, NoneType, UnionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from inspect import Signature


class Unresolved(type):
    """Stands for a name that is not defined at run time, such as a class that is local to a function."""

    # Only for an import under `TYPE_CHECKING`: its absolute name, and the scope that met it.
    _origin: str
    _scope: Scope

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if "_origin" in vars(cls):
            return cls._scope.imported(f"{cls._origin}.{name}", f"{cls.__name__}.{name}")
        return unresolved(f"{cls.__name__}.{name}")

    def __getitem__(cls, arguments: object) -> Unresolved:
        return cls

    def __call__(cls, *args: object, **kwargs: object) -> Unresolved:
        return cls


def unresolved(name: str) -> Unresolved:
    return Unresolved(name, (), {})


def is_secret_class(annotation: object) -> bool:
    """Whether it is one of pydantic's secret types, which this must not import."""
    bases = getattr(typing.get_origin(annotation) or annotation, "__mro__", ())
    return any(
        base.__name__ in ("Secret", "SecretStr", "SecretBytes") and base.__module__ == "pydantic.types"
        for base in bases
    )


def type_name(annotation: Any) -> str:
    if typing.get_args(annotation):
        return repr(annotation).replace("typing.", "").replace("collections.abc.", "")
    named = getattr(annotation, "func", annotation)  # a partial has no name of its own
    return str(getattr(named, "__name__", None) or type(named).__name__)


def annotations_of(cls: type) -> dict[str, Any]:
    """A class's own annotations. Python 3.14 evaluates them when asked, and by default fails on an unknown name."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    own = vars(cls).get("__annotations__")
    return own if isinstance(own, dict) else {}


def signature_of(function: Callable[..., Any]) -> Signature:
    """`inspect.signature`, with an unknown name left as a forward reference."""
    import inspect

    if sys.version_info >= (3, 14):
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def lazy_part(holder: Any, part: str) -> Any:
    """The `value` of a `type` statement, or a type parameter's `bound` or `default`. Each is evaluated when read."""
    try:
        return getattr(holder, f"__{part}__")
    except NameError as error:
        if sys.version_info >= (3, 14) and (evaluate := getattr(holder, f"evaluate_{part}", None)):
            import annotationlib

            return annotationlib.call_evaluate_function(evaluate, annotationlib.Format.FORWARDREF, owner=holder)
        return unresolved(error.name or holder.__name__)


def _may_guard_names(module: ModuleType) -> bool:
    """Whether it can have an `if TYPE_CHECKING:`, which only its source would show."""
    return "TYPE_CHECKING" in vars(module) or any(value is typing for value in vars(module).values())


class Scope(dict[str, Any]):
    """The names that an annotation can see, and the values of its type variables."""

    def __init__(self, owner: object, variables: Mapping[Any, Any] | None = None) -> None:
        super().__init__({parameter.__name__: parameter for parameter in getattr(owner, "__type_params__", ())})
        self.owner = owner
        self.variables = variables or {}
        self.fallback: object = None  # a field's default names its class even where that is a local one
        self.guarded: list[object] = []  # what was found through an import under `TYPE_CHECKING`

    def __missing__(self, name: str) -> Any:
        owner = self.owner
        # A module that was loaded by path may be absent from sys.modules; its functions still know it.
        function = getattr(owner, "__init__", None) if isinstance(owner, type) else owner
        module = sys.modules.get(getattr(owner, "__module__", ""))
        for names in (getattr(module, "__dict__", {}), getattr(function, "__globals__", {}), vars(builtins)):
            if name in names:
                return names[name]
        for candidate in (getattr(owner, name, None), owner, self.fallback, type(self.fallback)):
            if isinstance(candidate, type) and candidate.__name__ == name:
                return candidate
        if hasattr(typing, name):
            return getattr(typing, name)
        if module and _may_guard_names(module):
            return self._guarded(name, module)
        return unresolved(name)

    def _guarded(self, name: str, module: ModuleType) -> Any:
        from setpoint.schema.guarded_names import guarded_bindings

        bindings = guarded_bindings(module)
        if name in bindings.imports:
            return self.imported(bindings.imports[name], name)
        if name not in bindings.aliases:
            return unresolved(name)
        self[name] = unresolved(name)  # it may hold itself
        self[name] = self.evaluate(bindings.aliases[name])
        return self[name]

    def imported(self, origin: str, written: str) -> Any:
        """What an import under `TYPE_CHECKING` gives. A module stays unresolved, and its attributes come here."""
        from setpoint.schema.guarded_names import deferred_leaf, find_guarded

        found = find_guarded(origin)
        if found is None:
            return Unresolved(written, (), {"_origin": origin, "_scope": self, "_leaf": deferred_leaf(origin)})
        self.guarded.append(found)
        return found

    def evaluate(self, annotation: Any) -> Any:
        for _ in range(3):  # postponing a quoted annotation quotes it twice
            if isinstance(annotation, typing.ForwardRef) and getattr(annotation, "__globals__", None) is not None:
                annotation = self._resume(annotation)
            if isinstance(annotation, typing.ForwardRef):
                if module := sys.modules.get(annotation.__forward_module__ or ""):
                    self.update(vars(module))
                annotation = annotation.__forward_arg__
            if not isinstance(annotation, str):
                return annotation
            try:
                annotation = eval(annotation, {}, self)  # the program's own source, as typing.get_type_hints does
            except Exception:
                break
        return unresolved(annotation) if isinstance(annotation, str) else annotation

    def settled(self, values: tuple[Any, ...]) -> list[Any]:
        """Markers or choices. A string among them is only a string, but Python 3.14 defers a name defined later."""
        return [self.evaluate(value) if isinstance(value, typing.ForwardRef) else value for value in values]

    def _resume(self, reference: Any) -> Any:
        """Finish what Python 3.14 deferred. Its text lacks its closure and the parts already evaluated."""
        names: dict[str, Any] = {}
        while True:
            try:
                return reference.evaluate(locals=names)
            except Exception as error:
                if not isinstance(error, NameError) or not error.name or error.name in names:
                    return unresolved(reference.__forward_arg__)
                names[error.name] = self[error.name]


def literal_values(arguments: tuple[Any, ...], scope: Scope, within: tuple[Any, ...] = ()) -> list[Any]:
    """Python flattens a `Literal` in another, but not one behind a `type` alias or in a union."""
    values = []
    for argument in scope.settled(arguments):
        origin = typing.get_origin(argument)
        if is_alias(argument):
            if argument not in within:
                own = Scope(argument)
                values += literal_values((own.evaluate(lazy_part(argument, "value")),), own, (*within, argument))
        elif getattr(origin, "_name", None) == "Literal" or origin in (typing.Union, UnionType):
            values += literal_values(typing.get_args(argument), scope, within)
        elif origin is typing.Annotated:
            values += literal_values(typing.get_args(argument)[:1], scope, within)
        else:
            values.append(None if argument is NoneType else argument)
    return values


def is_alias(annotation: Any) -> bool:
    return type(annotation).__name__ == "TypeAliasType"
