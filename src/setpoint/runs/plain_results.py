"""Any object as JSON's data, so that no result is lost for its type."""

from __future__ import annotations

import json
from collections import abc, deque
from contextlib import suppress
from typing import Any

from setpoint.diagnostics.limits import MAX_NESTING
from setpoint.schema.catalog import catalog_of
from setpoint.schema.encoder import stored_values
from setpoint.schema.queries import is_secret
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.secrets.scrubber import MASK

_MAX_BITS = 2048  # Python may refuse to write a longer number in decimal


def plain_result(value: Any, around: tuple[int, ...] = ()) -> Any:
    """A part that has no such form becomes its text, and the rest is kept."""
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        return hex(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in around or len(around) > MAX_NESTING:
        return "..."
    with suppress(Exception):  # the object's own code runs here
        if not isinstance(value, type):
            return _opened(value, (*around, id(value)))
    with suppress(Exception):
        return str(value)
    return f"<{type(value).__name__}>"


def _opened(value: Any, around: tuple[int, ...]) -> Any:
    if isinstance(value, abc.Mapping):
        plain: dict[str, Any] = {}
        for key, item in value.items():
            name = text if isinstance(text := plain_result(key, around), str) else json.dumps(text)
            while name in plain:  # `1` and `"1"` are two keys
                name += "'"
            plain[name] = plain_result(item, around)
        return plain
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain_result(value._asdict(), around)
    if isinstance(value, abc.Set):
        return sorted((plain_result(item, around) for item in value), key=str)
    if isinstance(value, list | tuple | deque | abc.MutableSequence | abc.ValuesView):
        return [plain_result(item, around) for item in value]
    if is_section_class(type(value)):
        section = catalog_of(dict).section(type(value))
        secrets = {name: MASK for name, field in section.fields.items() if is_secret(field.shape)}
        return plain_result(stored_values(value, section) | secrets, around)
    for method in ("to_dict", "tolist"):  # pandas's tables; numpy's and torch's arrays. A long double gives itself.
        if hasattr(value, method) and type(data := getattr(value, method)()) is not type(value):
            return plain_result(data, around)
    return str(value)
