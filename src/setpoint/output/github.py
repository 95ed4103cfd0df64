"""Diagnostics as the workflow commands that GitHub Actions shows beside the lines of a pull request."""

from __future__ import annotations

import os

from setpoint.diagnostics.model import Diagnostic, Origin
from setpoint.diagnostics.text import neutralised

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(diagnostic: Diagnostic) -> str:
    """The message names the place too: GitHub keeps ten annotations of a step, and its log shows no properties."""
    origin, detail = diagnostic.origin, diagnostic._detail
    properties: dict[str, object] = {}
    place = f"{origin}: " if origin else ""
    if origin and (origin.line or os.path.isfile(origin.source)):
        # GitHub matches a path against the root of the repository.
        file = os.path.relpath(origin.source, os.environ.get("GITHUB_WORKSPACE")).replace(os.sep, "/")
        properties = {"file": file, "line": origin.line, "col": origin.column}
        place = f"{Origin(file, origin.line, origin.column)}: "
    properties["title"] = diagnostic.code
    listing = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
    remedy = [f"help: {detail.help}"] if detail.help else []
    message = "\n".join([place + diagnostic.message, *detail.notes, *remedy])
    return neutralised(f"::{diagnostic.severity} {listing}::{message.translate(_IN_MESSAGE)}\n")
