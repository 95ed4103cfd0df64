"""A config together with what is known about it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from setpoint.diagnostics.model import Detail, Diagnostic
from setpoint.engine.result import Result

if TYPE_CHECKING:
    from pathlib import Path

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

    def __init__(self, value: T, warnings: list[Diagnostic], _result: Result) -> None:
        self.value = value
        self.warnings = warnings
        self._result = _result
        self._folder = run.folder if (run := _result.loader.run) and run.is_own else None
        self.attempt = run.attempt if run else 1

    @property
    def folder(self) -> Path | None:
        from pathlib import Path

        return Path(self._folder) if self._folder else None

    def history(self, key: str) -> list[Step]:
        """Every value that a key was given, oldest first, each with `.value` and `.origin`.

        The last is the one in effect. Raises `ConfigError` for a key that the config does not have.
        """
        history = self._result.history
        return history.steps(history.find(key))

    def replace(self, overrides: Mapping[str, object], /) -> Resolved[T]:
        """A new config with these Python values on top, such as `{"optimizer.lr": 0.2}`. This one is unchanged.

        The values are checked, and references are computed again. Raises `ConfigError`.
        """
        if self._result.request is None:
            raise TypeError("a `Resolved` from a pickle has no references to compute again; load the config anew")
        result = self._result.load_again(self._result.loader.python_overrides(overrides))
        return Resolved(result.final_value(), result.diagnostics(), result)

    def __repr__(self) -> str:
        return f"Resolved({self._result.data!r})"  # the value's own repr would show its secrets

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        from setpoint.api.console import config_text

        printer.text(config_text(self._result).rstrip("\n"))

    def _repr_html_(self) -> str:
        from html import escape

        from setpoint.formats.nodes import dotted
        from setpoint.output.explanation import leaves, shown

        result, cell = self._result, '<td style="text-align: left">{}</td>'
        rows = [(dotted(p), shown(result.data_at(p)), result.history.origin(p) or "") for p in leaves(result.data, ())]
        body = "".join(f"<tr>{''.join(cell.format(escape(str(text))) for text in row)}</tr>" for row in rows)
        head = "".join(f'<th style="text-align: left">{name}</th>' for name in ("setting", "value", "set at"))
        # Without these classes, a notebook takes `${a} ${b}` for mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{head}</tr>{body}</table>'

    def __copy__(self) -> Resolved[T]:
        return Resolved(self.value, self.warnings, self._result)

    def __deepcopy__(self, memo: dict[int, Any]) -> Resolved[T]:
        from copy import deepcopy

        return Resolved(deepcopy(self.value, memo), list(self.warnings), self._result)

    def __getstate__(self) -> dict[str, Any]:
        from setpoint.engine.stored_results import stored, stored_origin

        warnings = []
        for found in self.warnings:
            origin = found.origin and stored_origin(found.origin)
            warnings.append((found.code, found.message, origin, found._detail.notes, found._detail.help))
        state = {"format": _PICKLE_FORMAT, "value": self.value, "warnings": warnings, "folder": self._folder}
        return state | {"attempt": self.attempt} | stored(self._result)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from setpoint.engine.stored_results import restored, restored_origin

        self.value, self._result, self._folder = state["value"], restored(state), state["folder"]
        self.attempt = state.get("attempt", 1)
        self.warnings = [
            Diagnostic(code, "warning", message, origin and restored_origin(origin), _detail=Detail(None, notes, help))
            for code, message, origin, notes, help in state["warnings"]
        ]
