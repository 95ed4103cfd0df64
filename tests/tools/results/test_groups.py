import itertools
import json
import sys

import pytest
from launching import python
from made_runs import made_run

MEANS = "--mean-over=seed", "--format=json"
APP = """
    import sys
    from dataclasses import dataclass
    import setpoint

    @dataclass
    class Train:
        lr: float = 0.1
        seed: int = 0
        shuffle: int = 0
        what: str = "plain"

    def train(cfg: Train):
        return {"loss": cfg.lr + cfg.seed}

    if __name__ == "__main__":
        if "--seed=3" in sys.argv:
            sys.exit("no device is free")
        setpoint.cli(train, run_dir="runs")
"""


def counts(printed):
    return [(group["settings"], group["count"]) for group in printed.rows]


def test_what_is_computed_from_the_seed_splits_no_group(write, run, runs):
    write("t.py", APP)
    write("base.yaml", "shuffle: ${eval:${seed} * 7 + 100}\nwhat: lr${lr}-${shuffle}\n")
    swept = run("sweep", "t.py:train", "base.yaml", "--grid=lr=1,2", "--grid=seed=1,2", "--jobs=2", "--out=s", *MEANS)
    assert [group["mean"] for group in json.loads(swept.stdout)["groups"]] == [{"loss": 2.5}, {"loss": 3.5}]
    python("t.py", "base.yaml", "--lr=1", "--seed=4")
    printed = runs(*MEANS)
    assert (counts(printed), printed.err) == ([({"lr": 1}, 3), ({"lr": 2}, 2)], "")


def test_the_time_splits_no_group_but_a_variable_does(runs):
    templates = {"began": "${now:%H}", "out": "${oc.env:DATA}/${seed}"}
    for seed, data in enumerate("aab"):
        made_run(str(seed), f"{{seed: {seed}, began: '1{seed}', out: {data}/{seed}}}", result=1, templates=templates)
    assert counts(runs(*MEANS)) == [({"out": "a/${seed}"}, 2), ({"out": "b/2"}, 1)]


@pytest.mark.parametrize(
    "written",
    [
        "name: run{seed}",
        "name: run-{seed:03}",
        "out: exp/lr0.{lr}/s{seed}/seed_{seed}.pt",
        "what: seed{seed}",
        "tags: [base, s{seed}]",
        "data_seed: {seed}",
    ],
)
def test_a_name_that_a_script_made_from_the_seed_splits_no_group(runs, written):
    for lr, seed in itertools.product((1, 2, 3), (1, 2, 3, 10)):
        if (lr, seed) not in [(1, 3), (1, 10)]:
            made_run(f"{lr}-{seed}", f"lr: {lr}\nseed: {seed}\n" + written.format(lr=lr, seed=seed), result=1)
    printed = runs(*MEANS)
    assert [(settings["lr"], count) for settings, count in counts(printed)] == [(1, 2), (2, 4), (3, 4)]
    assert printed.err == f"`{written.partition(':')[0]}` seems to follow `seed`\n"


@pytest.mark.parametrize(
    ("configs", "groups"),
    [
        ([f"{{name: v{name}, seed: {seed}}}" for name in (1, 2) for seed in (1, 2)], ["v1", "v2"]),
        ([f"{{name: {name}-{seed}, seed: {seed}}}" for name in "ab" for seed in (1, 2)], ["a-${seed}", "b-${seed}"]),
        (["{model: gpt1, seed: 1}", "{model: gpt2, seed: 2}"], ["gpt1", "gpt2"]),
        ([f"{{model_name: m/Llama-{seed}-8b, seed: {seed}}}" for seed in (2, 3)], ["m/Llama-2-8b", "m/Llama-3-8b"]),
        (["{depth: 1, seed: 1}", "{depth: 2, seed: 2}"], [1, 2]),
    ],
)
def test_a_real_difference_stays(runs, configs, groups):
    for number, config in enumerate(configs):
        made_run(str(number), config, result=1)
    assert [value for settings, _ in counts(runs(*MEANS)) for value in settings.values()] == groups


def test_of_a_seed_that_ran_twice_the_latest_that_is_done_counts(runs):
    for folder, seed, loss, hour in [("a", 1, 10, "09:00+00:00"), ("b", 1, 99, "10:00+02:00"), ("c", 2, 20, "08:00Z")]:
        made_run(folder, f"seed: {seed}", result=loss, launch={"started": f"2031-05-04T{hour}"})
    made_run("d", "seed: 2", status="failed", launch={"started": "2031-05-05T00:00Z"})
    printed = runs(*MEANS)
    assert [(group["count"], group["mean"]) for group in printed.rows] == [(2, {"result": 15})]
    assert "of runs with the same `seed` the latest counts, and not `b`\n" in printed.err
    assert counts(runs(*MEANS, "--where=seed=1")) == [({}, 1)]


def test_runs_that_noted_their_templates_mix_with_those_that_did_not(runs):
    templates = {"name": "run-${seed}", "shift": "${eval:${seed} + 100}"}
    for seed in (1, 2):
        made_run(f"a{seed}", f"{{lr: 1, seed: {seed}, shift: 10{seed}}}", result=1, templates=templates)
        made_run(f"b{seed}", f"{{lr: 2, seed: {seed}, name: run-{seed}}}", result=1, templates=templates)
    made_run("b3", "{lr: 2, seed: 3, name: run-3}", result=1)
    assert [(settings["lr"], count) for settings, count in counts(runs(*MEANS))] == [(1, 2), (2, 3)]


def test_a_condition_on_the_result_is_said_to_narrow_the_means(runs):
    for seed, loss in enumerate([1, 1, 50]):
        made_run(str(seed), f"seed: {seed}", result={"loss": loss})
    assert runs(*MEANS, "--where=loss<2").err == "the means are only of the runs whose `loss` met the conditions\n"
    assert runs(*MEANS, "--where=status=done", "--where=seed<2").err == ""


def test_other_devices_and_other_commands_are_other_groups(write, runs):
    for sweep, command, device in [("a", "1", "gfx90a"), ("b", "1", "gfx942"), ("c", "2", "gfx942")]:
        write(f"{sweep}/sweep.json", '{"format": 2}')
        for seed in (1, 2):
            made_run(f"{sweep}/{seed}", f"seed: {seed}", result=1, launch={"device": device}, command=command)
    assert [(*settings.values(), count) for settings, count in counts(runs(*MEANS))] == [
        ("gfx90a", "as in a/1", 2),
        ("gfx942", "as in a/1", 2),
        ("gfx942", "as in c/1", 2),
    ]
    assert counts(runs(*MEANS, "--mean-over=run:command", "--where=run:device=gfx942")) == [({}, 4)]


def test_a_plot_of_means_takes_the_only_number_of_the_runs_that_are_done(runs):
    pytest.importorskip("matplotlib")
    made_run("a", "seed: 1", result={"accuracy": 1})
    made_run("b", "seed: 2", [{"step": 1, "loss": 2}], status="failed")
    assert runs("--mean-over=seed", "--plot=p.svg").out == "count  accuracy\n1      1\n"


def test_runs_without_a_seed_all_count(runs):
    for folder in "ab":
        made_run(folder, "seed: null", result=1)
    assert counts(runs(*MEANS)) == [({}, 2)]


def test_a_point_whose_program_has_not_loaded_its_config_adds_no_columns(write, run, runs):
    command = sys.executable, write("t.py", APP), "{flags}", "--what=seed{seed}"
    run("sweep", "--grid=seed=1,2,3", "--jobs=2", "--out=s", "--", *command)
    assert runs().out.split()[:4] == ["seed", "what", "status", "loss"]
    assert counts(runs(*MEANS)) == [({}, 2)]
