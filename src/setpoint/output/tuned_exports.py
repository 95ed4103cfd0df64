"""Tuned tables for other programs: the plain format, and CSV."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from setpoint.output.tables import csv_text
from setpoint.output.yaml_text import document, inline, literal_key
from setpoint.tuned.differences import declarations
from setpoint.tuned.model import Measurement, Table
from setpoint.tuned.plain import FORMAT
from setpoint.values.trees import flat


def table_yaml(table: Table) -> str:
    """Every selector is declared, so that reading it back infers nothing. It has the oldest format that can hold it."""
    head = {"format": FORMAT if any(row._measured for row in table) else 1}
    head |= {key: value for key, value in declarations(table).items() if value}
    lines = [f"  - {row_yaml(row.arch, row.selectors, row.params, row._measured)}\n" for row in table]
    return document(_as_data(head)) + ("entries:\n" if lines else "entries: []\n") + "".join(lines)


def row_yaml(arch: str, when: dict[str, Any], params: dict[str, Any], measured: Measurement | None) -> str:
    """On one line."""
    data: dict[str, Any] = {"arch": arch, **({"when": when} if when else {}), "params": params}
    return inline(_as_data(data | ({"measured": measured.data()} if measured else {})))


def _as_data(value: Any) -> Any:
    """A key that is spelt like `_base_` must not be read back as one."""
    if isinstance(value, dict):
        return {literal_key(key): _as_data(item) for key, item in value.items()}
    return [_as_data(item) for item in value] if isinstance(value, list | tuple) else value


def tables_csv(tables: Mapping[str, Table]) -> str:
    records = [
        {"table": name, "arch": row.arch, "source": row.origin.source, "line": row.origin.line}
        | {f"when.{key}": value for key, value in row.selectors.items()}
        | {f"params.{key}": value for key, value in flat(row.params).items()}
        for name, table in tables.items()
        for row in table
    ]
    keys = dict.fromkeys(key for record in records for key in record)
    inner = [key for prefix in ("when.", "params.") for key in keys if key.startswith(prefix)]
    columns = ["table", "arch", *inner, "source", "line"]
    return csv_text([columns, *([record.get(column, "") for column in columns] for record in records)])
