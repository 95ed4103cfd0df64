"""Other projects' Hydra programs, run as they are and with only the decorator swapped."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

CORPUS = Path(os.environ.get("SETPOINT_CORPUS", "absent"), "hydra-programs")
CASES = json.loads((CORPUS / "cases.json").read_text()) if CORPUS.is_dir() else []
DATA = """
import lightning, torch

class Noise(lightning.LightningDataModule):
    def __init__(self, batch_size, **unused):
        super().__init__()
        pictures = torch.rand(64, 1, 28, 28, generator=torch.Generator().manual_seed(0))
        self.set = torch.utils.data.TensorDataset(pictures, torch.arange(64) % 10)
        self.batch_size = batch_size
    def train_dataloader(self):
        return torch.utils.data.DataLoader(self.set, self.batch_size, shuffle=True)
    val_dataloader = test_dataloader = train_dataloader
"""


def swap_decorator(path):
    text, count = re.subn(r"@hydra\.main\(", '@__import__("setpoint").hydra_main(', path.read_text())
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case["program"][-40:], *case["argv"]]))
def test_a_program_prints_the_same(case, corpus, tmp_path):
    pytest.importorskip("hydra")
    original = corpus / "hydra-programs" / case["program"]
    shutil.copytree(original.parent, tmp_path / "program")
    program, empty = tmp_path / "program" / original.name, tmp_path / "empty"
    ends = []
    for _ in ("hydra", "setpoint"):
        empty.mkdir()
        ends.append(subprocess.run([sys.executable, program, *case["argv"]], cwd=empty, capture_output=True, text=True))
        shutil.rmtree(empty)
        if len(ends) == 1:
            swap_decorator(program)
    theirs, ours = ends
    assert (theirs.returncode, ours.returncode) == (case["status"], 2 * case["status"]), ours.stderr
    assert ours.stdout == theirs.stdout
    assert "Traceback" not in ours.stderr


def test_the_lightning_template_trains_to_the_same_metrics(corpus, tmp_path, monkeypatch):
    pytest.importorskip("rootutils")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # its checkpoints hold its own classes
    shutil.copytree(corpus / "hydra-programs" / "lightning-hydra-template", tmp_path, dirs_exist_ok=True)
    (tmp_path / "src" / "noise.py").write_text(DATA)
    words = ["data._target_=src.noise.Noise", "data.batch_size=16", "seed=1", "trainer.max_epochs=2", "logger=csv"]
    command = [*OFFLINE, sys.executable, "src/train.py", *words, "model.optimizer.lr=0.01"]
    for name in ("theirs", "ours"):
        ended = subprocess.run([*command, f"task_name={name}"], cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        if name == "theirs":
            swap_decorator(tmp_path / "src" / "train.py")
    [theirs], [ours] = (list(tmp_path.glob(f"logs/{name}/runs/*-*")) for name in ("theirs", "ours"))
    metrics = "csv/version_0/metrics.csv"
    assert (ours / metrics).read_text() == (theirs / metrics).read_text()
    assert "test/acc" in (ours / metrics).read_text()
    assert "Starting training!" in (ours / "ours.log").read_text()
    assert (ours / "checkpoints" / "last.ckpt").exists()
    assert json.loads((ours / "status.json").read_text())["status"] == "done"
