"""`dump` and `save`: a config as one file that loads back to it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection

from setpoint.api.resolved import Resolved
from setpoint.api.saving.given_configs import snapshot_of
from setpoint.api.saving.saver import Saver
from setpoint.diagnostics.ranks import is_first_rank
from setpoint.diagnostics.report import refusal
from setpoint.schema.codecs.given import Codecs
from setpoint.storage import write_atomically


def dump(
    config: object,
    /,
    *,
    changed_only: bool = False,
    origins: bool = False,
    types: Codecs | None = None,
    secrets: Collection[str] = (),
) -> str:
    """A config as self-contained YAML that loads back to an equal one. Secrets are left out.

    A `Resolved` gives its values from before `__post_init__`, so that a rerun does not apply it twice.

    Args:
        config: An instance of a schema, a mapping, or a `Resolved`.
        changed_only: Leave out what equals the defaults and the tuned values.
        origins: End each line with its value's origin. This takes a `Resolved`.
        types: As for `load`. A `Resolved` knows them already.
        secrets: As for `load`, with an instance or a mapping.
    """
    return _text(config, types, secrets, as_json=False, changed_only=changed_only, origins=origins)


def save(
    config: object,
    path: str | os.PathLike[str],
    /,
    *,
    changed_only: bool = False,
    origins: bool = False,
    types: Codecs | None = None,
    secrets: Collection[str] = (),
) -> None:
    """Write `dump`'s text, or JSON for a `.json` name, atomically. Missing folders are made.

    Of several ranks, only the first writes.

    Raises:
        ConfigError: If the file cannot be written.
    """
    name = os.fspath(path)
    if not name.lower().endswith((".yaml", ".yml", ".json")):
        raise refusal("unwritable-file", f"`{name}` would not load back", "end its name in `.yaml`, `.yml` or `.json`")
    if is_first_rank():
        as_json = name.lower().endswith(".json")
        write_atomically(
            name, _text(config, types, secrets, as_json=as_json, changed_only=changed_only, origins=origins)
        )


def _text(config: object, types: Codecs | None, secrets: Collection[str], **manner: bool) -> str:
    is_resolved = isinstance(config, Resolved)
    if manner["origins"] and not is_resolved:
        raise TypeError("only a `Resolved` knows its origins: ask `cli` or `load` for `Resolved[...]`")
    saver = Saver(snapshot_of(config, types, secrets), **manner)
    text = saver.text()
    for warning in saver.problems("warning") + (saver.forbidden_names(text) if is_resolved else []):
        warnings.warn(str(warning), stacklevel=3)
    return text
