"""`show`, `diff` and `explain` on what a Hydra program has saved."""

import json
import shutil
from pathlib import Path

import pytest
from launching import python
from oracle import has_newer_hydra

APP = """
import json, random, sys, hydra, setpoint
from omegaconf import OmegaConf

OmegaConf.register_new_resolver("draw", lambda *_: random.random(), use_cache=True)

@DECORATOR(version_base="1.3", config_path="conf", config_name="config")
def main(cfg):
    print(json.dumps(OmegaConf.to_container(cfg, resolve=True)))

main()
"""
CONFIG = """
defaults: [optim: sgd, _self_]
stamp: ${now:%H-%M-%S.%f}
out: ${hydra:runtime.output_dir}/ckpt
name: ${hydra:job.name}-${hydra:runtime.choices.optim}
words: ${hydra:overrides.task}
data: ${oc.env:DATA,none}
cache: ${oc.env:CACHE,none}
seed: '${draw:}'
noise: ${draw:${optim.lr}}
"""


@pytest.fixture
def launch(write):
    write("conf/optim/sgd.yaml", "lr: 0.1"), write("conf/optim/adam.yaml", "lr: 0.1")

    def launch(folder, *words, decorator="setpoint.hydra_main", more="own: ${run:dir}"):
        pytest.importorskip("hydra")
        write("conf/config.yaml", CONFIG + more), write("app.py", APP.replace("DECORATOR", decorator))
        return json.loads(python("app.py", f"hydra.run.dir={folder}", *words, DATA="/then").stdout)

    return launch


@pytest.mark.parametrize("saved", ["run", "run/config.yaml", "run/.hydra/config.yaml"])
def test_show_gives_what_the_run_had(launch, run, saved):
    had = launch("run", "optim=adam")
    shutil.rmtree("conf")
    ended = run("show", saved, "--format=json", env={"DATA": "/now", "CACHE": "/now"})
    assert (json.loads(ended.stdout), ended.stderr) == (had, "")


def test_two_runs_differ_by_what_each_had(launch, run):
    first, second = launch("first"), launch("second", "optim.lr=0.2")
    ended = run("diff", "first", "second", "--format=json")
    rows = {
        row["key"]: (row["left"]["value"], row["right"]["value"]) for row in json.loads(ended.stdout)["differences"]
    }
    assert rows.pop("optim.lr") == (0.1, 0.2)
    assert rows == {key: (first[key], second[key]) for key in ("stamp", "out", "words", "seed", "noise", "own")}
    assert run("diff", "first", "first/.hydra/config.yaml").returncode == 0
    assert run("explain", "first/config.yaml", "stamp").stdout.startswith(f'stamp = "{first["stamp"]}"\n')


def test_an_answer_for_other_arguments_is_not_used(launch, run):
    had = launch("run")
    shown = json.loads(run("show", "run", "optim.lr=0.3", "--format=json").stdout)
    assert (shown["seed"], shown["noise"]) == (had["seed"], "${draw:${optim.lr}}")


def test_a_run_of_hydra_itself_gives_what_its_own_node_has(launch, run):
    had = launch("run", "optim=adam", decorator="hydra.main", more="")
    ended = run("show", "run/.hydra/config.yaml", "--format=json")
    shown = json.loads(ended.stdout)
    assert [key for key in had if shown[key] == had[key]] == ["optim", "out", "name", "words"]
    assert shown["stamp"] == "${now:%H-%M-%S.%f}"
    assert "the run has not recorded 5 of its values" in ended.stderr


def test_a_config_without_its_run_gets_nothing_of_today(launch, run):
    launch("run")
    Path("run/config.yaml").rename("copy.yaml")
    shown = json.loads(run("show", "copy.yaml", "--format=json").stdout)
    assert [key for key, value in shown.items() if "${" not in str(value)] == ["optim"]


@pytest.mark.parametrize("flags", [[], ["--hydra"]])
def test_a_diff_reads_the_clock_once(write, run, flags):
    write("conf/config.yaml", "defaults: [_self_]\nlr: 0.1\nstamp: ${now:%H-%M-%S.%f}")
    ended = run("diff", *flags, "conf/config.yaml", "lr=0.2", "--format=json")
    assert [row["key"] for row in json.loads(ended.stdout)["differences"]] == ["lr"]


@pytest.mark.parametrize("decorator", ["hydra.main", "setpoint.hydra_main"])
def test_the_overrides_of_a_run_are_repeated_without_its_secrets(launch, run, decorator):
    more = "login: a\ndb: {password: b, user: c}\nlabel: run-${hydra:job.override_dirname}"
    words = "login=SESAME99abc", "db.password=SESAME12xyzw", "db={user: SESAME7}", "optim=adam"
    launch("run", *words, decorator=decorator, more=more)
    secrets = "--secrets=login,db.user"
    shown = run("show", "run", secrets, "--format=json").stdout
    assert (json.loads(shown)["label"], json.loads(shown)["words"]) == ("run-optim=adam", ["optim=adam"])
    assert "SESAME" not in shown + run("explain", "run", secrets, "label", "words").stdout


def test_a_folder_that_hydra_named_after_a_secret(launch, run):
    launch("'runs/${hydra.job.override_dirname}'", "login=SESAME99abc", decorator="hydra.main", more="login: a")
    Path("runs/login=SESAME99abc").rename("run")
    shown = json.loads(run("show", "run", "--secrets=login", "--format=json").stdout)
    assert "SESAME" not in str(shown)
    assert shown["out"].endswith("***" if has_newer_hydra() else "/runs/***/ckpt")
