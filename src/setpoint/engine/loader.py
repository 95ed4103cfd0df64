"""The way into the engine: a loader takes a request through the stages, and gives a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from setpoint.argv.request import Request
from setpoint.argv.words import Word
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Source
from setpoint.engine.construct import constructed
from setpoint.engine.decode.decoder import decode
from setpoint.engine.dialect import NATIVE, Dialect, parse_words
from setpoint.engine.merge.layers import with_run_folder
from setpoint.engine.merged import Merged
from setpoint.engine.options import LoadOptions
from setpoint.engine.result import Result
from setpoint.formats.files import DEFAULTS_NOTE, LEFT_OUT_SIGN
from setpoint.formats.nodes import Node

# For a schema that works out its references itself: makes its object from the merged tree, which it may complete.
LazyConfig = Callable[[Merged], tuple[Merged, Any]]

_OPEN_VALUE_CODES = ("bad-reference", "missing-value")


class Loader:
    """Options and a dialect. It never changes, so any number of loads can use it."""

    def __init__(self, options: LoadOptions, dialect: Dialect = NATIVE, lazy_config: LazyConfig | None = None) -> None:
        self.options = options.replace(rules=dialect.rules)
        self.catalog = options.catalog
        self.dialect = dialect
        self._lazy_config = lazy_config

    def replace(self, dialect: Dialect | None = None, **options: Any) -> Loader:
        return Loader(self.options.replace(**options), dialect or self.dialect, self._lazy_config)

    def parse(
        self, words: Iterable[str | Word], files: Iterable[str] = (), *, actions: tuple[str, ...] = ()
    ) -> Request:
        """Read a command line that follows these files. Its mistakes are reported by the load."""
        return parse_words(self.dialect.bind, self.options, words, files, actions)

    def merge(self, request: Request, defaults: Node | None = None) -> Merged:
        """`defaults` is a merged tree that lies below everything else."""
        merged = with_run_folder(self.dialect.merge(Merged.start(self.options, request, defaults)))
        if self.options.secrets:
            from setpoint.engine.merge.secret_keys import with_listed_secrets

            merged = with_listed_secrets(merged)
        if incomplete := _incomplete_files(merged):
            from setpoint.engine.restoring import with_left_out_restored

            merged = with_left_out_restored(merged, incomplete)
        if merged.notes.files.readers:  # only Python configs have one
            from setpoint.engine.used_variables import with_uses_updated

            merged = with_uses_updated(merged)
        return merged

    def decode(self, merged: Merged, *, raw: bool = False) -> Result:
        """Only decode: no table is read, and none of the program's classes runs. Mistakes stay in the result."""
        merged, _ = _with_marks_as_text(merged)
        return Result(decode(merged, raw=raw))

    def attempt(self, merged: Merged, *, raw: bool = False, partial: bool = False, construct: bool = True) -> Result:
        """All the stages after the merge. Mistakes stay in the result.

        Args:
            raw: Interpolate and construct nothing.
            partial: A value that is missing or cannot be computed is only a warning, so that others can be explained.
            construct: Without it, the result has no value.
        """
        merged, has_marks = _with_marks_as_text(merged)
        construct = construct and not has_marks
        merged, lazy_value = tuned(merged), None
        if self._lazy_config and not (merged.report.incomplete or merged.report.aborted):
            merged, lazy_value = self._lazy_config(merged)
        decoded = decode(merged, raw=raw)
        if decoded.merged.notes.traits.subclasses:
            from setpoint.engine.subclass_defaults import with_ignored_defaults

            decoded = with_ignored_defaults(decoded)
        result = Result(decoded, lazy_value)
        if construct and not (decoded.is_raw or decoded.open_values or decoded.merged.report.aborted):
            result = constructed(decoded)
        if partial and result.draft is not None and not result.report.incomplete:
            lenient = Report(_OPEN_VALUE_CODES)
            lenient.extend(result.report.findings)
            return Result(result.decoded, result.value, lenient)
        return result

    def load(self, request: Request, *, raw: bool = False, partial: bool = False, construct: bool = True) -> Result:
        """`merge` and `attempt` for a program, which needs what a saved config left out too. Raises ConfigError."""
        merged = self.merge(request)
        if not raw and _incomplete_files(merged):
            from setpoint.engine.left_out import with_marks_refused

            merged = with_marks_refused(merged)
        result = self.attempt(merged, raw=raw, partial=partial, construct=construct)
        result.check()
        return result


def tuned(merged: Merged) -> Merged:
    """With the rows of the schema's tuned tables."""
    if not merged.notes.traits.has_tables:
        return merged
    from setpoint.engine.tuning import with_tuned_rows

    return with_tuned_rows(merged)


def _incomplete_files(merged: Merged) -> list[Source]:
    """The saved configs that may not hold every value themselves."""
    sources = list(merged.report.sources.values())
    sources += [layer.source for layer in merged.request.all_layers if isinstance(layer, Node)]
    return [source for source in sources if LEFT_OUT_SIGN in source.text or DEFAULTS_NOTE in source.text]


def _with_marks_as_text(merged: Merged) -> tuple[Merged, bool]:
    if not _incomplete_files(merged):
        return merged, False
    from setpoint.engine.left_out import with_marks_as_text

    return with_marks_as_text(merged)
