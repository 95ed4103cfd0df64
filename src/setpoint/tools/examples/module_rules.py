"""What a module's `__doctest_skip__` and `__doctest_requires__` say about its docstrings."""

from __future__ import annotations

import sys
from dataclasses import replace
from fnmatch import fnmatchcase

from setpoint.tools.examples.live_objects import namespace
from setpoint.tools.examples.model import Passage


def with_module_rules(passage: Passage) -> Passage:
    """Their patterns are globs over the names in the module, where `.` is the module's own docstring."""
    members = namespace(sys.modules.get(passage.module or ""))
    name = passage.name.removeprefix(f"{passage.module}.")

    def applies(patterns: object) -> bool:
        return any(fnmatchcase("." if name == "__doc__" else name, each) for each in _strings(patterns))

    if applies(members.get("__doctest_skip__")):
        passage = replace(passage, skip="it is listed in `__doctest_skip__`")
    if isinstance(needs := members.get("__doctest_requires__"), dict):
        modules = [each for patterns, names in needs.items() if applies(patterns) for each in _strings(names)]
        passage = replace(passage, requires=tuple(f"module:{each}" for each in modules))
    return passage


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list | tuple | set) else [value]) if isinstance(each, str)]
