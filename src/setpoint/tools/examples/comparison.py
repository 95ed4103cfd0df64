"""Decides whether what an example printed or raised is what its author wrote, and shows where it is not."""

from __future__ import annotations

import math
import re
import traceback
from collections.abc import Callable, Container
from itertools import pairwise
from typing import NamedTuple

from setpoint.tools.examples.excerpts import BLANKLINE, excerpt
from setpoint.tools.examples.printed_values import is_close, same_values
from setpoint.tools.examples.settings import ExampleSettings

# These are words, not numbers: `0x1f`, `3d`, `1.2.3` and `007`.
_TOKEN = re.compile(
    r"""
    (?P<number> (?> (?: [+-] [ \t]* )?
        (?: (?: (?: 0 | [1-9][0-9]* ) (?: \. (?! \.\. ) [0-9]* )? | \.[0-9]+ ) (?: [eE] [+-]? [0-9]+ )? | nan | inf ) j?
    ) (?! \w | \.[0-9] ) )
    | \w+ (?: \.[0-9]\w* )*
    | \.\.\.
    | \S
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""(?<!\w)[bu]?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")""")
_SPACING = re.compile(r"(\s*)[+-]?(\s*)")  # before a token, and after a number's sign
_CHARACTER = re.compile(r".", re.DOTALL)
_VISIBLE_CHARACTER = re.compile(r"\S|(?<=\S)\s(?=\s*\S)")
_WILDCARD = re.compile(r"\.\.\.(?!\.)")
_TRACEBACK = re.compile(r"Traceback \((?:most recent call last|innermost last)\):\s*$", re.MULTILINE)
_GROUP_TRACEBACK = re.compile(r" *\+ Exception Group Traceback ")
_PREFIXES = {"ALLOW_UNICODE": "u", "ALLOW_BYTES": "b"}
_NUMERIC = {"NUMBER", "FLOAT_CMP"}  # flags that make even an exact comparison read numbers


class _Token(NamedTuple):
    text: str
    start: int
    end: int
    value: float | None = None
    is_int: bool = False
    open_start: bool = False  # it touches a `...`, so it may be only a part of the printed token
    open_end: bool = False
    spaced: str | None = None  # as it is written, with the whitespace before it, where that counts


def matches(want: str, got: str, flags: frozenset[str], settings: ExampleSettings) -> bool:
    """Whether the output `got` is the written `want`."""
    want, got = _rewritten(want, flags, settings), _rewritten(got, flags, settings)
    if settings.compare == "exact":
        want, got = (text.encode("ascii", "backslashreplace").decode() for text in (want, got))
        if "DONT_ACCEPT_TRUE_FOR_1" not in flags and (want, got) in (("1\n", "True\n"), ("0\n", "False\n")):
            return True
    if want == got:
        return True
    want, got = _with_blank_lines(want, got, flags)
    if settings.compare == "exact":
        return _same_text(want, got, flags) or bool(flags & _NUMERIC and not _mismatch(want, got, flags, settings))
    if _mismatch(want, got, flags, settings) is None:
        return True
    loose = flags | {"NORMALIZE_WHITESPACE"}
    if _same_text(want, got, loose):
        # Either a wildcard cuts through a token, or the only difference is whitespace that counts.
        return _mismatch(want, got, loose, settings) is not None
    return settings.compare == "values" and same_values(want, got, settings)


def expected_exception(want: str) -> str | None:
    """The `Type: message` part of a written traceback, with its notes. None if `want` is not a traceback."""
    if _GROUP_TRACEBACK.match(want):
        return "".join(f"{line}\n" for line in re.findall(r"(?m)^ *\| (?!(?:Exception Group )?Traceback )(\w.*)", want))
    header = _TRACEBACK.match(want)
    message = header and re.search(r"^\w", want[header.end() :], re.MULTILINE)
    return message.string[message.start() :] if message else None


def exception_text(error: BaseException) -> str:
    """The end of the error's traceback: its type, its message and its notes."""
    lines = traceback.format_exception_only(error)
    # A SyntaxError first quotes its place, indented.
    first = next((index for index, line in enumerate(lines) if not line.startswith(" ")), 0)
    return "".join(lines[first:])


def _with_members(error: BaseException) -> str:
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return exception_text(error) + "".join(map(_with_members, members))


def exception_matches(expected: str, error: BaseException, flags: frozenset[str], settings: ExampleSettings) -> bool:
    """Whether `error` is the one that `expected_exception` found written."""
    got = exception_text(error)
    if any(matches(expected, text, flags, settings) for text in {got, _with_members(error)}):
        return True
    written, printed = (re.split(r"[:\n]", text, maxsplit=1)[0] for text in (expected, got))
    if "IGNORE_EXCEPTION_DETAIL" in flags:
        return matches(written.rpartition(".")[2], printed.rpartition(".")[2], flags, settings)
    if settings.compare == "exact":
        return False
    # Any part of the prefix may be left out, since a package re-exports its errors, but none may be wrong.
    *prefix, name = written.strip().split(".")
    *path, actual = f"{type(error).__module__}.{type(error).__qualname__}".split(".")
    remaining = iter(path)
    same_type = name == actual and all(part in remaining for part in prefix)
    return same_type and matches(expected[len(written) :], got[len(printed) :], flags, settings)


def difference(want: str, got: str, flags: frozenset[str], settings: ExampleSettings) -> list[str]:
    """Both outputs as they were compared, with the first difference that counts underlined in each."""
    want, got = _with_blank_lines(_rewritten(want, flags, settings), _rewritten(got, flags, settings), flags)
    written, printed = [range(t.start, t.end) for t in _mismatch(want, got, flags, settings) or ()] or (None, None)
    return [*excerpt("expected", want, written), *excerpt("got", got, printed)]


def _rewritten(text: str, flags: frozenset[str], settings: ExampleSettings) -> str:
    if prefixes := "".join(letters for flag, letters in _PREFIXES.items() if flag in flags):
        text = _QUOTED.sub(lambda string: string[0].lstrip(prefixes), text)
    for pattern, replacement in settings.rewrites.items():
        text = re.sub(pattern, replacement, text)
    return text


def _with_blank_lines(want: str, got: str, flags: frozenset[str]) -> tuple[str, str]:
    if "DONT_ACCEPT_BLANKLINE" in flags:
        return want, got
    return re.sub(rf"(?m)^{BLANKLINE}\s*?$", "", want), re.sub(r"(?m)^[^\S\n]++$", "", got)


def _same_text(want: str, got: str, flags: frozenset[str]) -> bool:
    if "NORMALIZE_WHITESPACE" in flags:
        want, got = " ".join(want.split()), " ".join(got.split())
    if "ELLIPSIS" not in flags or "..." not in want:
        return want == got
    first, *middle, last = want.split("...")
    position, end = len(first), len(got) - len(last)
    if position > end or not got.startswith(first) or not got.endswith(last):
        return False
    for piece in middle:
        position = got.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def _mismatch(want: str, got: str, flags: frozenset[str], settings: ExampleSettings) -> tuple[_Token, _Token] | None:
    """The first written token that has no counterpart, and what stands in its place.

    Each run of tokens between two `...` takes the earliest place that fits, which leaves the most room for the rest.
    So no choice is ever taken back, and the time is at worst the product of the two lengths.
    """
    pattern, exact = _TOKEN, settings.compare == "exact"
    if exact and not flags & _NUMERIC:
        pattern = _VISIBLE_CHARACTER if "NORMALIZE_WHITESPACE" in flags else _CHARACTER
    runs = _runs(want, pattern) if "ELLIPSIS" in flags else [_tokens(want, pattern, 0, len(want))]
    strings = [found.span() for found in _QUOTED.finditer(got)]
    quoted = {at for start, end in strings for at in range(start, end)}  # digits there are text
    printed = [t._replace(value=None) if t.start in quoted else t for t in _tokens(got, pattern, 0, len(got))]
    if pattern is _TOKEN and "NORMALIZE_WHITESPACE" not in flags:
        in_strings = quoted - {start for start, _ in strings}
        printed = _with_spacing(printed, got, range(len(got)) if exact else in_strings)
        runs = [_with_spacing(run, want, range(len(want))) for run in runs]
    # With a token for the end of the text, a missing or a further token is a difference like any other.
    runs[-1].append(_end_of(want))
    printed.append(_end_of(got))
    same = _comparer(flags, settings)
    position = 0
    for number, run in enumerate(runs):
        longest, at = -1, position
        stop = len(printed) if number else 1  # no wildcard precedes the first run, so it must match at the start
        for start in range(position, stop):
            length = 0
            while length < len(run) and same(run[length], printed[start + length]):
                length += 1
            if length > longest:
                longest, at = length, start
            if length == len(run):
                break
        if longest < len(run):
            return run[longest], printed[at + longest]
        position = at + longest
    return None


def _with_spacing(tokens: list[_Token], text: str, counts: Container[int]) -> list[_Token]:
    """`counts` has the places at which whitespace matters. What precedes the first token never does."""
    return tokens[:1] + [
        token._replace(spaced=text[before.end : token.end]) if token.start in counts else token
        for before, token in pairwise(tokens)
    ]


def _end_of(text: str) -> _Token:
    end = len(text.removesuffix("\n"))
    return _Token("", end, end)


def _runs(want: str, pattern: re.Pattern[str]) -> list[list[_Token]]:
    """The tokens before, between and after the wildcards."""
    edges = [0, *(edge for wildcard in _WILDCARD.finditer(want) for edge in wildcard.span()), len(want)]
    return [
        [
            token._replace(open_start=0 < start == token.start, open_end=token.end == end < len(want))
            for token in _tokens(want, pattern, start, end)
        ]
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]


def _tokens(text: str, pattern: re.Pattern[str], start: int, end: int) -> list[_Token]:
    tokens: list[_Token] = []
    for found in pattern.finditer(text, start, end):
        if found.lastgroup != "number":
            tokens.append(_Token(found[0], *found.span()))
            continue
        number = "".join(found[0].split())
        value = float(number.removesuffix("j"))
        overflows = math.isinf(value) and "inf" not in number
        if number.endswith("j") and number[0] in "+-" and tokens and tokens[-1].is_int:
            tokens[-1] = tokens[-1]._replace(is_int=False)  # Python prints the real part of `1.0+2j` as `1`
        tokens.append(_Token(number, *found.span(), None if overflows else value, number.lstrip("+-").isdigit()))
    return tokens


def _comparer(flags: frozenset[str], settings: ExampleSettings) -> Callable[[_Token, _Token], bool]:
    exact = settings.compare == "exact"
    atol = 1e-8 if settings.atol is None and "FLOAT_CMP" in flags else settings.atol

    def same(want: _Token, got: _Token) -> bool:
        if want.spaced and got.spaced and want.spaced != got.spaced:
            written, printed = (_SPACING.match(each).groups() for each in (want.spaced, got.spaced))  # type: ignore[union-attr]
            if written != printed and (exact or "\n" not in want.spaced):  # a long string may be wrapped
                return False
        if want.text == got.text:
            return True
        if want.open_start and want.open_end:
            return want.text in got.text
        if (want.open_end and got.text.startswith(want.text)) or (want.open_start and got.text.endswith(want.text)):
            return True
        if want.value is None or got.value is None or want.text.endswith("j") != got.text.endswith("j"):
            return False
        if (want.is_int and got.is_int) or (want.is_int != got.is_int and not settings.ints_match_floats):
            return False
        signs = {want.text[0], got.text[0]}
        if "+" in signs and not signs <= {"+", "-"}:  # `a + 1.0` is not `a 1.0`
            return False
        is_rounded = "NUMBER" in flags and math.isfinite(want.value) and not want.is_int
        if is_rounded and abs(got.value - want.value) <= _last_digit(want.text.removesuffix("j")):
            return True
        return (not exact or "FLOAT_CMP" in flags) and is_close(want.value, got.value, settings.rtol, atol)

    return same


def _last_digit(number: str) -> float:
    """What the last written digit is worth: 0.01 for `3.14`, and 100 for `1.5e3`."""
    mantissa, _, exponent = number.lower().partition("e")
    return float(f"0.{'0' * len(mantissa.partition('.')[2])}1e{exponent or 0}") * 10
