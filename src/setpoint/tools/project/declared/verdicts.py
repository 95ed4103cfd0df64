"""All that counts against a mapping that a declaration has read."""

from __future__ import annotations

from setpoint.diagnostics.report import Finding
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.misfits import Misfits
from setpoint.tools.project.declared.probes import Probe
from setpoint.tools.project.declared.stray_keys import StrayKeys


def findings_of(code: Code, probe: Probe, *, is_certain: bool) -> list[Finding]:
    """Types are judged only where it is certain that the mapping is for the declaration."""
    found = list(StrayKeys(code, probe).findings(is_certain=is_certain))
    if is_certain:
        found += Misfits(code, probe).findings()
    return found
