"""Whether this machine has what an example requires."""

from __future__ import annotations

import importlib.util
import os
import re
import sys


def is_met(requirement: str) -> bool:
    """`requirement` is `KIND:NAME`. A module may also be a distribution with versions, as in `module:numpy>=2`."""
    kind, _, name = requirement.partition(":")
    if kind == "env":
        name, equals, value = name.partition("==")
        return os.environ.get(name) == value if equals else bool(os.environ.get(name))
    if kind == "module":
        return _is_importable(name) if re.fullmatch(r"[\w.]+", name) else _is_installed(name)
    if kind == "python":
        from packaging.specifiers import SpecifierSet

        return SpecifierSet(name).contains(".".join(map(str, sys.version_info[:3])))
    return kind == "platform" and (sys.platform.startswith(name) or name in (os.name, sys.implementation.name, "py3"))


def _is_importable(name: str) -> bool:
    try:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    except (ImportError, ValueError):
        return False


def _is_installed(text: str) -> bool:
    from importlib.metadata import PackageNotFoundError, version

    from packaging.requirements import Requirement

    wanted = Requirement(text)
    try:
        return wanted.specifier.contains(version(wanted.name), prereleases=True)
    except PackageNotFoundError:
        return False
