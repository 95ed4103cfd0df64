"""Sweeps of any command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

ECHO = """
import json, os, sys
json.dump(sys.argv[1:], open(os.environ["SETPOINT_RUN_DIR"] + "/result.json", "w"))
"""
TRAIN = """
from dataclasses import dataclass
from typing import Annotated
import setpoint

@dataclass
class Train:
    lr: float = 0.1
    steps: int = 3
    out: str = "${run:dir}"
    token: Annotated[str, setpoint.Secret] = ""

if __name__ == "__main__":
    cfg = setpoint.cli(Train, run_dir="own")
    print(cfg.token)
    setpoint.record(loss=cfg.lr * cfg.steps, out=cfg.out, length=len(cfg.token))
"""


@pytest.fixture
def echoed(swept, write):
    write("echo.py", ECHO)
    return lambda words, *command: swept(*words, "--", sys.executable, "echo.py", *command)[0]


def test_placeholders(echoed):
    words = ["+a.b=1", "--grid", 'split="9,1"', "--grid=model=vit", "--grid=model.depth=2"]
    [row] = echoed(words, "{overrides}", "{flags}", "x{split}{a.b}", "{{dir}}", "${dir}", '{"a":{"b":1}}', "{dir}")
    assert row["result"] == [
        *("+a.b=1", 'split="9,1"', "model=vit", "model.depth=2"),
        *("--a.b=1", "--split=9,1", "--model=vit", "--model.depth=2"),
        *("x9,11", "{dir}", "${dir}", '{"a":{"b":1}}', os.path.abspath(row["folder"])),
    ]
    assert row["overrides"] == {"split": "9,1", "model": "vit", "model.depth": 2}


def test_a_value_stays_text_in_a_shell_script(swept, write):
    write("echo.py", ECHO)
    rows, _ = swept("--grid=name=a; touch b", "--", "sh", "-c", f"{sys.executable} echo.py {{flags}}")
    assert (rows[0]["result"], Path("b").exists()) == (["--name=a; touch b"], False)


def test_another_command_is_another_run(echoed):
    first, second, again = (echoed(["--grid=a=1"], "{a}", word)[0] for word in "xyx")
    assert first == again
    assert second["result"] == ["1", "y"]


@pytest.mark.parametrize("passing", ["{flags}", "{config}"])
def test_a_program_takes_the_points_folder_and_its_secrets(swept, write, passing):
    write("train.py", TRAIN)
    rows, _ = swept(
        "--schema=train.py:Train", "token=hunter2", "--grid=lr=1,2", "--", sys.executable, "train.py", passing
    )
    expected = [{"loss": 3 * n, "out": os.path.abspath(row["folder"]), "length": 7} for n, row in enumerate(rows, 1)]
    assert [row["result"] for row in rows] == expected
    assert not Path("own").exists()
    assert not [file for file in Path("out").rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


def test_a_sweeps_run_has_the_files_of_a_single_one(swept, write):
    write("train.py", TRAIN)
    subprocess.run([sys.executable, "train.py"], check=True)
    [row], _ = swept("--grid=lr=0.1", "--", sys.executable, "train.py", "{flags}")
    [single], ours = Path("own").iterdir(), Path(row["folder"])
    assert {path.name for path in ours.glob("[!.]*")} == {path.name for path in single.glob("[!.]*")} | {"log.txt"}
    assert "steps: 3" in (ours / "config.yaml").read_text()


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("--schema=train.py:Train --grid=lr=1,x -- true", "`lr` expects a float, but got `x`"),
        ("--grid=lr=1 -- echo {lrr}", "`{lrr}` in the command names no setting\nhelp: did you mean `lr`?"),
        ("--grid=lr=1 -- train.py", "there is no program `train.py` to run\nhelp: write `python train.py`"),
        ("--lr 1 -- true", "`--lr` is no config file or override"),
    ],
)
def test_mistakes_start_nothing(swept, write, words, text):
    write("train.py", TRAIN)
    assert text in swept(*words.split(), status=2)[1]
    assert not Path("out").exists()


def test_endings(swept):
    script = "case {how} in 1) exit 3;; 2) kill -9 $$;; 3) echo '[1' > {dir}/result.json;; esac"
    rows, said = swept("--grid=how=0,1,2,3", "--grid=idle=1", "--", "sh", "-c", script, status=1)
    assert [row["status"] for row in rows] == ["done", "failed", "crashed", "failed"]
    assert Path(rows[3]["folder"], "result.json").read_text() == "[1\n"
    assert "its `result.json` is not JSON" in said
    assert "warning[unused-axis]" not in said
    assert swept("--grid=idle=1", "--", "true")[1].startswith(
        "warning[unused-axis]: the command is not given `idle`\nhelp: put `{flags}`, `{overrides}` or `{idle}` in it\n"
    )


def test_an_unedited_hydra_program(swept, write):
    pytest.importorskip("hydra")
    write("conf/config.yaml", "defaults: [{db: a}, _self_]\nsplit: all")
    write("conf/db/a.yaml", "port: 1"), write("conf/db/b.yaml", "port: 2")
    write(
        "app.py",
        """
        import json, hydra

        @hydra.main(version_base="1.1", config_path="conf", config_name="config")
        def main(cfg):
            json.dump([cfg.db.port, cfg.split], open("result.json", "w"))

        main()
        """,
    )
    command = "--", sys.executable, "app.py", "{overrides}", "hydra.run.dir={dir}"
    assert "did you mean" in swept("--hydra", "conf/config.yaml", "--grid=db=aa", *command, status=2)[1]
    rows, _ = swept("--hydra", "conf/config.yaml", "--grid=db=a,b", '--grid=split="9,1"', *command)
    assert [row["result"] for row in rows] == [[1, "9,1"], [2, "9,1"]]


@pytest.mark.slow
def test_torchrun(write):
    pytest.importorskip("torch")
    write("train.py", TRAIN)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    sweep = [sys.executable, "-m", "setpoint", "sweep", "--grid=lr=2", "--out=out", "--format=json"]
    [row] = json.loads(subprocess.check_output([*OFFLINE, *sweep, "--", *torchrun, "train.py", "{flags}"]))["runs"]
    assert row["result"]["loss"] == 6
    assert len(Path(row["folder"], "metrics.jsonl").read_text().splitlines()) == 1
