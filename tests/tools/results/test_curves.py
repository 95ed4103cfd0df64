import math
from pathlib import Path

import pytest
from made_runs import made_run, steps

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture
def drawn(runs, monkeypatch):
    """The panel and the legend's labels. Drawing them takes longer than all else, so only one test does."""

    def drawn(*words):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
        runs("--metric=loss", "--curves=c.png", *words)
        [figure] = figures
        return figure.axes[0], [text.get_text() for text in figure.legends[0].get_texts()]

    return drawn


def points(line):
    return [tuple(point) for point in line.get_xydata().tolist() if not math.isnan(point[1])]


def test_a_picture_is_written_whatever_the_values_are(runs):
    made_run("a", "_x: $\\frac{$", [*steps(1, math.inf, 10**400, 500, 1e308, -1e308), {"step": 10**400, "loss": 1}])
    made_run("b", "_x: 2", steps(math.nan))
    runs("--metric=loss", "--curves=c.svg", "--best")
    assert "_x=$\\frac{$" in Path("c.svg").read_text() and "loss in 1 of 2 runs" in Path("c.svg").read_text()
    assert "no finite `loss` was recorded" in runs("--metric=loss", "--curves=d.svg", "--where=_x=2", status=2).err
    assert not Path("d.svg").exists()


def test_lines_are_labelled_by_what_differs_and_a_repeated_step_counts_once(drawn):
    made_run("a", "{opt: {lr: 1}, same: 1}", [*steps(9, 8, 7), *steps(6, 5, start=2)])
    made_run("b", "{opt: {lr: 2}, same: 1}", steps(4, 3), result="not the metric")
    made_run("c", "{opt: {lr: 2}, same: 1}", [{"loss": 7}, {"loss": 6}], status="failed")
    panel, labels = drawn()
    assert labels == ["lr=2  b", "lr=1", "lr=2  c"]
    assert list(map(points, panel.lines)) == [[(0, 4), (1, 3)], [(0, 9), (1, 8), (2, 6), (3, 5)], [(0, 7), (1, 6)]]


def test_a_band_spans_the_seeds_as_far_as_all_of_them_reach(drawn):
    made_run("a", "seed: 1", steps(4, 3, 2, 1))
    made_run("b", "seed: 2", [{"step": 0, "loss": 8}, {"step": 2, "loss": 4}])
    panel, _ = drawn("--mean-over=seed")
    assert list(map(points, panel.lines)) == [[(0, 6), (1, 4.5), (2, 3)], [(3, 1)]]
    [band] = panel.collections
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((3 - math.sqrt(2), 6 + math.sqrt(8)))


def test_of_many_runs_the_best_are_labelled_and_set_the_scale(drawn):
    for number in range(60):
        made_run(f"{number:02}", f"n: {59 - number}", steps(70, 60 - number if number else 1e30))
    panel, labels = drawn()
    assert labels == [*(f"n={number}" for number in range(9)), "51 others, ranked lower"]
    assert len(panel.lines) == 60 and panel.get_ylim()[1] < 100


def test_a_diverged_line_leaves_at_the_top_unless_higher_is_better(drawn):
    for name, last in [("a", 1), ("b", 2), ("c", 1e30)]:
        made_run(name, f"x: {name}", steps(3, last))
    low, high = drawn()[0].get_ylim()
    assert low < 1 and 3 < high < 100 and drawn("--maximize")[0].get_ylim()[1] > 1e30


def test_a_long_line_keeps_its_spikes(drawn):
    made_run("a", "x: 1", steps(*({777: 9, 4321: 1}.get(step, 5) for step in range(5003))))
    line = points(drawn()[0].lines[0])
    assert len(line) < 2100 and {(0, 5), (777, 9), (4321, 1), (5002, 5)} <= set(line)
