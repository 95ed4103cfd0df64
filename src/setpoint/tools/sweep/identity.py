"""Names a run's folder after its config. All of this is part of the stored format."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from setpoint.engine.result import Result
from setpoint.formats.calls import calls_in
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.codecs.basic import spell
from setpoint.schema.encoder import has_secret
from setpoint.schema.shapes import TARGET_KEYS


class Identity(NamedTuple):
    """What makes two runs the same. Secrets are masked, and so play no part."""

    config: Any
    orders: list[list[str]]  # the keys of each dict whose order the program can see
    command: str  # the fingerprint of the command's words, or empty for a function

    @property
    def name(self) -> str:
        return fingerprint(list(self) if self.orders or self.command else self.config)

    @property
    def unordered_name(self) -> str:
        """Its name in a folder of format 1."""
        return self._replace(orders=[]).name


def identity_of(
    result: Result, command: str, variables: Mapping[str, str | None], timed: Mapping[KeyPath, str]
) -> Identity:
    """A mask also hides the text around a secret, so such interpolations count as written.

    Args:
        result: The run's config.
        command: The fingerprint of the command's words.
        variables: Those that a lazy config will read.
        timed: The values that the time went into, which count as they are written.
    """
    secrets = result.secret_paths
    written = {
        dotted(path): text
        for path, text in result.secret_templates.items()
        if not any(path[:end] in secrets for end in range(len(path)))  # the whole of a secret section plays no part
    }
    written |= {f"${name}": json.dumps(value) for name, value in variables.items()}
    data = _with(result.data, (), timed) if timed else result.data
    return Identity([data, written] if written else data, list(_orders(result, result.data, ())), command)


def timed_values(result: Result) -> dict[KeyPath, str]:
    """Each value that `${now:}` went into, as it is written. A lazy config has them so already."""
    templates = {} if result.is_raw else result.templates
    direct = {path: text for path, text in templates.items() if any(call.name == "now" for call in calls_in(text))}
    return direct | result.computed_from(set(direct))


def _with(data: Any, path: KeyPath, texts: Mapping[KeyPath, str]) -> Any:
    if path in texts and not has_secret(data):
        return texts[path]
    if isinstance(data, list):
        return [_with(item, (*path, str(index)), texts) for index, item in enumerate(data)]
    if isinstance(data, dict):
        return {key: _with(item, (*path, spell(key)), texts) for key, item in data.items()}
    return data


def _orders(result: Result, data: Any, path: KeyPath) -> Iterator[list[str]]:
    """The order of the top-level keys, of a class's fields and of a target's arguments means nothing."""
    if isinstance(data, list):
        for index, item in enumerate(data):
            if isinstance(item, list | dict):
                yield from _orders(result, item, (*path, str(index)))
    elif isinstance(data, dict):
        if path and len(data) > 1 and path not in result.sections and data.keys().isdisjoint(TARGET_KEYS):
            yield [spell(key) for key in data]
        for key in sorted((key for key, item in data.items() if isinstance(item, list | dict)), key=spell):
            yield from _orders(result, data[key], (*path, spell(key)))


def fingerprint(plain: Any) -> str:
    try:
        text = json.dumps(plain, sort_keys=True, default=repr)
    except TypeError:  # keys of several types cannot be sorted until they are text
        text = json.dumps(json.loads(json.dumps(plain, default=repr)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
