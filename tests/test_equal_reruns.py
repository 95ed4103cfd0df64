"""A direct load, a saved rerun and a sweep's job are equal, or else the rerun and the sweep refuse."""

import importlib
import json
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest
from generated_programs import program
from long_forms import slow_after

import setpoint


class Launch:
    """One generated program, loaded and saved. `direct` is what it saw, or None if it refuses its own command line."""

    def __init__(self, seed, name, file):
        source, self.words = program(seed, name)
        Path(f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        module = self.module = importlib.import_module(name)
        self.options = {"presets": module.PRESETS, "default": module.DEFAULT}
        self.direct = self.seen(overrides=[*self.words, "steps=2"], **self.options)
        if self.direct is None:
            return
        run = setpoint.load(setpoint.Resolved[module.SCHEMA], overrides=[*self.words, "steps=2"], **self.options)
        with warnings.catch_warnings(record=True, action="always") as warned:
            setpoint.save(run, file)
        self.warned = bool(warned)
        self.text = Path(file).read_text()

    def seen(self, *files, **options):
        with suppress(setpoint.ConfigError), warnings.catch_warnings(action="ignore"):
            return setpoint.load(self.module.train, *files, **options)
        return None


@pytest.fixture(autouse=True)
def importable(write, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)


SEEDS = [
    ("saved.yaml", range(50)),
    ("saved.json", range(200, 250)),
    ("saved.yaml", range(50, 200)),
    ("saved.json", range(250, 300)),
]


@pytest.mark.parametrize(("file", "seeds"), slow_after(2, SEEDS))
def test_a_rerun_is_equal_or_refuses(file, seeds):
    outcomes = Counter()
    for seed in seeds:
        launch = Launch(seed, f"rerun{seed}", file)
        if launch.direct is None:
            continue
        bare, own = launch.seen(file), launch.seen(file, **launch.options)
        assert bare in (launch.direct, None), (seed, launch.text)
        assert own in (launch.direct, None), (seed, launch.text)
        assert bare or "left-out" in launch.text or "builtins.abs" in launch.text, (seed, launch.text)
        if "<secret-left-out>" not in launch.text:
            assert (own is None) == launch.warned, (seed, launch.text)
        # The same command line gives again all that the file lacks.
        again = launch.seen(file, overrides=[*launch.words, "steps=2"], **launch.options)
        assert again == launch.direct, (seed, launch.text)
        outcomes[bool(bare), bool(own)] += 1
    assert outcomes[True, True] > len(seeds) / 3
    assert outcomes[False, True] > 0
    assert outcomes[False, False] > 0


@pytest.mark.parametrize("seed", slow_after(3, range(10)))
def test_a_sweep_runs_the_same_config_or_refuses(run, seed):
    name = f"swept{seed}"
    launch = Launch(seed, name, "saved.yaml")
    objects = [f"--presets={name}:PRESETS", f"--default={name}:DEFAULT", "--allow-targets=builtins.abs"]
    ended = run("sweep", f"{name}:train", *launch.words, *objects, "--grid=steps=2", "--out=runs", "--format=json")
    if ended.returncode == 0:
        seen = json.dumps(launch.direct).replace("plum", "***")
        assert [row["result"] for row in json.loads(ended.stdout)["runs"]] == [json.loads(seen)]
    else:
        assert (ended.returncode, list(Path().glob("runs/*/log.txt"))) == (2, []), ended.stderr
        assert launch.direct is None or (launch.warned and "error[unsaved-value]" in ended.stderr)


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
