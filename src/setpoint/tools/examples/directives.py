"""Reads `# doctest:` comments, and keeps what they put in force."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import get_args

from setpoint.diagnostics.hints import closest, shortened, suggest
from setpoint.tools.examples.model import Problem
from setpoint.tools.examples.settings import Flag

_FLAGS = ("SKIP", "SKIPBLOCK", "IGNORE_WANT", *get_args(Flag))
_NAMES = (*_FLAGS, "REQUIRES", "TIMEOUT", "SOLO")
_TAKE_A_REASON = ("SKIP", "SKIPBLOCK", "SOLO", "IGNORE_WANT")
# Other runners' directives, in our terms. Those without effect shape a report or loosen a comparison, so to ignore
# them cannot cause a false pass.
ALIASES = {
    **dict.fromkeys(("IGNORE_RESULT", "IGNORE_OUTPUT", "IGNORE_OUTPUT_3"), "+IGNORE_WANT"),
    "REMOTE_DATA": "+REQUIRES(env:REMOTE_DATA)",
    **dict.fromkeys(("REPORT_UDIFF", "REPORT_CDIFF", "REPORT_NDIFF", "REPORT_ONLY_FIRST_FAILURE", "FAIL_FAST"), ""),
    **dict.fromkeys(("IGNORE_WHITESPACE", "NORMALIZE_REPR", "FIX"), ""),
}
_PLATFORMS = ("linux", "darwin", "win32", "cygwin", "freebsd", "posix", "nt", "cpython", "pypy", "py2", "py3")

_MARKER = re.compile(r"#\s*(?:x?doctest\s*:|x?doc:(?=\s*[+-]))", re.IGNORECASE)
_NEAR_MARKER = re.compile(r"#\s*+([\w-]++)[\s:;]*+[+-][A-Z]{3}")
_OPTION = re.compile(r"([+-]?)\s*+(\w++)\s*+")
_SEPARATOR = re.compile(r"[\s,]*")
_QUOTED = re.compile(r"""\(\s*+(['"]).*?\1\s*+\)""")
_VARIES = re.compile(r"#\s*(?:may vary\b|random\s*(?:$|[#;,.:(]))", re.IGNORECASE)
_REQUIREMENT = re.compile(r"env:\w+(?:==.*)?|module:\w[\w.]*")


class _DirectiveError(Exception):
    def __init__(self, message: str, help: str | None) -> None:
        self.message, self.help = message, help


@dataclass(frozen=True)
class ActiveDirectives:
    """The directives that hold for a statement."""

    flags: frozenset[str]
    requires: tuple[str, ...] = ()
    reason: str = ""


def is_directive(comment: str) -> bool:
    return _MARKER.search(comment) is not None


def says_output_varies(text: str) -> bool:
    """Whether it has numpy's `# may vary` or `# random`. A comment such as `# random weights` is not that."""
    return "#" in text and _VARIES.search(text) is not None


class DirectiveReader:
    """Reads the comments of one block, and gathers what concerns the block as a whole.

    `declared` are the project's own directives, each with the built-in ones that it stands for.
    """

    def __init__(self, declared: Mapping[str, str]) -> None:
        self.aliases = ALIASES | {name.upper(): meaning for name, meaning in declared.items()}
        self.timeout: float | None = None
        self.solo = False
        self.problems: list[Problem] = []

    def read(self, comment: str, line: int, *states: ActiveDirectives) -> tuple[ActiveDirectives, ...]:
        """Each of `states` as the comment changes it."""
        try:
            for on, name, argument in self._expanded(comment, frozenset()):
                states = tuple(self._apply(on, name, argument, state) for state in states)
        except _DirectiveError as error:
            self.problems.append(Problem("bad-directive", error.message, line, help=error.help))
        return states

    def _expanded(self, comment: str, inside: frozenset[str]) -> Iterator[tuple[bool, str, str | None]]:
        for on, name, argument in _options(comment):
            if name in self.aliases and name not in inside:
                for inner_on, inner, own in self._expanded(f"# doctest: {self.aliases[name]}", inside | {name}):
                    yield on == inner_on, inner, argument if own is None else own
            elif name in _NAMES:
                yield on, name, argument
            else:
                hint = suggest(name, [*_NAMES, *(each for each, meaning in self.aliases.items() if meaning)], "names")
                if not hint or not hint.startswith("did you"):
                    hint = f'if it is your own, define it: `directives = {{ {shortened(name)} = "+SKIP" }}`'
                raise _DirectiveError(f"unknown directive `{shortened(name)}`", hint)

    def _apply(self, on: bool, name: str, argument: str | None, state: ActiveDirectives) -> ActiveDirectives:
        if name == "REQUIRES":
            named = [_requirement(text) for text in (argument or "").strip().removesuffix(",").split(",")]
            kept = [each for each in state.requires if each not in named]
            return replace(state, requires=tuple(dict.fromkeys([*kept, *named] if on else kept)))
        if name == "TIMEOUT":
            self.timeout = _seconds(argument or "") if on else self.timeout
        elif argument is not None and name not in _TAKE_A_REASON:
            raise _DirectiveError(f"the directive `{name}` takes no argument", f"write `{'+' if on else '-'}{name}`")
        elif name == "SOLO":
            self.solo = self.solo or on
        else:
            if name.startswith("SKIP"):
                state = replace(state, reason=(argument or "").strip().strip("'\""))
            return replace(state, flags=state.flags | {name} if on else state.flags - {name})
        return state


def _options(comment: str) -> Iterator[tuple[bool, str, str | None]]:
    """Each directive in a comment: whether it is turned on, its name and its argument."""
    marker = _MARKER.search(comment)
    if not marker and (near := _NEAR_MARKER.search(comment)) and closest(near[1], ["doctest", "xdoctest"], 0.8):
        raise _DirectiveError(f"`{shortened(comment)}` is not read as a directive", "start it with `# doctest:`")
    while marker:
        at = marker.end()
        while True:
            at = gap.end() if (gap := _SEPARATOR.match(comment, at)) else at
            if comment[at : at + 1] in ("", "#"):
                break
            option = _OPTION.match(comment, at)
            if not option:
                raise _DirectiveError(
                    f"cannot read the directive `{shortened(comment)}`",
                    "write it like `# doctest: +ELLIPSIS, +SKIP('why')`",
                )
            argument, at = _argument(comment, option.end())
            yield option[1] != "-", option[2].upper(), argument
        marker = _MARKER.search(comment, at)


def _argument(comment: str, start: int) -> tuple[str | None, int]:
    """What stands in the parentheses that open at `start`, if any do, and where they end."""
    if not comment.startswith("(", start):
        return None, start
    if quoted := _QUOTED.match(comment, start):
        return quoted[0][1:-1], quoted.end()
    depth = 0
    for at in range(start, len(comment)):
        depth += (comment[at] == "(") - (comment[at] == ")")
        if not depth:
            return comment[start + 1 : at], at + 1
    raise _DirectiveError(f"the directive `{shortened(comment)}` has an unclosed parenthesis", "add `)`")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise _DirectiveError("`TIMEOUT` needs a positive number of seconds", "write it like `+TIMEOUT(60)`")
    return seconds


def _requirement(written: str) -> str:
    text = written.strip().strip("'\"")
    if text.startswith("-") and text.strip("-"):
        return f"flag:{text.lstrip('-')}"
    kind, value = text.split(":", 1) if ":" in text else ("platform", text)
    kind, value = kind.strip().lower(), "==".join(part.strip() for part in value.split("==", 1))
    if kind == "platform" and value.lower() in _PLATFORMS:
        return f"platform:{value.lower()}"
    if _REQUIREMENT.fullmatch(f"{kind}:{value}"):
        return f"{kind}:{value}"
    if kind == "platform":
        guess = closest(value, _PLATFORMS)
    else:
        guess = f"{near}:{value}" if (near := closest(kind, ["env", "module", "platform"])) and near != kind else None
    forms = "write `env:NAME`, `env:NAME==VALUE`, `module:NAME` or a platform such as `linux`"
    message = f"unknown requirement `{shortened(text)}`" if text else "`REQUIRES` lacks a requirement"
    raise _DirectiveError(message, f"did you mean `{guess}`?" if guess else forms)
