"""Finds the text of a secret inside other values, where no reference shows that it got there."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from setpoint.formats.nodes import KeyPath, dotted
from setpoint.formats.templates import escaped
from setpoint.schema.encoder import texts_of

_SHORTEST = 6  # shorter text turns up in other values by chance


def copies_of(secrets: Mapping[KeyPath, Any], data: Any) -> dict[KeyPath, str]:
    """Each text in the masked data that holds one of the secrets, with references to them in their place."""
    texts = (found for at, value in secrets.items() for found in texts_of(value, at))
    homes = {text: path for path, text in texts if len(text) >= _SHORTEST}
    if not homes:
        return {}
    pattern = re.compile("({})".format("|".join(map(re.escape, sorted(homes, key=len, reverse=True)))))
    found = {}
    for path, text in texts_of(data):
        if len(parts := pattern.split(text)) > 1:
            # Escaping the text before a reference together with its `${` doubles any backslash at its end.
            pairs = zip(parts[::2], parts[1::2], strict=False)
            start = "".join(f"{escaped(before + '${')[:-3]}${{{dotted(homes[secret])}}}" for before, secret in pairs)
            found[path] = start + escaped(parts[-1])
    return found
