"""Finds the callable that a `_target_` names, if the program allows it. A config file is data."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import Any

from setpoint.diagnostics.hints import closest, suggest
from setpoint.diagnostics.report import NotAllowed
from setpoint.schema.sections import qualified_name
from setpoint.schema.shapes import Targeted


class AllowList:
    """`own` is the module that defines the schema."""

    def __init__(self, allowed: Collection[str], own: str | None) -> None:
        self.given = tuple(allowed)
        self._script: dict[str, ModuleType] = {}  # a script goes by `__main__` or by its file's name, however it is run
        if own and (_is_standard(own) or _within(own, ["setpoint"])):  # `dict` or `Target[T]` is nobody's schema
            own = None
        packages = [own.partition(".")[0]] if own else []
        if own and (module := sys.modules.get(own)) and "." not in own and not hasattr(module, "__path__"):
            stem = os.path.splitext(os.path.basename(getattr(module, "__file__", None) or own))[0]
            self._script = dict.fromkeys(("__main__", own) if _is_standard(stem) else ("__main__", own, stem), module)
            packages += [*self._script, (module.__package__ or own).partition(".")[0]]
        self.allowed = (*self.given, *(package for package in packages if not _is_standard(package)))
        self._found: dict[tuple[str, Any], Callable[..., Any] | NotAllowed] = {}

    def get(self, name: str, shape: Targeted) -> Callable[..., Any] | None:
        try:
            return self.find(name, shape)
        except NotAllowed:
            return None

    def find(self, name: str, shape: Targeted) -> Callable[..., Any]:
        """Raises NotAllowed."""
        if shape.registry is not None:
            members = shape.registry._members
            if name not in members:
                hint = suggest(name, members, "names") or "nothing is registered; import the modules that register"
                raise NotAllowed("unknown-target", f"the {shape.registry._name} registry has no `{name}`", hint)
            return members[name]
        if (name, shape.base) not in self._found:
            try:
                self._found[name, shape.base] = self._look_up(name, shape.base)
            except NotAllowed as refusal:
                self._found[name, shape.base] = refusal
        found = self._found[name, shape.base]
        if isinstance(found, NotAllowed):
            raise found
        return found

    def _look_up(self, name: str, base: type | None) -> Callable[..., Any]:
        parts = name.replace(":", ".").split(".")
        name = ".".join(parts)
        if base and len(parts) == 1:
            named = {qualified_name(cls) for cls in _subclasses(base) if cls.__name__ == name}
            if len(named) == 1:
                return self._look_up(named.pop(), base)
        if len(parts) < 2 or not all(part.isidentifier() for part in parts):
            raise NotAllowed("unknown-target", f"`{name}` is not a dotted name", "write `package.module.Class`")
        if any(part.startswith("__") for part in parts[parts[0] == "__main__" :]):
            raise NotAllowed("forbidden-target", f"`{name}` is not allowed: a part of it starts with `__`")
        kin = base.__module__.partition(".")[0] if base else ""
        trusted = _within(name, self.allowed)
        if not trusted and (parts[0] != kin or _is_standard(kin)):
            raise self._forbidden(name, parts[0], f"`{parts[0]}` is not among the allowed packages")
        packages = self.allowed if trusted else (kin,)
        found = self._walk(parts, packages)
        if not callable(found):
            raise NotAllowed("unknown-target", f"`{name}` cannot be called", "name a class or a function")
        if not trusted and not (base and isinstance(found, type) and base in found.__mro__):
            raise self._forbidden(name, parts[0], f"it is not a subclass of `{getattr(base, '__name__', '')}`")
        # An inherited classmethod belongs to the class that it is bound to, unless the standard library wrote it.
        # Inherited static and instance methods are bound to no class, so they need their exact names listed.
        home = str(getattr(found, "__module__", None) or "builtins")
        if isinstance(owner := getattr(found, "__self__", None), type) and not _is_standard(home):
            home = owner.__module__
        if not _within(home, packages) and name not in self.given:
            raise self._forbidden(name, name, f"it is defined in `{home}`")
        return found  # type: ignore[no-any-return]

    def _walk(self, parts: list[str], packages: Collection[str]) -> Any:
        """Import and look up one part at a time, and never step out of the packages."""
        name = ".".join(parts)
        found: Any = self._script.get(parts[0]) or _imported(parts[0], name)
        if found is None:
            raise NotAllowed("unknown-target", f"`{name}` is not found: `{parts[0]}` is not installed")
        for count, part in enumerate(parts[1:], 2):
            parent, here = found, ".".join(parts[:count])
            try:
                found = getattr(parent, part, None)
            except Exception as error:  # a lazy module imports on access
                raise _broken(name, here, error) from None
            if count < len(parts) and hasattr(parent, "__path__") and not isinstance(found, ModuleType | type):
                found = _imported(f"{parent.__name__}.{part}", name) or found
            if found is None:
                near = closest(part, (known for known in dir(parent) if not known.startswith("__")))
                hint = near and f"did you mean `{'.'.join([*parts[: count - 1], near, *parts[count:]])}`?"
                message = f"`{name}` is not found: `{here.rpartition('.')[0]}` has no `{part}`"
                raise NotAllowed("unknown-target", message, hint)
            if count == len(parts) or name in self.given:
                continue
            if not isinstance(found, ModuleType | type):
                raise self._forbidden(name, name, f"`{here}` is neither a module nor a class")
            home = found.__name__ if isinstance(found, ModuleType) else found.__module__
            on_the_way = home == here and any(_within(package, [home]) for package in packages)
            if not _within(home, packages) and not on_the_way:
                raise self._forbidden(name, name, f"`{here}` comes from `{home}`")
        return found

    def _forbidden(self, name: str, entry: str, reason: str) -> NotAllowed:
        entry = name if _is_standard(entry) else entry  # never suggest opening up all of `os`
        entries = ", ".join(f'"{package}"' for package in (*self.given, entry))
        remedy = f"if you trust it, add `allow_targets=[{entries}]` to the program, or `--allow-targets {entry}`"
        return NotAllowed("forbidden-target", f"`{name}` is not allowed: {reason}", remedy)


def _subclasses(base: type) -> Iterator[type]:
    """Those that are imported, with the class itself."""
    yield base
    subclasses: list[type] = type.__subclasses__(base)
    for subclass in subclasses:
        yield from _subclasses(subclass)


def _imported(module: str, name: str) -> ModuleType | None:
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            return None
        raise _broken(name, module, error) from None


def _broken(name: str, module: str, error: BaseException) -> NotAllowed:
    reason = f"importing `{module}` failed with {type(error).__name__}: {error}"
    return NotAllowed("unknown-target", f"`{name}` cannot be loaded: {reason}")


def _within(name: str, packages: Collection[str]) -> bool:
    return any(name == package or name.startswith(package + ".") for package in packages)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names and module != "__main__"
