"""Tells syntax that a later Python has from a mistake."""

import re
import sys

# Each is matched against the line at which the parser gave up.
_FEATURES = [
    ((3, 15), "a lazy import", r"^\s*lazy\s+(?:import|from)\s"),
    ((3, 14), "a template string", r"""(?i)(?<![\w'"%\\])(?:r?t|tr)["']\S"""),
    ((3, 14), "`except` without parentheses", r"^\s*except\*?\s+[\w.]+(?:\s*,\s*[\w.]+)+\s*:"),
    ((3, 13), "a default for a type parameter", r"^\s*(?:(?:async\s+)?def|class|type)\s+\w+\s*\[[^\]]*="),
    ((3, 12), "a list of type parameters", r"^\s*(?:(?:async\s+)?def|class)\s+\w+\s*\["),
    ((3, 12), "a `type` statement", r"^\s*type\s+\w+\s*[\[=]"),
    (
        (3, 12),
        "an f-string with its own quotes, a backslash or a line break in braces",
        r"""(?i)(?<!\w)(?:r?f|fr)(["'])(?:(?!\1).)*\{(?:(?!\1)[^{}])*(?:\1.*\}|\\.*\}|(?<=[{(\[,])$)""",
    ),
]


def newer_syntax(text: str, error: SyntaxError) -> str | None:
    """What the text has that the running Python is too old for, if that seems to be the cause of the error."""
    line = "".join(text.split("\n")[(error.lineno or 1) - 1 :][:1])[:500]
    found = ((version, what) for version, what, pattern in _FEATURES if re.search(pattern, line))
    version, what = next((each for each in found if each[0] > sys.version_info), ((0, 0), ""))
    if "f-string expression part cannot include" in error.msg:  # it may be reported at the end of a long string
        version, what = _FEATURES[-1][:2]
    if not what:
        return None
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"{what} needs Python {version[0]}.{version[1]}, which is newer than the running {running}"
