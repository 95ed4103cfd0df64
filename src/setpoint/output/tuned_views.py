"""Tuned tables as people read them: rows, one answer, coverage and differences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from setpoint.output.json_text import origin_data
from setpoint.output.tables import aligned
from setpoint.output.yaml_text import document, inline, one_line
from setpoint.tuned.differences import Side, TableDifference
from setpoint.tuned.model import Answer, Row, Table, arch_key
from setpoint.values.trees import flat


def row_data(table: str, row: Row) -> dict[str, Any]:
    origin = origin_data(row.origin)
    return {"table": table, "arch": row.arch, "when": row.selectors, "params": row.params, "origin": origin}


def rows_text(rows: Iterable[Row]) -> str:
    lines = [[row.arch, selectors_text(row.selectors), params_text(row.params), str(row.origin)] for row in rows]
    return aligned(lines)


def answer_data(device: str, answer: Answer) -> dict[str, Any]:
    found = {"kind": answer.kind, "device": device, "arch": answer.arch, "params": answer.params}
    return found | {"origin": origin_data(answer.origin), "text": answer.text}


def answer_summary(device: str, answer: Answer) -> str:
    if answer.kind == "untuned":
        return one_line(f"untuned: no row applies to {device}")
    prefix = "" if answer.kind == "exact" else f"{device} takes "
    return one_line(f"{answer.kind}: {prefix}the row of {answer.arch} at {answer.origin}")


def tuned_architectures(table: Table) -> str:
    archs = table._tuned_architectures()
    return one_line(f"the table has rows for {', '.join(archs)}" if archs else "the table has no tuned rows")


def answer_text(device: str, answer: Answer) -> str:
    """YAML, so that it can be pasted into a config."""
    return f"# {answer_summary(device, answer)}\n" + (document(answer.params) if answer.params else "")


def coverage(tables: Mapping[str, Table]) -> dict[str, dict[str, dict[str, Any]]]:
    """For each table and architecture: the best kind of answer, whose rows give it, and how many there are."""
    names = {arch_key(arch): arch for table in tables.values() for arch in [*table._stand_ins, *table._known]}
    archs = [names[key] for key in sorted(names, key=lambda key: (len(key) if key[:3] == "gfx" else 99, key))]
    return {name: {arch: _cell(table, arch) for arch in archs} for name, table in tables.items()}


def _cell(table: Table, arch: str) -> dict[str, Any]:
    rows = [row for row in table._rows_for(arch) if row.params]
    if not rows:
        return {"kind": "untuned", "arch": None, "entries": 0}
    kind = "exact" if arch_key(rows[0].arch) == arch_key(arch) else "fallback"
    return {"kind": kind, "arch": rows[0].arch, "entries": len(rows)}


def coverage_text(grid: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> str:
    archs = list(next(iter(grid.values())))
    rows = [["", *archs]]
    for name, cells in grid.items():
        rows.append([name])
        for cell in cells.values():
            rows[-1].append({"exact": str(cell["entries"]), "fallback": f"({cell['arch']})"}.get(cell["kind"], "-"))
    tuned = [sum(cells[arch]["kind"] == "exact" for cells in grid.values()) for arch in archs]
    return aligned([*rows, ["tuned in", *(f"{count}/{len(grid)}" for count in tuned)]])


def difference_data(table: str, difference: TableDifference) -> dict[str, Any]:
    def data(side: Side | None) -> object:
        return {"value": side.value, "origin": origin_data(side.origin)} if side else None

    head = {"table": table, "subject": difference.subject, "arch": difference.arch, "when": difference.when}
    return head | {"left": data(difference.left), "right": data(difference.right)}


def difference_text(table: str, difference: TableDifference) -> str:
    is_row = difference.subject == "entry"
    subject = selectors_text(difference.when or {}) if is_row else f"({difference.subject})"
    rows = [
        [f"  {sign} {(params_text if is_row else inline)(side.value)}", str(side.origin)]
        for sign, side in (("-", difference.left), ("+", difference.right))
        if side
    ]
    return one_line("  ".join(filter(None, [table, difference.arch, subject]))) + "\n" + aligned(rows)


def selectors_text(selectors: Mapping[str, Any]) -> str:
    return _words(selectors) or "(any)"


def params_text(params: Mapping[str, Any]) -> str:
    return _words(flat(params)) or "(untuned)"


def _words(values: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={inline(value)}" for name, value in values.items())
