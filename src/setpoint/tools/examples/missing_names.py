"""Suggests the preamble for names that many examples take for granted."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterable

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Report
from setpoint.tools.examples.live_objects import namespace
from setpoint.tools.examples.requirements import is_met

_MANY = 3  # blocks that must lack a name
_MOST_NAMES = 5
_CUSTOMS = {
    "np": "numpy",
    "pd": "pandas",
    "pl": "polars",
    "plt": "matplotlib.pyplot",
    "sns": "seaborn",
    "xr": "xarray",
    "nx": "networkx",
    "tf": "tensorflow",
    "jnp": "jax.numpy",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
}


def definition_of(name: str, module: str | None) -> str:
    """The line that most likely defines a name for the examples of a module. It imports nothing."""
    package = (module or "").partition(".")[0]
    inside = sorted((each for each in sys.modules if package and each.partition(".")[0] == package), key=len)
    if holder := next((each for each in inside if name in namespace(sys.modules[each])), None):
        value = namespace(sys.modules[holder])[name]
        if not isinstance(value, type(sys)) or value.__name__.startswith(f"{package}."):
            return f"from {holder} import {name}"
    if name in _CUSTOMS:
        return f"import {_CUSTOMS[name]} as {name}"
    return f"import {name}" if is_met(f"module:{name}") else f"{name} = ..."


def hint(missing: Iterable[tuple[str, str]]) -> list[Diagnostic]:
    """At most one, from the name and the definition that each failed block lacks."""
    pairs = list(missing)
    common = Counter(name for name, _ in pairs).most_common(_MOST_NAMES)
    common = [(name, count) for name, count in common if count >= _MANY]
    if not common:
        return []
    lines = [Counter(line for each, line in pairs if each == name).most_common(1)[0][0] for name, _ in common]
    names = " or ".join(f"`{shortened(name)}`" for name, _ in common)
    message = f"{sum(count for _, count in common):,} blocks fail because nothing defines {names}"
    report = Report()
    report.warn("missing-name", message, None, f"set `preamble = {json.dumps('; '.join(lines))}`")
    return report.diagnostics()
