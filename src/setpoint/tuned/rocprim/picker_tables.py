"""Reads a header whose rows are the branches of `_config_picker` functions, one for each target."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import Source, Span
from setpoint.tuned.model import UNKNOWN, Required, Row, Selector, Table, arch_key
from setpoint.tuned.parameters import TunerView
from setpoint.tuned.products import possible_models
from setpoint.tuned.rocprim.aggregates import Aggregates, RowValue, field_values
from setpoint.tuned.rocprim.comments import Comments, Place
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, plain
from setpoint.tuned.rocprim.includes import IncludedHeaders
from setpoint.tuned.rocprim.patterns import UnreadableRow
from setpoint.tuned.rocprim.pickers import SUFFIX, Branch, Picker, function_name
from setpoint.tuned.rocprim.report import HeaderReport
from setpoint.tuned.rocprim.selectors import selectors_of
from setpoint.tuned.rocprim.syntax import NotUnderstood, declarations, field, parse, place_of, text_of
from setpoint.tuned.rocprim.targets import GpuTarget, Hardware, best, target
from setpoint.tuned.rocprim.terms import NameTerm, term
from setpoint.values.trees import flat_name

if TYPE_CHECKING:
    from tree_sitter import Node

Steps = Sequence[Branch | UnreadableRow]
Paths = Mapping[Place, tuple[str, ...]]  # the new name for a place in the braces


def read_pickers(source: Source, names: Sequence[str]) -> Table:
    """Raises ConfigError if the header holds no table."""
    header = _Header(source, names)
    hardware = Hardware(header.targets, header.evaluator.includes)
    report = header.report
    branches = [step for picker in header.pickers.values() for step in picker.steps if isinstance(step, Branch)]
    branches = [branch for branch in branches if branch.values]
    selectors = header.selectors()
    comments = Comments(branches, selectors, header.evaluator.includes)
    paths = _paths(branches, comments, report)
    steps, stand_ins = _steps_and_stand_ins(header, hardware)
    if not hardware.has_generations:
        message = "`gen_from_target_arch` was not found, so an architecture without a target takes those of `unknown`"
        report.incomplete_header(message)
    report.undefined(header.evaluator.unknown_names)
    for unreadable in header.unreadable_rows():
        report.unreadable(unreadable.at, unreadable.reason)
    rows = _rows(steps, paths, comments, is_renamed=bool(names))
    return _PickerTable(source.name, steps, rows, selectors, stand_ins, hardware, report)


def _steps_and_stand_ins(header: _Header, hardware: Hardware) -> tuple[dict[str, Steps], dict[str, str]]:
    """The steps of each device name that has rows of its own, and the stand-in of each other name.

    A name has its own rows if it names the target that serves it, or if no other name can stand in for it.
    """
    chosen = {name: best(device, header.targets) for name, device in hardware.devices.items()}
    final = {name: header.resolved(one) for name, one in chosen.items()}
    owners = {name: one for name, one in final.items() if name in (one.gpu, one.arch, str(one), UNKNOWN)}
    stand_ins = {}
    for name, one in final.items():
        stand_in = UNKNOWN if chosen[name] == GpuTarget() else str(one)
        if name not in owners and owners.get(stand_in) == one:
            stand_ins[name] = stand_in
    return {name: header.steps(one) for name, one in final.items() if name not in stand_ins}, stand_ins


class _Header:
    """The picker functions and the list of targets. Raises ConfigError without either."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self.source = source
        self.report = HeaderReport(source, names)
        self.evaluator = ConstantEvaluator(IncludedHeaders(source))
        self.pickers: dict[GpuTarget, Picker] = {}
        self._aggregates = Aggregates(self.evaluator)
        self._understood: list[Picker] = []
        self._lists: list[tuple[Span, list[GpuTarget]]] = []
        self._unreadable_declarations: list[UnreadableRow] = []
        self._missing: dict[GpuTarget, Steps] = {}
        for node, conditional in declarations(parse(source.text)):
            try:
                self._declaration(node, conditional)
            except NotUnderstood as error:
                self._unreadable_declarations.append(UnreadableRow(place_of(node, source), str(error)))
        functions = sorted({picker.name for picker in self._understood})
        if len(functions) != 1 or len(self._lists) != 1:
            for unreadable in self._unreadable_declarations:
                self.report.unreadable(unreadable.at, unreadable.reason)
            message = f"`{source.name}` holds no table that can be read"
            remedy = f"a table is the overloads of one `{SUFFIX}` function, and one `comp_targets` list"
            self.report.error("unreadable-file", message, Span(source), remedy)
            raise ConfigError(self.report.diagnostics())
        self._list_place, self.targets = self._lists[0]
        for picker in self._understood:
            for one in dict.fromkeys([*self.targets, GpuTarget()] if picker.target is None else [picker.target]):
                if self.pickers.setdefault(one, picker) is not picker:
                    raise refusal("ambiguous-entry", f"`{source.name}` has two pickers for `{one}`", at=picker.at)
        called = {picker.delegate for picker in self._understood}
        for one, picker in self.pickers.items():
            if picker.target and one not in self.targets and one not in called:
                self.report.warn("unreachable-entry", f"the list of targets lacks `{one}`", picker.at)

    def resolved(self, start: GpuTarget) -> GpuTarget:
        """The target whose picker does the work. If pickers call each other in a cycle, it is one of those."""
        for _ in self.pickers:
            if (picker := self.pickers.get(start)) and picker.delegate is not None:
                start = picker.delegate
        return start

    def steps(self, final: GpuTarget) -> Steps:
        if (picker := self.pickers.get(final)) and picker.delegate is None:
            return picker.steps
        reason = "pickers call each other without end" if picker else f"no picker for `{final}` is understood"
        return self._missing.setdefault(final, [UnreadableRow(picker.at if picker else self._list_place, reason)])

    def unreadable_rows(self) -> list[UnreadableRow]:
        step_lists = [*(picker.steps for picker in self._understood), *self._missing.values()]
        return [
            *self._unreadable_declarations,
            *(step for steps in step_lists for step in steps if isinstance(step, UnreadableRow)),
        ]

    def selectors(self) -> dict[str, Selector]:
        """A selector that no condition tests may be left out, since any value gives the same answer."""
        patterns = [step.pattern for picker in self.pickers.values() for step in picker.steps if step.pattern]
        tested = {name for pattern in patterns for when in pattern.alternatives for name in when}
        return {
            name: replace(one, default="empty_type" if one.kind == "type" else 0)
            if one.default is Required and name not in tested
            else one
            for name, one in selectors_of(max((picker.parameters for picker in self._understood), key=len)).items()
        }

    def _declaration(self, node: Node, conditional: bool) -> None:
        if node.has_error:
            raise NotUnderstood("it has a syntax error")
        is_list = node.type == "alias_declaration" and "comp_targets" in text_of(node)
        if not is_list and not function_name(node).endswith(SUFFIX):
            return
        if conditional:
            raise NotUnderstood("it depends on an `#if`")
        if is_list:
            match term(field(node, "type")):
                case NameTerm("comp_targets", tuple() as members):
                    self._lists.append((place_of(node, self.source), [target(one) for one in members]))
            return
        picker = Picker(node, self.source, self.evaluator, self._aggregates)
        if not all(map(picker.agrees_with, self._understood)):
            raise NotUnderstood("its template parameters are not those of the first picker")
        self._understood.append(picker)


def _paths(branches: Sequence[Branch], comments: Comments, report: HeaderReport) -> Paths:
    """New names for written values: the caller's, or if their struct was not found, the comments' or `arg1`, `arg2`.

    They go by the place in the braces, so a branch that leaves out a field does not shift the names after it.
    """
    leaves = [leaf for branch in branches for leaf in branch.values]
    unnamed = {leaf.place for leaf in leaves if not leaf.path}
    written = sorted({leaf.place for leaf in leaves if leaf.is_written})
    trailing = sorted({leaf.place for leaf in leaves if leaf.place > max(written, default=())})
    places = [*written, *trailing]
    if unnamed:
        report.unnamed("the names and defaults of the config's fields are unknown")
    numbered = {place: (f"arg{index}",) for index, place in enumerate(places, 1) if place in unnamed}
    own = {leaf.place: leaf.path for leaf in leaves} | numbered
    report.check_count(len(unnamed), len(places))
    _check_order({place: ".".join(own[place]) for place in places}, comments, report)
    named = {place: (name,) for place, name in zip(places, report.names, strict=False)}
    report.check_kept(path[0] for place, path in own.items() if place not in named)
    if not named and comments.are_complete:
        named = {place: (name,) for name, place in comments.places.items() if place in unnamed}
    return numbered | named


def _check_order(parameters: Mapping[Place, str], comments: Comments, report: HeaderReport) -> None:
    """Raises ConfigError if the comments or the fields give one of the caller's names to another value."""
    commented = {place: name for name, place in comments.places.items()}
    order = [commented.get(place, name) for place, name in parameters.items()]
    for name, place, own in zip(report.names, parameters, order, strict=False):
        if comments.contradict(name, place):
            raise report.misplaced(name, own, order)
    report.check_order(list(parameters.values()), but=comments.places)


def _rows(steps: Mapping[str, Steps], paths: Paths, comments: Comments, *, is_renamed: bool) -> Iterator[Row]:
    for arch, own in steps.items():
        for index, step in enumerate(own, 1):
            # A branch that returns the untuned formula needs a row only if it hides later branches.
            if not isinstance(step, Branch) or not (step.values or index < len(own)):
                continue
            names = {leaf.place: flat_name(paths.get(leaf.place, leaf.path)) for leaf in step.values}
            view = comments.view(step, names)._replace(is_renamed=is_renamed) if step.values else TunerView()
            for when in step.pattern.alternatives:
                yield Row(arch, _params(step.values, paths), step.at.origin, step.text, when, view)


def _params(leaves: Sequence[RowValue], paths: Paths) -> dict[str, Any]:
    """The renamed values come first, in order."""
    params: dict[str, Any] = {}
    for leaf in sorted(leaves, key=lambda leaf: leaf.place not in paths):
        *outer, last = paths.get(leaf.place, leaf.path)
        reduce(lambda inner, name: inner.setdefault(name, {}), outer, params)[last] = plain(leaf.value)
    return params


class _PickerTable(Table):
    """Refuses a look-up if an unreadable branch may apply, and comes before the first that fits."""

    _needs_architecture = True

    def __init__(
        self,
        path: str,
        steps: Mapping[str, Steps],
        rows: Iterable[Row],
        selectors: Mapping[str, Selector],
        stand_ins: Mapping[str, str],
        hardware: Hardware,
        report: Report,
    ) -> None:
        self._steps = steps
        self._gpus = hardware.gpus
        super().__init__(path, rows, selectors, known=steps, stand_ins=stand_ins, diagnostics=report.diagnostics())
        self._leaves = {
            step.at.origin: step.values for own in steps.values() for step in own if isinstance(step, Branch)
        }
        self._arch_of = {name: one.arch for name, one in hardware.devices.items() if name not in (one.arch, UNKNOWN)}

    def _alias(self, device: str) -> str | None:
        # As in rocPRIM, `AMD Instinct MI300X` is recognised by the `mi300x` in it. A header may know newer GPUs.
        models = " ".join(possible_models(device))
        gpu = next((gpu for gpu in self._gpus if re.search(rf"\b{re.escape(gpu)}(?![0-9])", models)), device)
        return super()._alias(device) or super()._alias(gpu)

    def _fields(self, row: Row) -> list[tuple[str, Any]]:
        return field_values(self._leaves[row.origin])

    def _find(self, arch: str, values: dict[str, Any], fallback: bool) -> tuple[Row | None, bool]:
        name = arch_key(arch)
        row, is_exact = super()._find(name, values, fallback)
        taken = self._stand_ins.get(name, name if name in self._steps else UNKNOWN)
        took_unknown = fallback and (row is None or row.arch == UNKNOWN)
        consulted = [taken, UNKNOWN] if took_unknown else [taken]
        for own in consulted:
            first = next((step for step in self._steps[own] if not step.pattern or step.pattern.holds(values)), None)
            if isinstance(first, UnreadableRow):
                report = Report()
                first.refuse_lookup(arch, report)
                report.check()
        return row, is_exact
