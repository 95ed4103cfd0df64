"""What a reader is meant to fill in or leave out. It becomes open text of the same length."""

from __future__ import annotations

import re

from setpoint.tools.shell.text import OPEN

_IN_A_SCRIPT = re.compile(r"""(?<![<\w)])<[A-Za-z][^<>\n"'|;&$]*+(?<![\s\d])>|(?<==)<[\w /.-]++>""")
_IN_A_PAGE = re.compile(
    r"""(?<!<)<(?![\s<(])(?:[^<>\n"]|"[^"<>\n]*+"|<[^<>\n"]*+>)++(?<!\s)>(?:\)(?= *+\\?$))?"""  # <path to data>
    r"""|(?<=[=\s])<[^<>\n"]++>(?= *+\\$)"""
    r"""|(?<=\s)\[(?![\s\[])(?:[^\[\]\n"']|\[[^\[\]\n"']*+\])++\](?!\S)"""  # [--resume]
    r"""|(?<=\s)\((?![\s(])[^()\n"'`]++\)(?=[ \t]*+\\?$)"""  # (optional)
    r"""|(?<=\s)\(--[\w =-]++\)"""
    r"""|\$?\{\{[^{}\n]*+\}\}|\$\{\w++[ /][^{}\n]*+\}"""
    r"""|(?<![./])\.{3,}+(?!/)|…|^[ \t]*+(?:OR|or)[ \t]*+$""",
    re.MULTILINE,
)
_OPEN_LINE = re.compile(
    rf"(?m)^([^#\n]*[^#\s\\])((?:[ \t]*+\\?\n[ \t]*+{OPEN}[ \t{OPEN}]*+(?=\\?[ \t]*+(?:#.*+)?$))++)"
)
_AFTER_ELLIPSIS = re.compile(r"(?m)(?:\.\.\.|…|\]|\b(?:OR|or))[ \t]*+(?:#.*+)?\n(?=[ \t]*+(?:--?\w|[+~]*+\w[\w.]*+=))")
_STANDS_FOR_A_VALUE = re.compile(
    r"(?:^|[_/-])(?:your|my|some|xx+|foo|bar)(?:$|[_/-])|^[A-Z][A-Z_]*$|^[a-zA-Z]$|path/to|^(?:key|value|args?|options?)\d?$"
)
_LISTS_VALUES = re.compile(r"[|/,{}\[\]()*]")


def is_placeholder(value: str, *, has_lists: bool = False) -> bool:
    """For a value on a page, such as `N`, `your_model` or `{a,b}`."""
    return bool(_STANDS_FOR_A_VALUE.search(value) or _LISTS_VALUES.search(value[:1] if has_lists else value))


def in_script(chars: str) -> str:
    """As in `DATA=<Specify path>`."""
    return _IN_A_SCRIPT.sub(_opened, chars)


def in_page(chars: str) -> str:
    """A line that only stands for more arguments needs no backslashes around it."""
    opened = _IN_A_PAGE.sub(_opened, chars)
    if OPEN not in opened:
        return opened
    for found in _AFTER_ELLIPSIS.finditer(chars):
        if opened[found.start()] == OPEN:
            start = found.start() + len(re.split(r"[ \t#\n]", found[0])[0])
            opened = opened[:start] + " " * (found.end() - start) + opened[found.end() :]
    return _OPEN_LINE.sub(lambda found: found[1] + found[2].replace("\n", " ").replace("\\", " "), opened)


def _opened(found: re.Match[str]) -> str:
    return OPEN * len(found[0])
