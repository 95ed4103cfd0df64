"""Weighs the best runs against a plain table's rows, and writes those that are new or better."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from setpoint.diagnostics.hints import listed, shortened
from setpoint.diagnostics.limits import refusing
from setpoint.diagnostics.model import ConfigError, Detail, Diagnostic
from setpoint.diagnostics.report import Report, refusal
from setpoint.diagnostics.spans import FILES, Source
from setpoint.formats.files import read_source
from setpoint.formats.yaml_files import read_yaml
from setpoint.output.tuned_exports import row_yaml
from setpoint.storage import replace_text, turn_at
from setpoint.tools.tuning.row_params import has_values_of, params_of
from setpoint.tools.tuning.table_text import TableText
from setpoint.tools.tuning.winners import Contest, Winner
from setpoint.tuned.model import CPU, UNKNOWN, Row, Table, arch_key
from setpoint.tuned.parameters import squashed
from setpoint.tuned.paths import YAML_SUFFIXES
from setpoint.tuned.plain import table_from


class RowChange(NamedTuple):
    action: Literal["added", "replaced", "kept"]
    winner: Winner
    params: dict[str, Any]
    old: Row | None  # the row for the same case


class TableRevision:
    """One change of the table at `path`, which need not exist. Raises ConfigError, and then has written nothing.

    Attributes:
        changes: One for each winner.
        warnings: The rows that could not be weighed, and what else the new rows change for a look-up.
    """

    def __init__(self, path: str, contest: Contest) -> None:
        if not path.lower().endswith(YAML_SUFFIXES):
            remedy = "name a `.yaml` file; `setpoint tuned export` makes one from any other table"
            raise refusal("bad-argument", f"`{path}` is no plain table", remedy)
        self.changes: list[RowChange] = []
        self.warnings: list[Diagnostic] = []
        self._path = path
        self._new_names: dict[str, str] = {}
        with turn_at(path):  # jobs on several devices may end together
            old, self._table = _read(path)
            self._rows, self._text = list(self._table), TableText(old)
            if winners := contest.winners(self._arch_of):
                self._revise(winners)
            if any(change.action != "kept" for change in self.changes):
                new = self._text.changed()
                self._verify(new)
                replace_text(path, old, new)

    def _arch_of(self, names: list[str]) -> str:
        """The name under which the device finds its rows. Its first row under a closer name would hide those."""
        table = self._table
        name = table._own_name(table._best_name(names)) or (names[0] if names else CPU)
        if arch_key(name) in map(arch_key, table._stand_ins):
            message = f"`{name}` has a stand-in in `{self._path}`, so rows of its own would never be used"
            raise refusal("cannot-update", message, "remove it from `stand_ins`")
        known = next((arch for arch in table._known if arch_key(arch) == arch_key(name)), name.partition(":")[0])
        return self._new_names.setdefault(arch_key(name), known)

    def _revise(self, winners: list[Winner]) -> None:
        """A draft with the winners at its end tells how their conditions read beside the table's own."""
        winners = [winner._replace(when=self._with_own_names(winner.when)) for winner in winners]
        text = TableText(self._text.text)
        for winner in winners:
            text.insert_after(len(self._rows) - 1, row_yaml(winner.arch, winner.when, {}, None))
        draft = self._parsed(text.changed())
        rows = list(draft)
        for winner, own in zip(winners, rows[len(self._rows) :], strict=True):
            values = {name: draft._selectors[name].read(value) for name, value in winner.when.items()}
            of_arch = [n for n, row in enumerate(rows[: len(self._rows)]) if arch_key(row.arch) == arch_key(own.arch)]
            fitting = [n for n in of_arch if _fits(rows[n], values)]
            same = next((n for n in fitting if rows[n].selectors == own.selectors), None)
            if same is not None:
                self._weigh(winner, same)
            else:
                self._add(winner, fitting, of_arch)
        self._warn_of_effects(draft)

    def _with_own_names(self, when: dict[str, Any]) -> dict[str, Any]:
        spelt = {squashed(name): name for name in self._table._selectors}
        return {spelt.get(squashed(name), name): value for name, value in when.items()}

    def _add(self, winner: Winner, fitting: list[int], of_arch: list[int]) -> None:
        """The first row that fits wins, so it goes before a more general one, and else after those of its device."""
        served = self._rows[fitting[0]].params if fitting else {}
        with suppress(ConfigError):  # the table may have other selectors
            served = self._table.lookup(winner.arch, **winner.when).params
        params = params_of(winner, served)
        row = row_yaml(winner.arch, winner.when, params, winner.measured)
        if fitting:
            self._text.insert_before(fitting[0], row)
        else:
            self._text.insert_after(of_arch[-1] if of_arch else len(self._rows) - 1, row)
        self.changes.append(RowChange("added", winner, params, None))

    def _weigh(self, winner: Winner, number: int) -> None:
        old, new = self._rows[number], winner.measured
        params, measured = params_of(winner, old.params), old._measured
        if measured is None:
            is_better = not old.params or any(has_values_of(winner.settings | tried, old) for tried in winner.tried)
            if not is_better:
                remedy = "measure its values too, or remove it"
                self._warn("this row has no measurement, and none of the runs had its values, so it stays", old, remedy)
        elif (measured.metric, measured.maximize) != (new.metric, new.maximize):
            is_better = False
            goal = f"the {'highest' if measured.maximize else 'lowest'} `{measured.metric}`"
            self._warn(f"this row was tuned for {goal}, so it stays", old, "tune for the same, or remove it")
        else:
            is_better = new.value > measured.value if new.maximize else new.value < measured.value
        if is_better:
            self._text.replace(number, row_yaml(old.arch, winner.when, params, new))
        self.changes.append(RowChange("replaced" if is_better else "kept", winner, params, old))

    def _warn_of_effects(self, draft: Table) -> None:
        table = self._table
        if self._rows and (names := [name for name in draft._selectors if name not in table._selectors]):
            self._warn(f"every look-up in `{self._path}` now needs {listed(names)}", None, "give it to each `Tuned`")
        added = [change.winner for change in self.changes if change.action == "added"]
        if added and (lacking := [name for name in table._selectors if name not in added[0].when]):
            message = f"the new rows fit any {listed(lacking)}, but lose to the rows that name them"
            self._warn(message, None, f"for rows of their own, add `--when {lacking[0]}=KEY`")
        archs = dict.fromkeys(winner.arch for winner in added if winner.when and not table._knows(winner.arch))
        if archs and table._rows_for(UNKNOWN):
            remedy = "to keep them for the cases that are not tuned, give `Tuned` `fallback=True`"
            self._warn(f"the rows of `{UNKNOWN}` no longer serve {listed(archs)}", None, remedy)

    def _warn(self, message: str, row: Row | None, remedy: str) -> None:
        origin = row.origin if row else None
        self.warnings.append(Diagnostic("doubtful-table", "warning", message, origin, _detail=Detail(help=remedy)))

    def _verify(self, text: str) -> None:
        """A row that is replaced may have an anchor that others use."""
        written = [change for change in self.changes if change.action != "kept"]
        replaced = {id(change.old) for change in written}
        wanted = [(row.params, row._measured) for row in self._rows if id(row) not in replaced]
        wanted += [(change.params, change.winner.measured) for change in written]
        table = None
        with suppress(ConfigError):
            table = self._parsed(text)
        if table is None or Counter(repr((row.params, row._measured)) for row in table) != Counter(map(repr, wanted)):
            message = f"`{self._path}` is not changed, as its rows would no longer read the same"
            raise refusal("cannot-update", message, "if a row to replace has an anchor, write out the rows that use it")
        for _, winner, params, _ in written:
            with suppress(ConfigError):  # the table may need further selectors
                if (answer := table.lookup(winner.arch, **winner.when)).params != params:
                    message = f"the row from `{winner.measured.run}` is never used, as an earlier one fits its case too"
                    self._warn(message, None, f"move it above `{shortened(answer.text.strip())}`")

    def _parsed(self, text: str) -> Table:
        return table_from(Source(f"{self._path}, with the new rows", FILES, text))


def _read(path: str) -> tuple[str, Table]:
    """A file that is missing, or has only comments, is an empty table."""
    report = Report()
    with refusing(report):
        source = read_source(path) if os.path.lexists(path) else Source(path, FILES, "")
        is_empty = read_yaml(source, report)[0] is None
    return source.text, Table(path, [], {}) if is_empty else table_from(source)


def _fits(row: Row, values: dict[str, Any]) -> bool:
    return all(name in values and condition.holds(values[name]) for name, condition in row._when.items())
