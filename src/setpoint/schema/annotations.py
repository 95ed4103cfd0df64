"""Evaluates postponed annotations one at a time, so that an unknown name spoils only its own field."""

from __future__ import annotations

import builtins
import sys
import typing
from collections.abc import Mapping
from typing import Any


class Unresolved(type):
    """Stands for a name that is not defined at run time, such as one imported under `TYPE_CHECKING`."""

    def __getattr__(cls, name: str) -> Unresolved:
        if name.startswith("_"):
            raise AttributeError(name)
        return unresolved(f"{cls.__name__}.{name}")

    def __getitem__(cls, arguments: object) -> Unresolved:
        return cls

    def __call__(cls, *args: object, **kwargs: object) -> Unresolved:
        return cls


def unresolved(name: str) -> Unresolved:
    return Unresolved(name, (), {})


class Scope(dict[str, Any]):
    """The names that an annotation can see, and the values of its type variables."""

    def __init__(self, owner: object, variables: Mapping[Any, Any] | None = None) -> None:
        super().__init__({parameter.__name__: parameter for parameter in getattr(owner, "__type_params__", ())})
        self.owner = owner
        self.variables = variables or {}
        self.fallback: object = None  # a field's default names its class even where that is a local one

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
        return getattr(typing, name, None) or unresolved(name)

    def evaluate(self, annotation: Any) -> Any:
        for _ in range(3):  # postponing a quoted annotation quotes it twice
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
