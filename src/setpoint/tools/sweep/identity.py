"""Names a run's folder after its config. All of this is part of the stored format."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple

from setpoint.api.saving.snapshots import Snapshot
from setpoint.engine.options import Cache
from setpoint.formats.calls import calls_in
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.encoder import has_secret
from setpoint.schema.shapes import TARGET_KEYS
from setpoint.values.trees import spell


class Identity(NamedTuple):
    """What makes two runs the same. Secrets are masked, and so play no part."""

    config: Any
    orders: list[list[str]]  # the keys of each dict whose order the program can see
    command: str  # the fingerprint of the command's words, or empty for a function

    def names(self, cache: Cache | None = None) -> tuple[str, str]:
        """Its name, and the one that it has in a folder of format 1, which took no account of orders."""
        config = _text_of_config(self.config, cache)
        unordered = _digest(f"[{config}, [], {json.dumps(self.command)}]" if self.command else config)
        if not self.orders:
            return unordered, unordered
        return _digest(f"[{config}, {json.dumps(self.orders)}, {json.dumps(self.command)}]"), unordered


def identity_of(
    snapshot: Snapshot, command: str, variables: Mapping[str, str | None], timed: Mapping[KeyPath, str]
) -> Identity:
    """A mask also hides the text around a secret, so such interpolations count as written.

    Args:
        snapshot: The run's config.
        command: The fingerprint of the command's words.
        variables: Those that a lazy config will read.
        timed: The values that the time went into, which count as they are written.
    """
    secrets = snapshot.redactor.paths
    written = {
        dotted(path): text
        for path, text in snapshot.secret_templates.items()
        if not any(path[:end] in secrets for end in range(len(path)))  # the whole of a secret section plays no part
    }
    written |= {f"${name}": json.dumps(value) for name, value in variables.items()}
    data = _with(snapshot.data, (), timed) if timed else snapshot.data
    orders = _orders(snapshot, snapshot.data, ()) if isinstance(snapshot.data, dict | list) else []
    return Identity([data, written] if written else data, orders, command)


def timed_values(snapshot: Snapshot) -> dict[KeyPath, str]:
    """Each value that `${now:}` went into, as it is written. A lazy config has them so already."""
    templates = {} if snapshot.is_raw else snapshot.templates
    direct = {path: text for path, text in templates.items() if any(call.name == "now" for call in calls_in(text))}
    return direct | snapshot.computations.computed_from(set(direct))


def _with(data: Any, path: KeyPath, texts: Mapping[KeyPath, str]) -> Any:
    if path in texts and not has_secret(data):
        return texts[path]
    if isinstance(data, list):
        return [_with(item, (*path, str(index)), texts) for index, item in enumerate(data)]
    if isinstance(data, dict):
        return {key: _with(item, (*path, spell(key)), texts) for key, item in data.items()}
    return data


def _orders(snapshot: Snapshot, data: Any, path: KeyPath) -> list[list[str]]:
    """The order of the top-level keys, of a class's fields and of a target's arguments means nothing."""
    cache = snapshot.result.options.cache if len(path) == 1 else None
    if cache and (known := cache.get(data, ("orders", path))) is not None:
        return list(known)
    orders = []
    if isinstance(data, dict):
        if path and len(data) > 1 and path not in snapshot.sections and data.keys().isdisjoint(TARGET_KEYS):
            orders.append([spell(key) for key in data])
        inner = sorted(
            ((spell(key), item) for key, item in data.items() if isinstance(item, list | dict)), key=itemgetter(0)
        )
    else:
        inner = [(str(index), item) for index, item in enumerate(data) if isinstance(item, list | dict)]
    for key, item in inner:
        orders += _orders(snapshot, item, (*path, key))
    if cache:
        cache.put(data, ("orders", path), orders)
    return orders


def fingerprint(plain: Any) -> str:
    return _digest(_text_of(plain))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _text_of(plain: Any) -> str:
    try:
        return json.dumps(plain, sort_keys=True, default=repr)
    except TypeError:  # keys of several types cannot be sorted until they are text
        return json.dumps(json.loads(json.dumps(plain, default=repr)), sort_keys=True)


def _text_of_config(config: Any, cache: Cache | None) -> str:
    """The same text, in which a section that an earlier point had too is not written again."""
    if cache is None or not isinstance(config, dict) or not all(type(key) is str for key in config):
        return _text_of(config)
    entries = []
    for key in sorted(config):
        entry = cache.get(config[key], ("text", key))
        if entry is None:
            try:
                entry = json.dumps({key: config[key]}, sort_keys=True, default=repr)[1:-1]
            except TypeError:
                return _text_of(config)
            cache.put(config[key], ("text", key), entry)
        entries.append(entry)
    return "{" + ", ".join(entries) + "}"
