"""A metric over the steps, as a picture: a line for each run, or for each group with a band over its runs."""

from __future__ import annotations

import math
import statistics
import textwrap
from collections import Counter
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import counted, shortened
from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.text import printable
from setpoint.tools.results import plots, rows
from setpoint.tools.results.scoring import Scoring

_COLOURS = ("blue", "orange", "green", "red", "purple", "brown", "pink", "olive", "cyan")  # grey is for the others
_STRETCHES = 1000  # a long line keeps the lowest and the highest point of each
_LARGEST = 1e100  # the arithmetic of an axis overflows long before a float does
_DIVERGED = 10  # times the peak of a middling line
_LABEL_WIDTH = 110  # characters across the picture


class Line(NamedTuple):
    settings: dict[str, Any]
    folders: list[str]


def draw(lines: list[Line], keys: list[str], scoring: Scoring, path: str, *, of_means: bool) -> None:
    """`lines` come best first, and only the first have a colour and a label. Raises ConfigError."""
    from matplotlib.lines import Line2D

    with plots.picture(path) as figure:
        panel = figure.add_subplot()
        handles: list[Any] = []
        named: list[Line] = []
        others = 0
        for line in lines:
            if not (runs := [run for folder in line.folders if (run := _points(scoring, folder)) is not None]):
                continue
            if len(named) < len(_COLOURS):
                style = {"color": f"tab:{_COLOURS[len(named)]}", "zorder": 4 - len(named) / len(_COLOURS)}
                handles.append(_draw_named(panel, runs, scoring, style))
                named.append(line)
            else:
                steps, values = _mean_of(runs)[:2]
                panel.plot(*_thinned(steps, values), color="0.8", linewidth=0.7, zorder=1, marker=_marker(steps))
                others += 1
        if not named:
            raise refusal("bad-argument", f"`{path}` is not drawn, as no finite `{scoring.metric}` was recorded")
        labels = _labels(named, keys)
        if others:
            handles.append(Line2D([], [], color="0.8"))
            labels.append(f"{counted(others, 'other')}, ranked lower")
        _fit_scale(panel, handles[: len(named)], maximize=scoring.maximize)
        panel.set(xlabel="step", ylabel=printable(scoring.metric))
        panel.xaxis.get_major_locator().set_params(integer=True)
        panel.grid(alpha=0.3)
        _add_legend(figure, handles, labels)
        subject = f"{printable(scoring.metric)} in {len(named) + others:,} of {len(lines):,}"
        title = f"mean ± std of {subject} groups" if of_means else f"{subject} runs"
        figure.suptitle(title + "; the best steps are ringed" * scoring.at_best, wrap=True)


def _points(scoring: Scoring, folder: str) -> Any:
    """A run's steps and values, as the two rows of an array. What is too large is NaN, and so leaves a gap."""
    import numpy

    values = scoring.series(folder).values
    steps = sorted(step for step in values if abs(step) < _LARGEST)
    numbers = [values[step] if abs(values[step]) < _LARGEST else math.nan for step in steps]
    points = numpy.array([steps, numbers], dtype=float)
    return points if numpy.isfinite(points[1]).any() else None


def _draw_named(panel: Any, runs: list[Any], scoring: Scoring, style: dict[str, Any]) -> Any:
    """Where a group's runs do not all reach, each is drawn alone. A mean of the rest would jump."""
    import numpy

    steps, mean, deviation = _mean_of(runs)
    [handle] = panel.plot(*_thinned(steps, mean), linewidth=1.3, marker=_marker(steps), **style)
    if len(runs) > 1:
        at, *band = _thinned(steps, mean, mean - deviation, mean + deviation)
        panel.fill_between(at, *band[1:], alpha=0.2, linewidth=0, color=style["color"], zorder=2)
        for own_steps, values in runs:
            is_alone = numpy.isnan(numpy.interp(own_steps, steps, mean, math.nan, math.nan)) if len(steps) else True
            if numpy.any(is_alone):
                alone = _thinned(own_steps, numpy.where(is_alone, values, math.nan))
                panel.plot(*alone, linewidth=0.6, alpha=0.4, marker=_marker(own_steps), **style)
    if scoring.at_best:
        for own_steps, values in runs:
            best = (numpy.nanargmax if scoring.maximize else numpy.nanargmin)(values)
            panel.plot(own_steps[best], values[best], marker="o", markersize=8, markerfacecolor="none", **style)
    return handle


def _mean_of(runs: list[Any]) -> tuple[Any, Any, Any]:
    """The steps that lie within all the runs, with the mean and the deviation. Runs may record at different steps."""
    import numpy

    if len(runs) == 1:
        return runs[0][0], runs[0][1], None
    steps = numpy.unique(numpy.concatenate([run[0] for run in runs]))
    steps = steps[(max(run[0][0] for run in runs) <= steps) & (steps <= min(run[0][-1] for run in runs))]
    values = numpy.array([numpy.interp(steps, *run) for run in runs])
    with numpy.errstate(all="ignore"):
        return steps, values.mean(axis=0), values.std(axis=0, ddof=1)


def _thinned(steps: Any, values: Any, *others: Any) -> list[Any]:
    """No more points than a picture can show, with every spike and gap."""
    import numpy

    kept: Any = slice(None)
    if len(steps) > 2 * _STRETCHES:
        width = math.ceil(len(steps) / _STRETCHES)
        stretches = numpy.pad(values, (0, -len(steps) % width), "edge").reshape(-1, width)
        starts = width * numpy.arange(len(stretches))
        extremes = [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
        kept = numpy.unique(numpy.concatenate([[0, len(steps) - 1], *extremes]))
    return [each[kept] for each in (steps, values, *others)]


def _marker(steps: Any) -> str:
    return "." if len(steps) <= 20 else ""


def _fit_scale(panel: Any, named: list[Any], *, maximize: bool) -> None:
    """A loss that has diverged must not flatten the other lines, so it leaves at the top. Every line's start shows."""
    import numpy

    heights = {line: line.get_xydata()[:, 1] for line in panel.lines}
    finite = {line: values[numpy.isfinite(values)] for line, values in heights.items() if numpy.isfinite(values).any()}
    low = min(values.min() for values in finite.values())
    high = highest = max(values.max() for values in finite.values())
    if peaks := [finite[line].max() for line in named if line in finite and not maximize]:
        usual = min(max(peaks), _DIVERGED * abs(statistics.median_low(peaks)))
        high = min(high, max(usual, *(values[0] for values in finite.values())))
    if plots.spans_decades([low, high]):
        plots.set_logarithmic(panel.set_yscale, panel.yaxis)
        if high / low < 1000:
            panel.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        margin = (high / low) ** 0.05
        panel.set_ylim(low / margin, high * margin)  # a band may reach below zero
    elif low < high < highest:
        panel.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _labels(lines: list[Line], keys: list[str]) -> list[str]:
    """A key is cut to its last part where that tells it. Lines that no setting tells apart get their folders."""
    ends = Counter(key.rpartition(".")[2] for key in keys)
    names = {key: end if ends[end := key.rpartition(".")[2]] == 1 else key for key in keys}
    labels = [
        shortened(
            "  ".join(f"{names[key]}={rows.shown(line.settings[key])}" for key in keys if key in line.settings), 200
        )
        for line in lines
    ]
    return [
        printable(label if label and labels.count(label) == 1 else f"{label}  {', '.join(line.folders)}".strip())
        for label, line in zip(labels, lines, strict=True)
    ]


def _add_legend(figure: Any, handles: list[Any], labels: list[str]) -> None:
    """Below the panel, which keeps its size."""
    labels = [textwrap.fill(label, _LABEL_WIDTH, max_lines=3) for label in labels]
    columns = max(1, min(3, len(labels), _LABEL_WIDTH // (max(map(len, labels)) + 10)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize="small")
    height = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_size_inches(8.5, 4.8 + 0.19 * height)
