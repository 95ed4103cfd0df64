"""A metric against each setting, as a picture."""

from __future__ import annotations

import importlib.util
import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import missing_extra, refusal
from setpoint.diagnostics.text import printable
from setpoint.output.yaml_text import inline
from setpoint.storage import write_atomically
from setpoint.tools.results.rows import is_finite, shown

MAX_PANELS = 24
_FORMATS = (".png", ".svg", ".pdf")
_MAX_LABELS = 12  # along one axis
_LACKING = object()


class Dot(NamedTuple):
    """A run, or the mean of a group. It is drawn only if its score is a finite number."""

    settings: dict[str, Any]
    score: Any
    deviation: float | None = None


def check_plot(path: str) -> None:
    if not path.lower().endswith(_FORMATS):
        raise refusal("bad-argument", f"the format of `{path}` is unknown", "end its name in `.png`, `.svg` or `.pdf`")
    if importlib.util.find_spec("matplotlib") is None:
        raise missing_extra("a plot needs matplotlib", "plot")


@contextmanager
def picture(path: str) -> Iterator[Any]:
    """A figure, which is written when the block ends."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):  # a `$` in a value is text
        yield (figure := Figure(layout="constrained"))
        content = io.BytesIO()
        figure.savefig(content, format=os.path.splitext(path)[1][1:].lower(), dpi=120)
    write_atomically(path, content.getvalue())


def plot(dots: list[Dot], keys: list[str], metric: str, path: str, *, maximize: bool, of_means: bool) -> None:
    """One panel for each of the first keys, with a ring around the best dot."""
    drawn = [dot for dot in dots if is_finite(dot.score)]
    panels: list[str | None] = [*keys[:MAX_PANELS]] or [None]
    columns = min(len(panels), 4)
    lines = math.ceil(len(panels) / columns)
    with picture(path) as figure:
        figure.set_size_inches(0.8 + 3.4 * columns, 3.4 * lines)
        for index, key in enumerate(panels):
            panel = figure.add_subplot(lines, columns, index + 1)
            places = _along(panel, ["" if key is None else dot.settings.get(key, _LACKING) for dot in drawn])
            _draw(panel, places, drawn, maximize=maximize)
            panel.set(xlabel=printable(key or "run"), ylabel="" if index % columns else printable(metric))
        subject = f"{printable(metric)} in {len(drawn):,} of {len(dots):,} {'groups' if of_means else 'runs'}"
        figure.suptitle(f"{'mean ± std of ' * of_means}{subject}; the best is ringed", wrap=True)


def _draw(panel: Any, places: list[Any], dots: list[Dot], *, maximize: bool) -> None:
    scores = [float(dot.score) for dot in dots]
    panel.scatter(places, scores, alpha=0.75, zorder=2)
    bars = [
        (place, dot.score, dot.deviation) for place, dot in zip(places, dots, strict=True) if is_finite(dot.deviation)
    ]
    if bars:
        panel.errorbar(*zip(*bars, strict=True), fmt="none", capsize=4, alpha=0.75)
    if scores:
        best = scores.index((max if maximize else min)(scores))
        panel.scatter(places[best], scores[best], s=170, facecolors="none", edgecolors="crimson", label="best")
    if spans_decades(scores) and all(score > (deviation or 0) for _, score, deviation in bars):
        set_logarithmic(panel.set_yscale, panel.yaxis)
    panel.margins(0.12)
    panel.grid(alpha=0.3)


def _along(panel: Any, values: list[Any]) -> list[Any]:
    """Set up a panel's horizontal axis, and return where each value stands on it."""
    if not all(map(is_finite, values)):
        names = ["" if value is _LACKING else inline(value) for value in values]
        labels = {name: shown(value) if name else "(not set)" for name, value in zip(names, values, strict=True)}
        places = {name: place for place, name in enumerate(labels)}
        step = math.ceil(len(labels) / _MAX_LABELS)
        texts = [printable(shortened(label, 30)) for label in labels.values()][::step]
        slant = {"rotation": 30, "ha": "right"} if len("".join(texts)) > 30 else {}
        panel.set_xticks(range(0, len(labels), step), texts, **slant)
        return [places[name] for name in names]
    if spans_decades(values):
        set_logarithmic(panel.set_xscale, panel.xaxis)
    if len(ticks := sorted(set(values))) <= 6:
        panel.set_xticks([*map(float, ticks)], map(shown, ticks))
    return [*map(float, values)]


def set_logarithmic(set_scale: Any, axis: Any) -> None:
    set_scale("log")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def spans_decades(numbers: list[float]) -> bool:
    return bool(numbers) and min(numbers) > 0 and max(numbers) / min(numbers) >= 20
