"""A config together with what is known about it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from setpoint.argv.request import Request
from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.formats.nodes import QUOTED, ScalarNode, ValueNode, dotted
from setpoint.schema.sections import Draft
from setpoint.values.trees import leaves

if TYPE_CHECKING:
    from pathlib import Path

    from setpoint.api.saving.snapshots import Snapshot
    from setpoint.engine.history import Step

T = TypeVar("T", covariant=True)

_PICKLE_FORMAT = 1


class Resolved(Generic[T]):
    """Ask for `Resolved[Train]` instead of `Train` to learn where each value came from.

    Attributes:
        value: The config.
        warnings: What was doubtful, but no mistake.
        folder: The run's folder, as an absolute path, or None if the launch has none.
        attempt: 1 in a new run, and higher once it is resumed.
    """

    __module__ = "setpoint"  # the name that pickles hold

    def __init__(self, value: T, warnings: list[Diagnostic], _result: Result, _loader: Loader | None = None) -> None:
        self.value = value
        self.warnings = warnings
        self._result = _result
        self._loader = _loader
        run = _result.options.run
        self._folder = run.folder if run and run.is_own else None
        self.attempt = run.attempt if run else 1

    @cached_property
    def _snapshot(self) -> Snapshot:
        from setpoint.api.saving.snapshots import Snapshot

        return Snapshot(self._result)

    @property
    def folder(self) -> Path | None:
        from pathlib import Path

        return Path(self._folder) if self._folder else None

    def history(self, key: str) -> list[Step]:
        """Every value that a key was given, oldest first, each with `.value` and `.origin`.

        The last is the one in effect. Raises `ConfigError` for a key that the config does not have.
        """
        history = self._snapshot.history
        return history.steps(history.find(key))

    def replace(self, overrides: Mapping[str, object], /) -> Resolved[T]:
        """A new config with these Python values on top, such as `{"optimizer.lr": 0.2}`. This one is unchanged.

        The values are checked, and references are computed again. Raises `ConfigError`.
        """
        if self._loader is None:
            raise TypeError("a `Resolved` from a pickle has no references to compute again; load the config anew")
        # It sees the files and the default factories' values as the first load did.
        merged = self._result.merged
        options = merged.options.replace(files=merged.notes.files, factory_results=dict(merged.notes.factory_results))
        loader = self._loader.replace(**vars(options))
        result = loader.load(merged.request.then(python_overrides(loader, overrides)))
        return Resolved(final_value(result), result.diagnostics(), result, loader)

    def __repr__(self) -> str:
        return f"Resolved({self._snapshot.data!r})"  # the value's own repr would show its secrets

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        from setpoint.api.console import config_text

        printer.text(config_text(self._snapshot).rstrip("\n"))

    def _repr_html_(self) -> str:
        from html import escape

        from setpoint.output.explanation import shown

        snapshot, cell = self._snapshot, '<td style="text-align: left">{}</td>'
        rows = [
            (dotted(path), shown(value), snapshot.history.origin(path) or "") for path, value in leaves(snapshot.data)
        ]
        body = "".join(f"<tr>{''.join(cell.format(escape(str(text))) for text in row)}</tr>" for row in rows)
        head = "".join(f'<th style="text-align: left">{name}</th>' for name in ("setting", "value", "set at"))
        # Without these classes, a notebook takes `${a} ${b}` for mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{head}</tr>{body}</table>'

    def __copy__(self) -> Resolved[T]:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Resolved[T]:
        from copy import deepcopy

        other = self.__copy__()
        other.value, other.warnings = deepcopy(self.value, memo), list(self.warnings)
        return other

    def __getstate__(self) -> dict[str, Any]:
        from setpoint.api.saving.pickles import stored, stored_origin

        warnings = []
        for found in self.warnings:
            origin = found.origin and stored_origin(found.origin)
            warnings.append((found.code, found.message, origin, found._detail.notes, found._detail.help))
        state = {"format": _PICKLE_FORMAT, "value": self.value, "warnings": warnings, "folder": self._folder}
        return state | {"attempt": self.attempt} | stored(self._snapshot)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from setpoint.api.saving.pickles import restored, restored_origin

        self.value, self._folder, self._snapshot = state["value"], state["folder"], restored(state)
        self._result, self._loader = self._snapshot.result, None
        self.attempt = state.get("attempt", 1)
        self.warnings = [
            Diagnostic(code, "warning", message, origin and restored_origin(origin), _detail=Detail(None, notes, help))
            for code, message, origin, notes, help in state["warnings"]
        ]


def final_value(result: Result) -> Any:
    """The value. If the schema is a function, this calls it, and gives what it returns."""
    if result.is_call:
        return result.draft.section.build(dict(result.value))
    if isinstance(result.draft, Draft) and result.draft.section.deliver:
        from setpoint.api.namespace_loads import remember_load

        args = result.draft.section.deliver(result.value)
        remember_load(args, lambda: result, result.options.secrets)
        return args
    return result.value


def python_overrides(loader: Loader, values: Mapping[str, object]) -> Request:
    """Python values by their keys, which are written as on a command line. Text is only text."""
    request = Request()
    if loader.catalog.flags:  # no key is a positional argument
        loader = loader.replace(is_reserved=lambda word: True)
    for key, value in values.items():
        if not isinstance(key, str) or "=" in key or key.startswith(("-", "~")):
            raise TypeError(f'a key of the overrides is written like "optimizer.lr", not {key!r}')
        parsed = loader.parse([f"{key}=0"])
        for edit in parsed.edits:
            edit.at = Span(Source(f"override {key}", FLAGS).verbatim())
            edit.value = ScalarNode(value, QUOTED, edit.at.source) if type(value) is str else ValueNode(value, edit.at)
        request.edits += parsed.edits
        request.findings += parsed.findings
    return request
