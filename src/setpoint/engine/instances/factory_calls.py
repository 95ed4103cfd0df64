"""Notes the arguments that a default factory passes, as in `lambda: Optim(gpus=8)`. An instance does not keep them."""

from __future__ import annotations

import copy
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, NamedTuple

from setpoint.schema.catalog import Catalog
from setpoint.schema.encoder import COLLECTIONS, stored_values
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Section

_COPIERS = ("replace", "_replace", "evolve")  # they pass the fields of another instance, and not its arguments
_WATCHING = threading.RLock()  # two threads must not wrap and unwrap one class in turns


class InitCall(NamedTuple):
    """One call of a class.

    Attributes:
        instance: It is held so that its id stays its own.
        arguments: By their fields' names, as they were before the call.
        stored: The instance's fields, as they were right after it.
    """

    instance: Any
    arguments: dict[str, Any]
    stored: dict[str, Any]


def call_watching(factory: Callable[[], Any], classes: list[type], catalog: Catalog) -> tuple[Any, dict[int, InitCall]]:
    """The factory's result, and the call that made each instance of these classes, by the instance's id."""
    watcher = _Watcher(catalog)
    with _WATCHING, ExitStack() as stack:
        for cls in classes:
            stack.enter_context(watcher.watching(cls))
        return factory(), watcher.calls


class _Watcher:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._thread = threading.get_ident()
        self.calls: dict[int, InitCall] = {}

    @contextmanager
    def watching(self, cls: Any) -> Iterator[None]:
        init, is_own = cls.__init__, "__init__" in vars(cls)

        @wraps(init)
        def noting(instance: Any, /, *args: Any, **kwargs: Any) -> None:
            is_copy = sys._getframe(1).f_code.co_name in _COPIERS
            if type(instance) is cls and threading.get_ident() == self._thread and not is_copy:
                self._call(init, instance, args, kwargs)
            else:
                init(instance, *args, **kwargs)

        cls.__init__ = noting
        try:
            yield
        finally:
            if is_own:
                cls.__init__ = init
            else:
                del cls.__init__

    def _call(self, init: Callable[..., None], instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        section = self._catalog.section(type(instance))
        arguments = self._copy(_by_field(section, init, args, kwargs))
        init(instance, *args, **kwargs)
        if arguments is not None:
            self.calls[id(instance)] = InitCall(instance, arguments, self._copy(stored_values(instance, section)))

    def _copy(self, value: Any, around: tuple[int, ...] = ()) -> Any:
        """Of containers and instances, which a class may change in place. Any other object stays itself."""
        if id(value) in around:
            return value
        around = (*around, id(value))
        if type(value) is dict:
            return {key: self._copy(item, around) for key, item in value.items()}
        if type(value) in COLLECTIONS:
            return type(value)(self._copy(item, around) for item in value)
        if not is_section_class(type(value)):
            return value
        twin = copy.copy(value)
        for field in self._catalog.section(type(value)).fields.values():
            if field.stored and hasattr(value, field.stored):
                item = getattr(value, field.stored)
                if (made := self._copy(item, around)) is not item:
                    object.__setattr__(twin, field.stored, made)
        if call := self.calls.get(id(value)):
            self.calls[id(twin)] = call._replace(instance=twin)
        return twin


def _by_field(
    section: Section, init: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any] | None:
    """None unless each argument is one field's."""
    _, *parameters = inspect.signature(init).parameters.values()
    positional = [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    if len(args) > len(positional):
        return None
    fields = {spelling: field.name for field in section.fields.values() for spelling in (field.name, *field.aliases)}
    given = dict(zip(positional, args, strict=False)) | kwargs
    if not given.keys() <= fields.keys():
        return None
    return {fields[name]: value for name, value in given.items()}
