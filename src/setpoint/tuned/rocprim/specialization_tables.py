"""Reads a header whose rows are specializations of one template."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.tuned.model import UNKNOWN, Row, Selector, Table, arch_key
from setpoint.tuned.parameters import TunerView
from setpoint.tuned.rocprim.aggregates import Aggregates, field_values
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, cpp_spellings, max_value, plain
from setpoint.tuned.rocprim.includes import IncludedHeaders
from setpoint.tuned.rocprim.patterns import Pattern, UnreadableRow
from setpoint.tuned.rocprim.report import HeaderReport
from setpoint.tuned.rocprim.selectors import selectors_of
from setpoint.tuned.rocprim.specializations import Base, Specializations, sole_architecture, struct_of
from setpoint.tuned.rocprim.syntax import (
    NotUnderstood,
    declarations,
    field,
    parse,
    parts,
    place_of,
    quoted,
    text_of,
    without_comments,
)
from setpoint.tuned.rocprim.terms import Parameter, Term, parameters
from setpoint.values.trees import flat

if TYPE_CHECKING:
    from tree_sitter import Node

# Declarations that cannot hold a row. Others, such as the call of a macro, may hide one.
_HARMLESS = {
    *("preproc_def", "preproc_function_def", "preproc_call", "alias_declaration", "using_declaration"),
    *("type_definition", "static_assert_declaration", "enum_specifier", "struct_specifier", "class_specifier"),
}


def read_specializations(source: Source, names: Sequence[str]) -> Table:
    """Raises ConfigError if the header holds no table."""
    return _Header(source, names).table()


class _Header:
    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self.source = source
        self.names = names
        self.nodes = list(declarations(parse(source.text)))
        self.template, self.primary, self.start = self._primary()
        self.evaluator = ConstantEvaluator(IncludedHeaders(source))
        self.reader = Specializations(self.primary, self.evaluator)
        self.known = [name for name in self.evaluator.includes.enumerators("target_arch") if name != "invalid"]
        self.report = HeaderReport(source, names)
        self.candidates: list[_Candidate] = []
        self.unreadable_rows: list[UnreadableRow] = []
        self.most_unnamed = 0  # the largest number of arguments in a row whose parameters have no names
        self.bases: dict[Term, dict[str, Any]] = {}  # the parameters of each config, under the caller's names

    def table(self) -> Table:
        for node, conditional in self.nodes:
            self._declaration(node, conditional)
        for unreadable in self.unreadable_rows:
            self.report.unreadable(unreadable.at, unreadable.reason)
        self._warn()
        selectors = selectors_of(self.primary)
        return _SpecializationTable(
            self.source, self.candidates, selectors, self.known, self.unreadable_rows, self.report.diagnostics()
        )

    def _primary(self) -> tuple[str, tuple[Parameter, ...], int]:
        """The template that selects by architecture: its name, its parameters and its offset."""
        structs = [(node, struct.child_by_field_name("name")) for node, _ in self.nodes if (struct := struct_of(node))]
        found = {}
        for node, name in structs:
            if name and name.type == "type_identifier" and not node.has_error:
                with suppress(NotUnderstood):
                    own = parameters(node)
                    kind = own[0].type if own else None
                    if kind and (kind.word == "target_arch" or (max_value(kind) and "arch" in own[0].name.lower())):
                        found[text_of(name)] = (text_of(name), own, node.start_byte)
        path = self.source.name
        code = without_comments(self.source.text) if "select_arch" in self.source.text else ""
        if re.search(r"\bselect_arch\s*<", code) and "target_arch::" not in code:
            message = f"`{path}` is in the `select_arch` format, which holds formulas and no tuned entries"
            raise refusal("unreadable-file", message, "tables are in `device/detail/config`, in versions that have it")
        if len(found) != 1:
            what = f"several templates that select by architecture, {listed(found)}" if found else "no table"
            remedy = "a table is one template such as `default_scan_config<arch, ...>`, in `device/detail/config`"
            raise refusal("unreadable-file", f"`{path}` holds {what}", remedy)
        return next(iter(found.values()))

    def _declaration(self, node: Node, conditional: bool) -> None:
        at = place_of(node, self.source)
        arch = pattern = None
        try:
            if node.has_error:
                arch = sole_architecture(node) if node.type == "template_declaration" else None
                raise NotUnderstood("it has a syntax error")
            if (struct := struct_of(node)) is None or not self._is_row(struct):
                self._check_not_a_row(node)
                return
            arguments = parts(field(field(struct, "name"), "arguments"))
            named = self.reader.architecture(arguments)
            if self.known and named not in self.known:
                raise NotUnderstood(f"`{named}` is no member of `target_arch`")
            arch = named
            pattern = self.reader.pattern(node, arguments)
            if conditional:
                raise NotUnderstood("it depends on an `#if`")
            base = self.reader.base(struct)
        except NotUnderstood as error:
            self.unreadable_rows.append(UnreadableRow(at, str(error), arch, pattern))
            return
        if not pattern.alternatives:
            self.report.warn("unreachable-entry", "no type meets the condition of this entry", at)
        if base.config not in self.bases:
            self.bases[base.config] = self._named(base.params)
        params, origin, text = self.bases[base.config], at.origin, text_of(node)
        view = TunerView(cpp_spellings(flat(params)))
        for when in pattern.alternatives:
            self.candidates.append(_Candidate(at, Row(arch, plain(params), origin, text, when, view), pattern, base))

    def _is_row(self, struct: Node) -> bool:
        name = field(struct, "name")
        return name.type == "template_type" and text_of(field(name, "name")) == self.template

    def _check_not_a_row(self, node: Node) -> None:
        """Raises NotUnderstood for a declaration that may be a row in another form."""
        if node.type == "template_declaration":
            struct = struct_of(node)
            harmless = struct is None or field(struct, "name").type == "type_identifier"
        elif node.type == "preproc_include":
            harmless = node.start_byte < self.start
        else:
            harmless = node.type in _HARMLESS or text_of(node) == ";" or "constexpr" in map(text_of, node.children)
        if not harmless or re.search(rf"\b(struct|class)\s+{re.escape(self.template)}\s*<", text_of(node)):
            raise NotUnderstood(f"{quoted(node)} is not a specialization of `{self.template}`")

    def _named(self, params: dict[str, Any]) -> dict[str, Any]:
        if "arg1" in params:
            self.most_unnamed = max(self.most_unnamed, len(params))
        kept = list(params)[len(self.names) :]
        self.report.check_kept(kept)
        self.report.check_order(list(params), flat(params))
        return dict(zip([*self.names, *kept], params.values(), strict=False))

    def _warn(self) -> None:
        report = self.report
        if not self.known:
            message = "`target_arch` was not found, so every architecture without entries takes those of `unknown`"
            report.incomplete_header(message)
        if templates := sorted(self.evaluator.unknown_templates):
            report.unnamed(f"the parameter names and trailing defaults of {listed(templates)} are unknown")
        report.undefined(self.evaluator.unknown_names)
        report.check_count(self.most_unnamed, max(map(len, self.bases.values()), default=0))


class _Candidate(NamedTuple):
    """A row, with the place, the pattern and the base of its specialization."""

    at: Span
    row: Row
    pattern: Pattern
    base: Base

    def beats(self, other: UnreadableRow) -> bool:
        """Whether the compiler is sure to prefer it, whatever the other row's values are."""
        return other.arch == self.row.arch and other.pattern is not None and self.pattern.beats(other.pattern)


class _SpecializationTable(Table):
    """Refuses a look-up wherever the compiler's choice is in doubt."""

    _needs_architecture = True

    def __init__(
        self,
        source: Source,
        candidates: Sequence[_Candidate],
        selectors: Mapping[str, Selector],
        known: Iterable[str],
        unreadable_rows: Sequence[UnreadableRow],
        diagnostics: Iterable[Diagnostic],
    ) -> None:
        self._ranked = sorted(candidates, key=lambda one: (not one.pattern.is_full, -len(one.pattern.fixed)))
        self._source = source
        self._unreadable_rows = unreadable_rows
        known = [*known, *(unreadable.arch for unreadable in unreadable_rows if unreadable.arch)]
        rows = [candidate.row for candidate in self._ranked]
        super().__init__(source.name, rows, selectors, known=known, diagnostics=diagnostics)

    def _fields(self, row: Row) -> list[tuple[str, Any]]:
        return self._constructed[row.origin]

    @cached_property
    def _constructed(self) -> dict[Origin, list[tuple[str, Any]]]:
        """Only a comparison with pickers needs the constructors. Without one, the parameters stand for the fields."""
        aggregates = Aggregates(ConstantEvaluator(IncludedHeaders(self._source)))
        fields = {}
        for config, params in dict(candidate.base for candidate in self._ranked).items():
            try:
                fields[config] = field_values(aggregates.constructed(config))
            except NotUnderstood:
                fields[config] = [(name.rpartition(".")[2], value) for name, value in flat(plain(params)).items()]
        return {candidate.row.origin: fields[candidate.base.config] for candidate in self._ranked}

    def _find(self, arch: str, values: dict[str, Any], fallback: bool) -> tuple[Row | None, bool]:
        row, is_exact = super()._find(arch, values, fallback)
        chosen = next((candidate for candidate in self._ranked if candidate.row is row), None)
        consulted = {arch_key(arch) if self._knows(arch) else UNKNOWN}
        if fallback and not is_exact:
            consulted.add(UNKNOWN)
        report = Report()
        for unreadable in self._unreadable_rows:
            if unreadable.arch and arch_key(unreadable.arch) not in consulted:
                continue
            if unreadable.pattern and not unreadable.pattern.holds(values):
                continue
            if not (chosen and chosen.beats(unreadable)):
                unreadable.refuse_lookup(arch, report)
        if chosen and (rival := self._rival(chosen, values)):
            message = f"two entries for `{chosen.row.arch}` fit this look-up, and C++ prefers neither"
            report.error("ambiguous-entry", message, chosen.at, notes=[f"the other is at {rival.row.origin}"])
        report.check()
        return row, is_exact

    def _rival(self, chosen: _Candidate, values: dict[str, Any]) -> _Candidate | None:
        """Another specialization that fits, has other values, and does not lose to the chosen one."""
        for candidate in self._ranked:
            differs = candidate.row.arch == chosen.row.arch and candidate.row.params != chosen.row.params
            if differs and candidate.pattern.holds(values) and not chosen.pattern.beats(candidate.pattern):
                return candidate
        return None
