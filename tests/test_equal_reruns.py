"""A direct load, a saved rerun and a sweep's job are equal, or else the save warns and the sweep refuses."""

import importlib
import json
import warnings
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest
from generated_programs import program

import setpoint


@pytest.fixture
def launch(write, monkeypatch, tmp_path):
    """Write and load one program. Gives its module, its words, what it saw, and whether saving it warned."""
    monkeypatch.syspath_prepend(tmp_path)

    def launch(seed, name):
        source, words = program(seed, name)
        write(f"{name}.py", source)
        importlib.invalidate_caches()
        module = importlib.import_module(name)
        run = setpoint.load(setpoint.Resolved[module.SCHEMA], overrides=[*words, "steps=2"], presets=module.PRESETS)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            setpoint.save(run, "saved.yaml")
        return module, words, run.value if module.SCHEMA is module.train else module.described(run.value), bool(warned)

    return launch


def test_a_save_warns_exactly_when_the_rerun_differs(launch):
    faithful = 0
    for seed in range(250):
        module, _, direct, warned = launch(seed, f"rerun{seed}")
        assert (setpoint.load(module.train, "saved.yaml") != direct) == warned, (seed, Path("saved.yaml").read_text())
        faithful += not warned
    assert 150 < faithful < 250


@pytest.mark.parametrize("seed", range(10))
def test_a_sweep_runs_the_same_config_or_refuses(launch, run, seed):
    name = f"swept{seed}"
    _, words, direct, warned = launch(seed, name)
    ended = run(
        "sweep", f"{name}:train", *words, f"--presets={name}:PRESETS", "--grid=steps=2", "--out=runs", "--format=json"
    )
    if warned:
        assert (ended.returncode, list(Path().glob("runs/*/log.txt"))) == (2, [])
        assert "error[unsaved-value]" in ended.stderr
    else:
        assert ended.returncode == 0, ended.stderr
        assert [row["result"] for row in json.loads(ended.stdout)["runs"]] == [direct]


def test_an_enum_in_a_text_field_is_saved_as_its_value(write):
    class Strategy(str, Enum):
        STEPS = "steps"

    @dataclass
    class Train:
        strategy: str = "steps"

        def __post_init__(self):
            self.strategy = Strategy(self.strategy)

    with warnings.catch_warnings(action="error"):
        setpoint.save(Train(), "a.yaml")
    assert Path("a.yaml").read_text() == "strategy: steps\n"
