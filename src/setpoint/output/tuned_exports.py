"""Tuned tables for other programs: the plain format, and CSV."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from setpoint.output.tables import csv_text
from setpoint.output.yaml_text import document, inline, literal_key
from setpoint.tuned.differences import declarations
from setpoint.tuned.model import Table
from setpoint.tuned.plain import FORMAT
from setpoint.values.trees import flat


def table_yaml(table: Table) -> str:
    """Every selector is declared, so that reading it back infers nothing."""
    head = {"format": FORMAT} | {key: value for key, value in declarations(table).items() if value}
    lines = []
    for row in table:
        when = {"when": row.selectors} if row.selectors else {}
        lines.append(f"  - {inline(_as_data({'arch': row.arch, **when, 'params': row.params}))}\n")
    return document(_as_data(head)) + ("entries:\n" if lines else "entries: []\n") + "".join(lines)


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
