"""The settings of a run: the flags, over `[tool.setpoint.examples]`, over a preset, with pytest's doctest flags."""

from __future__ import annotations

import configparser
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from setpoint.api.launch.entry import load
from setpoint.api.project import project_settings
from setpoint.diagnostics.model import Diagnostic
from setpoint.diagnostics.report import Fatal, Report, refusal
from setpoint.formats.edits import Edit
from setpoint.formats.files import read_source
from setpoint.tools.examples.directives import ActiveDirectives, DirectiveReader
from setpoint.tools.examples.settings import PRESETS, ExampleSettings, Flag, with_preset

# In the order in which pytest tries them, each with its section.
_PYTEST_FILES = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def read_settings(
    edits: Sequence[Edit] = (), pytest_flags: Sequence[str] | None = None
) -> tuple[ExampleSettings, list[Diagnostic]]:
    """The settings and the warnings. `pytest_flags` are read from its files, if not given. Raises ConfigError."""
    values = PRESETS.get(project_settings(ExampleSettings, "examples", edits).value.preset or "", {})
    resolved = project_settings(ExampleSettings, "examples", edits, default=values)
    settings = with_preset(resolved.value, load(ExampleSettings, default=values))
    reader, state = DirectiveReader(settings.directives), ActiveDirectives(frozenset())
    for name in settings.directives:
        reader.read(f"# doctest: +{name}", 0, state)
        if reader.problems:
            raise refusal("bad-directive", f"`directives` cannot define `{name}`: {reader.problems[0].message}")
    if settings.collect == "sphinx":
        return settings, list(resolved.warnings)
    for name in _pytest_flags() if pytest_flags is None else pytest_flags:
        (state,) = reader.read(f"# doctest: +{name}", 0, state)
    report = Report()
    for problem in reader.problems:
        report.warn("bad-directive", f"pytest's `doctest_optionflags` has an {problem.message}", None, problem.help)
    flags = [flag for flag in get_args(Flag) if flag in state.flags or flag in settings.flags]
    return replace(settings, flags=flags), [*resolved.warnings, *report.diagnostics()]


def _pytest_flags() -> list[str]:
    for folder in (Path.cwd(), *Path.cwd().parents):
        for name, section in _PYTEST_FILES.items():
            if (folder / name).is_file() and (flags := _flags_in(folder / name, section)) is not None:
                return flags
    return []


def _flags_in(path: Path, section: str) -> list[str] | None:
    """None if pytest would look further."""
    try:
        text = read_source(str(path)).text
        if path.suffix == ".toml":
            tables: Any = tomllib.loads(text)
            tables = tables.get("tool", {}) if path.name == "pyproject.toml" else tables
        else:
            tables = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
            tables.read_file(text.splitlines(), str(path))
        if section not in tables:
            return [] if "pytest" in path.name else None
        flags = (tables[section].get("ini_options") or tables[section]).get("doctest_optionflags", [])
        return flags.split() if isinstance(flags, str) else [str(flag) for flag in flags]
    except (Fatal, configparser.Error, tomllib.TOMLDecodeError) as error:
        raise refusal("syntax", f"`{path}` cannot be read for pytest's settings: {error}") from None
    except (AttributeError, TypeError):
        raise refusal("invalid-value", f"pytest's settings in `{path}` have a value of the wrong type") from None
