import math
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_runs import made_run, steps

from setpoint.tools.results.scoring import Scoring

BEST = "--best", "--metric=loss", "--format=json"


def results(printed):
    return [row["result"] for row in printed.rows]


def test_runs_are_ranked_at_their_best_step_whether_or_not_they_are_done(runs):
    made_run("a", "x: 1", steps(4, 3, 2))
    made_run("b", "x: 2", steps(3, 1, 1, math.nan, 9), status="failed")
    assert results(runs(*BEST)) == [{"step": 1, "loss": 1}, {"step": 2, "loss": 2}]
    assert results(runs(*BEST, "--maximize")) == [{"step": 4, "loss": 9}, {"step": 0, "loss": 4}]
    assert [row["folder"] for row in runs(*BEST, "--where=loss<1.5", "--where=step>0").rows] == ["b"]


@pytest.mark.parametrize(
    ("rows", "metric", "best"),
    [
        (
            [{"step": 1, "a": 1}, {"step": 1, "loss": 2}, {"step": 1, "b": 1}, {"step": 2, "loss": 3, "c": 1}],
            "loss",
            {"step": 1, "a": 1, "loss": 2, "b": 1},
        ),
        (
            [{"step": 5, "a": 1}, {"loss": 2}, {"b": 1}, {"step": 6}, {"loss": 3}],
            "loss",
            {"step": 5, "a": 1, "loss": 2, "b": 1},
        ),
        (
            [{"epoch": 0, "loss": 2}, {"epoch": 1, "loss": 1}, {"a": 1}, {"loss": 3}],
            "loss",
            {"step": 1, "epoch": 1, "loss": 1},
        ),
        ([{"step": 0, "v": {"l": 1}}, {"step": 0, "v": {"a": 2}}], "v.l", {"step": 0, "v": {"l": 1, "a": 2}}),
        ([{"v.l": 2}, {"v.l": 1}, {"v.l": 3}], '"v.l"', {"step": 1, "v.l": 1}),
        ([{"val loss": 2}, {"val loss": 1}, {"val loss": 3}], "val loss", {"step": 1, "val loss": 1}),
        ([{"val/ap[50]": 1}, {"val/ap[50]": 2}], "val/ap[50]", {"step": 0, "val/ap[50]": 1}),
        ([{"loss": 2}, {"loss": True}, {"loss": "low"}, {"loss": None}], "loss", {"step": 0, "loss": 2}),
    ],
)
def test_the_best_step_has_all_that_was_recorded_at_it(runs, rows, metric, best):
    made_run("a", "x: 1", rows)
    printed = runs("--best", f"--metric={metric}", "--format=json")
    assert (results(printed), printed.err) == ([best], "")


def test_a_step_that_a_resume_repeats_has_its_later_value(runs):
    made_run("a", "x: 1", [*steps(5, 4, 1), *steps(3, 2, 6, start=1)])
    assert runs(*BEST).err == (
        "warning[doubtful-value]: `a/metrics.jsonl` has several values of `loss` for one step, "
        "and only the last counts\n"
        "help: give `record` a `step` that never starts again\n"
    )
    os.makedirs("a/attempts/1")
    printed = runs(*BEST)
    assert (results(printed), printed.err) == ([{"step": 2, "loss": 2}], "")


def test_steps_that_a_resume_has_not_reached_again_are_said_to_be_older(runs):
    made_run("a", "x: 1", [*steps(5, 4, 3, 1), *steps(4, start=1)])
    os.makedirs("a/attempts/1")
    assert "the steps after 1 in `a/metrics.jsonl` are those of an earlier attempt" in runs(*BEST).err


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9)), min_size=1), st.booleans())
def test_the_best_is_that_of_each_steps_last_value(tmp_path_factory, pairs, maximize):
    folder = tmp_path_factory.mktemp("best") / "a"
    made_run(folder, "x: 1", [{"step": step, "loss": loss, "twice": 2 * loss} for step, loss in pairs])
    last = dict(pairs)
    step = min(last, key=lambda step: (-last[step] if maximize else last[step], step))
    found = Scoring("loss", maximize=maximize, at_best=True).result(str(folder), None)
    assert found == {"step": step, "loss": last[step], "twice": 2 * last[step]}


def test_damage_and_a_lacking_metric_are_said_and_the_rest_go_on(runs):
    made_run("a", "x: 1", [*steps(5), '{"step": 1, "lo\n', "[1]\n", "\n", *steps(2, 3, start=2), "\0\0"])
    made_run("b", "x: 2", [{"accuracy": 1}])
    made_run("c", "x: 3", result={"loss": 1})
    made_run("d", "x: 4", status="pending")
    printed = runs(*BEST)
    assert results(printed) == [{"loss": 1}, {"step": 2, "loss": 2}, {"accuracy": 1}, None]
    assert printed.err == (
        "warning[unreadable-file]: line 2 of `a/metrics.jsonl` is damaged, and is passed over\n"
        "  the same goes for 2 later lines\n"
        "`loss` was never recorded in 2 runs: `b` and `c`; the result stands in for the best step\n"
    )


def test_metrics_that_an_editor_saved_are_the_same(runs):
    made_run("a", "x: 1", ['\ufeff{"step": 0, "loss": 3}\r\n', "\r\n", '{"step": 1, "loss": 1}'], result=0)
    printed = runs(*BEST)
    assert (results(printed), printed.err) == ([{"step": 1, "loss": 1}], "")


def test_a_misspelt_metric_gets_a_hint_from_runs_that_are_not_done(runs):
    made_run("a", "x: 1", steps(1), status="failed")
    assert "did you mean `loss`?" in runs("--best", "--metric=los", status=2).err


def test_the_table_always_has_the_metric(runs):
    made_run("a", "x: 1", status="pending")
    assert runs("--metric=loss").out.split()[:3] == ["status", "loss", "folder"]
    assert runs("--metric=loss", "--mean-over=x").out.split()[:2] == ["count", "loss"]
    made_run("b", "x: 1", steps(3, 2), result={f"m{number}": "text" for number in range(9)})
    made_run("c", "x: 1", steps(1), result=0.5)
    assert [line.split()[:2] for line in runs("--metric=loss").out.splitlines()[:3]] == [
        ["status", "loss"],
        ["done", "1"],
        ["done", "2"],
    ]
