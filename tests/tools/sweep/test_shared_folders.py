import sys
from pathlib import Path

import pytest

from setpoint.commands.main import main

JOB = """
from dataclasses import dataclass

@dataclass
class Train:
    lr: float = 0.1
    seed: int = 0
    data_dir: str = "data"
    output_dir: str | None = None

    def __post_init__(self):
        self.output_dir = (self.output_dir or "trainer_output").replace("SEED", str(self.seed))

def train(cfg: Train):
    pass
"""
SAVE = "import os, sys; os.makedirs(sys.argv[-1].partition('=')[2])"


@pytest.fixture
def said(write, capsys, monkeypatch):
    write("shared_job.py", JOB)
    monkeypatch.delitem(sys.modules, "shared_job", raising=False)

    def said(*words):
        assert main(["sweep", "--dry-run", "--grid=seed=1,2", *words]) == 0
        return capsys.readouterr().err

    return said


def test_the_warning_shows_the_remedy(said):
    assert said("shared_job.py:train", "--grid=lr=1,2") == (
        "warning[shared-folder]: several points have `trainer_output` as their `output_dir`, "
        "and may overwrite each other's files\n"
        "help: give each its own: set `'output_dir=${run:dir}/output'`\n"
    )
    assert "have `out/1.0`" in said("shared_job.py:train", "--grid=lr=1,2", "output_dir=out/${lr}")


@pytest.mark.parametrize("folder", ["${run:dir}/output", "out/${seed}", "out/SEED"])
def test_a_folder_of_its_own_is_no_mistake(said, folder):
    assert said("shared_job.py:train", f"output_dir={folder}") == ""


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ("trainer: {default_root_dir: out}", "trainer.default_root_dir"),
        ("OUTPUT: {DIR: out}", "OUTPUT.DIR"),
        ("save: /ckpt", "save"),
        ("checkpoint_dir: out", "checkpoint_dir"),
        ("{checkpoint_dir: out, log_dir: '${run:dir}'}", "checkpoint_dir"),
        ("{checkpoint_dir: /llama, output_dir: '${run:dir}'}", None),
        ("{output: logits, cache_dir: c, data_path: d, timeout_dir: t, log_dir: null}", None),
    ],
)
def test_which_settings_name_an_output(said, write, config, key):
    warning = said("--", "train", "--config", write("c.yaml", config), "{flags}")
    assert f"as their `{key}`" in warning if key else warning == ""


def test_references_that_the_program_works_out_are_followed(said, write):
    write(
        "conf/c.yaml",
        "defaults: [_self_]\nseed: 0\nroot: out\nlog_dir: ${root}/a\nsave_dir: ${now:%S}\nout_dir: ${now:%d}",
    )
    warning = said("conf/c.yaml", "--", "train", "{overrides}")
    assert "have `out/a` and `${now:%d}` as their `log_dir` and `out_dir`," in warning
    assert "set `'log_dir=${run:dir}/log' 'out_dir=${run:dir}/out'`" in warning


def test_runs_of_hydra_itself_that_start_together_need_folders(said, write):
    words = write("conf/c.yaml", "defaults: [_self_]\nseed: 0"), "--", "train", "{overrides}"
    assert "write `hydra.run.dir={dir}` in the command" in said("--jobs=2", *words)
    assert "write `'hydra.run.dir=${run:dir}/hydra.run'` in the command" in said(*words, "hydra.run.dir=fixed")
    assert "shared-folder" not in said(*words) + said("--jobs=2", *words, "hydra.run.dir={dir}")


def test_a_commands_own_words_come_before_its_file(said, write):
    command = "--", "trl", "sft", "--config", write("sft.yaml", "output_dir: model"), "{flags}"
    assert "write `--output_dir '${run:dir}/output'` in the command" in said(*command)
    assert "`other` as their `--output-dir`" in said(*command, "--output-dir", "other")
    for own in ("{dir}/model", "model-{seed}", "${run:dir}/output"):
        assert said(*command, "--output_dir", own) == ""
    assert said("output_dir=${run:dir}/output", *command) == ""


@pytest.mark.parametrize(
    "words",
    [
        ["output_dir=${run:dir}/output", "--", sys.executable, "-c", SAVE, "{overrides}"],
        ["--", sys.executable, "-c", SAVE, "--output_dir=${run:dir}/output"],
    ],
)
def test_the_remedy_reaches_a_program_that_does_not_use_setpoint(swept, words):
    [row], _ = swept(*words)
    assert Path(row["folder"], "output").is_dir()


def test_an_escaped_reference_to_the_folder_stays_text(write, swept):
    [row], _ = swept("--dry-run", r"note=\${run:dir}", "--", "train", "{flags}", r"\${run:dir}")
    assert row["command"] == ["train", r"--note=\${run:dir}", r"\${run:dir}"]
