"""The errors and warnings that both readers of headers give."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.tuned.parameters import could_name

_WHOLE_TREE = "read the header where it lies in rocPRIM's include folder"


class HeaderReport(Report):
    """`names` are those that the caller gave for the config's parameters."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        super().__init__()
        self.source = source
        self.names = names

    def unreadable(self, at: Span, reason: str) -> None:
        self.error("unreadable-entry", f"an entry cannot be read: {reason}", at)

    def incomplete_header(self, message: str, remedy: str = _WHOLE_TREE) -> None:
        self.warn("incomplete-header", message, Span(self.source), remedy)

    def unnamed(self, message: str) -> None:
        self.incomplete_header(message, _WHOLE_TREE if self.names else f"give `names`, or {_WHOLE_TREE}")

    def undefined(self, words: Collection[str]) -> None:
        if words:
            self.incomplete_header(
                f"no definition of {listed(sorted(words))} was found, so the name stands for the value"
            )

    def check_count(self, least: int, most: int) -> None:
        """`least` is the number of a row's values that have no name, and `most` the number of all its values."""
        if not (self.names and most):
            return
        message = f"entries have up to {most} arguments, but `names` has {len(self.names)}"
        if len(self.names) > most:
            raise refusal("bad-argument", message, "name each in order", at=Span(self.source))
        if len(self.names) < least:
            self.incomplete_header(message, "name each in order")

    def check_order(self, parameters: Sequence[str], nested: Collection[str] = (), but: Collection[str] = ()) -> None:
        """Raises ConfigError if a name suits another parameter and not the one in its place, unless `but` has it."""
        for name, parameter in zip(self.names, parameters, strict=False):
            if name in but or could_name(name, parameter):
                continue
            if any(could_name(name, other) for other in (*parameters, *nested)):
                raise self.misplaced(name, parameter, parameters)

    def misplaced(self, name: str, place: str, order: Iterable[str]) -> ConfigError:
        message = f"`names` has `{name}` in the place of `{place}`, but the header gives that name to another value"
        remedy = f"follow the header's order, {listed(order)}; or give `tune_params` a dict, or use `--pick`"
        return refusal("bad-argument", message, remedy, at=Span(self.source))

    def check_kept(self, kept: Iterable[str]) -> None:
        """Raises ConfigError if a parameter that keeps its own name would overwrite a renamed one."""
        if twice := [name for name in kept if name in self.names]:
            message = f"`names` has `{twice[0]}`, which is the name of a later parameter in `{self.source.name}`"
            raise refusal("bad-argument", message, "name that parameter too, or choose another name")
