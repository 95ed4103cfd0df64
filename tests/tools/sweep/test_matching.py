"""Which run a point is, and what the run is given."""

import hashlib
from pathlib import Path

import pytest

JOB = """
import os, subprocess, sys
from dataclasses import dataclass, field
from typing import Annotated, Any
import setpoint

@dataclass
class Train:
    lr: float = 0.1
    split: str | None = ""
    stages: dict[str, int] = field(default_factory=dict)
    prune: float = 0.0
    out: str = ""

def train(cfg: Train):
    from losses import factor
    return {"loss": cfg.lr * factor, "split": cfg.split, "stages": list(cfg.stages), "prune": cfg.prune, "out": cfg.out}

def relaunching(cfg: Train):
    if os.environ.get("LOCAL_RANK"):
        return print(cfg.lr)
    again = [sys.executable, "-m", sys.modules["__main__"].__spec__.name, *sys.argv[1:]]
    return subprocess.check_output(again, env=os.environ | {"LOCAL_RANK": "1"}, text=True)
"""


@pytest.fixture
def results(swept, write):
    write("job.py", JOB), write("losses.py", "factor = 2")
    return lambda key, *words: [row["result"][key] for row in swept("job.py:train", *words)[0]]


def test_quotes_are_syntax(results):
    assert results("split", '--grid=split="9,1",null,"null"', '--grid=lr="2"') == ["9,1", None, "null"]


def test_each_run_has_its_own_folder(results):
    assert [
        Path(out).parent.name for out in set(results("out", "out=${env:SETPOINT_RUN_DIR,elsewhere}", "--grid=lr=1,2"))
    ] == ["out", "out"]


def test_dict_order_counts_and_equal_points_are_reported(results, swept):
    assert results("stages", "--grid=stages={a: 1, b: 2},{b: 2, a: 1}") == [["a", "b"], ["b", "a"]]
    assert swept("job.py:train", "--grid=lr=0.5,5e-1", "--dry-run")[1] == (
        "warning[equal-points]: `lr=5e-1` gives the same config as `lr=0.5`, so they are one run\n"
    )


def test_a_run_of_format_1_serves_only_the_order_that_it_had(swept, write):
    write("job.py", "def train(cfg: dict): return list(cfg['stages'])")
    folder = "out/" + hashlib.sha256(b'{"stages": {"a": 1, "b": 2}}').hexdigest()[:16]
    write("out/sweep.json", '{"format": 1, "function": "job.py:train"}')
    write(f"{folder}/config.yaml", "stages:\n  b: 2\n  a: 1\n")
    write(f"{folder}/status.json", '{"status": "done", "error": ""}'), write(f"{folder}/result.json", "77")
    rows, _ = swept("job.py:train", "--grid=+stages={a: 1, b: 2},{b: 2, a: 1}")
    assert [row["result"] for row in rows] == [["a", "b"], 77]


def test_a_field_keeps_the_name_of_one_of_the_sweeps_flags(results):
    assert results("prune", "--prune", "0.5") == results("prune", "--", "--prune=0.5") == [0.5]


def test_a_function_may_start_itself_again(results, swept):
    assert swept("job.py:relaunching", "--grid=lr=4")[0][0]["result"] == "4.0\n"


def test_the_device_that_runs_the_job_decides(swept, write):
    write(
        "blocks.yaml",
        "entries: [{arch: sm_80, params: {block: 64, warps: 2}}, {arch: sm_90, params: {block: 128, warps: 4}}]",
    )
    write(
        "job.py",
        """
        import os
        from dataclasses import dataclass, field
        from typing import Annotated
        import setpoint

        if device := os.environ.get("CUDA_VISIBLE_DEVICES"):
            os.environ["SETPOINT_DEVICE"] = device

        @dataclass
        class Kernel:
            block: int = 1
            warps: int = 1

        @dataclass
        class Train:
            seed: int = 0
            kernel: Annotated[Kernel, setpoint.Tuned("blocks.yaml")] = field(default_factory=Kernel)
            tile: int = 0

            def __post_init__(self):
                self.gpu = os.environ["CUDA_VISIBLE_DEVICES"]

        def train(cfg: Train): return [cfg.gpu, cfg.kernel.block, cfg.kernel.warps, cfg.tile]
        """,
    )
    write("a.yaml", "tile: ${eval:'2 * ${kernel.block}'}")
    words = "job.py:train", "a.yaml", "kernel.warps=9", "--grid=seed=1,2", "--devices=sm_80,sm_90", "--no-construct"
    rows, _ = swept(*words)
    assert [row["result"] for row in rows] == [["sm_80", 64, 9, 128], ["sm_90", 128, 9, 256]]
    assert "block: 128" in Path(rows[1]["folder"], "config.yaml").read_text()
    assert swept(*words)[1] == "0 to run, 2 done before\n"
