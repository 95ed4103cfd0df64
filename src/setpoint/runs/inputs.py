"""What a run's saved config cannot hold, and a later attempt needs in order to have the same values."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any

from setpoint.runs import files
from setpoint.runs.launch_identity import is_placement
from setpoint.secrets import credentials


@dataclass
class Inputs:
    """Keys are dotted. None of it is secret.

    Attributes:
        launch: A digest of the script and its words.
        attempt: The attempt that wrote this.
        started: The time of the first launch, which `${now:}` gives.
        location: The run's folder, from the working folder.
        variables: The value of each variable that the config reads, or None if it was not set.
        calls: What each call of a resolver gave.
        names: The functions and classes that the saved config may have left to their defaults, by their keys.
        unnamed: The same for objects that have no name, each as its description.
        secrets: The keys of the secrets that were given.
        templates: How each computed value was written.
        placed: The keys that follow the launcher, such as one that reads LOCAL_RANK. Each attempt has its own values.
        digests: A digest of each value. Those that the last rank has otherwise are each rank's own.
        by_rank: The keys that have been found to be so.
    """

    launch: str = ""
    attempt: int = 0
    started: float | None = None
    location: str | None = None
    variables: dict[str, str | None] = field(default_factory=dict)
    calls: dict[str, Any] = field(default_factory=dict)
    names: dict[str, Any] = field(default_factory=dict)
    unnamed: dict[str, Any] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    templates: dict[str, str] = field(default_factory=dict)
    placed: list[str] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)
    by_rank: list[str] = field(default_factory=list)

    def write(self, records: str, name: str = files.INPUTS) -> None:
        """Raises ConfigError."""
        files.write_json(os.path.join(records, name), vars(self))


def read_inputs(records: str) -> Inputs:
    """Those of the first rank. A run that has none gives empty ones, with the attempt 0.

    The ranks of the next attempt may be replacing both files just now. The newer one has kept `by_rank`.
    """
    first, last = _read(records, files.INPUTS), _read(records, files.LAST_RANK)
    by_rank = set(max(first, last, key=lambda inputs: inputs.attempt).by_rank)
    if first.attempt == last.attempt:
        pairs = ((first.digests, last.digests), (first.calls, last.calls))
        by_rank = {key for ours, theirs in pairs for key, value in ours.items() if theirs.get(key, value) != value}
    return dataclasses.replace(first, by_rank=sorted(by_rank))


def _read(records: str, name: str) -> Inputs:
    inputs = Inputs()
    for key, value in files.read_record(records, name).items():
        if key in vars(inputs) and _fits(key, value, getattr(inputs, key)):
            setattr(inputs, key, value)
    return inputs


def _fits(key: str, value: Any, empty: object) -> bool:
    """A damaged entry counts as absent."""
    if type(value) is not {"started": float, "location": str}.get(key, type(empty)):
        return False
    if isinstance(value, dict) and key in ("variables", "templates"):
        return all(isinstance(item, str | None) for item in value.values())
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)


def may_be_stored(variable: str) -> bool:
    """Whether a variable counts as a setting. A credential does not, nor does one that tells where a process runs."""
    return not (credentials.is_secret_variable(variable) or is_placement(variable))
