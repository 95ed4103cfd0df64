"""Finds the names under which source registers its classes and functions."""

from __future__ import annotations

import re

_ARGUMENTS = r"\((?:[^()]|\([^()]*+\))*+\)"
_BETWEEN = rf"(?:\s*+@[\w.]++(?:{_ARGUMENTS})?+|\s*+#.*+)*+"  # further decorators, and comments
_DECORATED = re.compile(rf"@[\w.]*?(?i:regist)[\w.]*+({_ARGUMENTS})?+(?={_BETWEEN}\s*+(?:class|def) (\w++))")
_QUOTED = r"""["']([\w./-]++)["']"""
_CALLED = re.compile(rf"\.register(?:_module|_subclass)?\(\s*+(?:name *= *)?{_QUOTED},\s*+(?:\w+ *= *)?(\w++)\s*[,)]")


def registered_in(text: str) -> list[tuple[str, str]]:
    """Each name with the variable that holds its class, as by `@MODELS.register_module()` or `register("a", A)`."""
    decorated = [
        (name, variable)
        for arguments, variable in _DECORATED.findall(text)
        for name in re.findall(_QUOTED, arguments) or [variable]
    ]
    return list(dict.fromkeys([*decorated, *_CALLED.findall(text)]))
