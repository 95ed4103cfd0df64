"""How to load one file that a command was given, where that is not as `load` would."""

from __future__ import annotations

from typing import NamedTuple

from setpoint.api.program import dialect_named
from setpoint.argv.request import Request
from setpoint.diagnostics.report import refusal
from setpoint.dialects.omegaconf_based import UNMARKED_WITH_LINKS
from setpoint.engine.loader import Loader
from setpoint.formats.dialect_signs import detected_dialect, has_links
from setpoint.formats.files import UNREAD, Files, unread_file
from setpoint.schema.shapes import UNTYPED


class Detected(NamedTuple):
    loader: Loader
    request: Request
    remark: str


def detected_load(loader: Loader, path: str, words: list[str], *, failed: bool, has_store: bool) -> Detected | None:
    """`path` is the first file among `words`. Raises ConfigError.

    A file with no sign of a dialect is looked for in a Hydra tree only if it `failed` to load alone.
    """
    files = Files()
    kind = detected_dialect(path, getattr(loader.catalog.root, "fields", ()), files)
    if kind in UNREAD:
        finding = unread_file(path, kind).finding
        raise refusal(finding.code, finding.message, at=finding.at)
    is_untyped = loader.catalog.root is UNTYPED
    leaves_open = loader.options.leaves_open or is_untyped
    if kind == "native" and is_untyped and has_links(path, files) and _may_follow_links(path):
        other = loader.replace(dialect=UNMARKED_WITH_LINKS, leaves_open=leaves_open)
        return Detected(other, other.parse(words), f"{path}: read with the files that it includes")
    if kind == "hydra" or (kind == "native" and failed and path in words and files.is_file(path)):
        from setpoint.tools.project.project import Project

        project = Project(loader, [path], has_store=has_store)
        if project.kinds[path] != "hydra":
            return None
        [(_, trial)] = project.trials([], None)
        root = str(trial.request.layers[0])
        given = [root if word == path else word for word in words]
        choice = f", as `{' '.join([root, *trial.words])}`" if project.workspace.spelt(path) != root else ""
        return Detected(trial.loader, trial.loader.parse([*trial.words, *given]), f"{path}: read as hydra{choice}")
    if kind == "native":
        return None
    other = loader.replace(dialect=dialect_named(kind), leaves_open=leaves_open)
    return Detected(other, other.parse(words), f"{path}: read as {kind}")


def _may_follow_links(path: str) -> bool:
    from setpoint.tools.project.workspace import Workspace

    return Workspace(path).may_follow_links
