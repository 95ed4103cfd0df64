"""From `--grid`, `--zip` and the ranges to points: the overrides of each run."""

from __future__ import annotations

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from setpoint.diagnostics.hints import fold, listed
from setpoint.diagnostics.report import refusal
from setpoint.formats.edits import split_key
from setpoint.schema.catalog import Catalog
from setpoint.schema.codecs.basic import parse_float
from setpoint.schema.shapes import Leaf
from setpoint.tools.results.conditions import keys_at, near_keys

MAX_POINTS = 100_000

Point = dict[str, str]  # the text of each varied key


class Range(NamedTuple):
    key: str
    low: float
    high: float
    is_log: bool
    is_whole: bool

    def text(self, number: float) -> str:
        """Rounding hides the last bits of `exp`, which differ from one machine to the next."""
        return repr(min(self.high, max(self.low, math.floor(number) if self.is_whole else float(f"{number:.6g}"))))


@dataclass
class Axes:
    """Each list holds the words of one flag, `key=a,b`.

    Attributes:
        grid: Axes that multiply.
        zipped: Axes that advance together.
        uniform: Ranges to draw from evenly.
        log_uniform: Ranges to draw from evenly in the logarithm.
        sample: How many draws make up the sampled axis.
        seed: Seeds the draws.
    """

    grid: list[str]
    zipped: list[str]
    uniform: list[str]
    log_uniform: list[str]
    sample: int | None
    seed: int

    def parsed(self, catalog: Catalog) -> tuple[list[list[Point]], list[Range]]:
        """The parts of a point that each listed axis offers, and the ranges. Raises ConfigError."""
        grid, zipped = [_axis(word) for word in self.grid], [_axis(word) for word in self.zipped]
        ranges = [
            (*_axis(word), words is self.log_uniform) for words in (self.uniform, self.log_uniform) for word in words
        ]
        keys = Counter(
            fold(key).lstrip("+") for key in [key for key, _ in grid + zipped] + [axis[0] for axis in ranges]
        )
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise refusal("bad-argument", f"more than one axis sets {listed(repeated)}")
        if len({len(values) for _, values in zipped}) > 1:
            lengths = ", ".join(f"`{key}` has {len(values)}" for key, values in zipped)
            raise refusal("bad-argument", f"the `--zip` axes need as many values each, but {lengths}")
        listed_axes = [_together(group) for group in (*([axis] for axis in grid), zipped) if group]
        return listed_axes, [_range(key, ends, is_log, catalog) for key, ends, is_log in ranges]

    def keys_named(self, words: list[str]) -> list[str]:
        """The listed axes that `--mean-over` names, by their keys or their sections'. Raises ConfigError."""
        keys = [_axis(word)[0].lstrip("+") for word in (*self.grid, *self.zipped)]
        named = []
        for word in words:
            if not (found := keys_at(word, keys)):
                remedy = near_keys(word, keys) or f"add one, as in `--grid {word}=1,2,3`"
                raise refusal("bad-argument", f"`--mean-over {word}` names no axis of `--grid` or `--zip`", remedy)
            named += found
        return named

    def points(self, catalog: Catalog) -> Iterator[Point]:
        """Raises ConfigError before anything is expanded."""
        axes, ranges = self.parsed(catalog)
        if bool(ranges) != bool(self.sample):
            message = "`--sample N` goes together with `--uniform` or `--log-uniform`"
            raise refusal("bad-argument", message, "or let `--search N` choose the points" if ranges else None)
        size = math.prod(map(len, axes)) * (self.sample or 1)
        if size > MAX_POINTS:
            raise refusal("limit", f"the sweep has {size:,} points, and the limit is {MAX_POINTS:,}")
        axes += [_together([(span.key, self._draws(span)) for span in ranges])] if ranges else []
        return ({key: text for part in parts for key, text in part.items()} for parts in itertools.product(*axes))

    def _draws(self, span: Range) -> list[str]:
        # Each key has a stream of its own, so a larger N or another range keeps the earlier draws. Only `random()` is
        # promised to stay the same from one Python to the next.
        stream = random.Random(f"{self.seed} {span.key}")
        start, end = (math.log(edge) if span.is_log else edge for edge in (span.low, span.high + span.is_whole))
        draws = (start + (end - start) * stream.random() for _ in range(self.sample or 0))
        return [span.text(math.exp(draw) if span.is_log else draw) for draw in draws]


def unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _range(key: str, ends: list[str], is_log: bool, catalog: Catalog) -> Range:
    try:
        low, high = map(parse_float, ends)
    except ValueError:
        low = high = math.nan
    if not (low <= high and math.isfinite(high - low)) or (is_log and low <= 0):
        remedy = f"write `{key}=LOW,HIGH`" + (", with both above 0" if is_log else "")
        raise refusal("bad-argument", f"`{','.join(ends)}` is not a range for `{key}`", remedy)
    found = catalog.declared(split_key(key.lstrip("+")) or ())
    kinds = {option.cls for option in found[1].alternatives() if isinstance(option, Leaf)} if found else set()
    if int not in kinds or float in kinds:
        return Range(key, low, high, is_log, is_whole=False)
    if math.ceil(low) > math.floor(high):
        raise refusal("bad-argument", f"`{key}` is an int, and `{','.join(ends)}` holds no whole number")
    return Range(key, math.ceil(low), math.floor(high), is_log, is_whole=True)


def _together(axes: list[tuple[str, list[str]]]) -> list[Point]:
    keys = [key for key, _ in axes]
    return [dict(zip(keys, row, strict=True)) for row in zip(*(values for _, values in axes), strict=True)]


def _axis(word: str) -> tuple[str, list[str]]:
    """Split at the commas outside brackets and quotes. Each value stays text, for its field's type to read."""
    key, _, text = word.partition("=")
    values, depth, quote = [""], 0, ""
    for char in text:
        if char == "," and not depth and not quote:
            values.append("")
            continue
        starts = not values[-1].strip() or (depth and values[-1].rstrip()[-1] in "[({,:")
        quote = "" if char == quote else quote or (char if char in "\"'" and starts else "")
        depth += 0 if quote else (char in "[({") - (char in "])}" and depth > 0)
        values[-1] += char
    values = [value.strip() for value in values]
    if not key or not all(values) or depth or quote:
        raise refusal("bad-argument", f"the axis `{key}` needs values between commas", f"write `{key or 'key'}=a,b,c`")
    return key.lstrip("-"), values
