"""The comment `# setpoint: ignore[CODE, ...]`, for `lint` and `check`."""

from __future__ import annotations

import re

IGNORE_COMMENT = re.compile(r"#\s*setpoint:\s*ignore(?![\w-])(?:\s*\[([^\]]*)\]?)?")


def silences(comment: str, code: str) -> bool:
    """Whether it names this code, or names none."""
    codes = named_codes(comment)
    return code in codes or (not codes and IGNORE_COMMENT.search(comment) is not None)


def named_codes(comment: str) -> list[str]:
    return re.findall(r"[\w-]+", " ".join(IGNORE_COMMENT.findall(comment)))
