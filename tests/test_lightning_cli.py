"""The files and the command lines of a LightningCLI project, under LightningCLI and under setpoint."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from offline import OFFLINE

pytestmark = pytest.mark.slow

PROJECT = """
from typing import Optional
import torch
from lightning.pytorch import LightningDataModule, LightningModule
from lightning.pytorch.cli import OptimizerCallable

class Base(LightningModule):
    def __init__(self, width: int = 4, activation: Optional[torch.nn.Module] = None, optimizer: OptimizerCallable = torch.optim.Adam):
        super().__init__()
        self.net = torch.nn.Sequential(torch.nn.Linear(2, width), activation or torch.nn.ReLU(), torch.nn.Linear(width, 1))
        self.optimizer = optimizer
    def configure_optimizers(self):
        return self.optimizer(self.parameters())

class Net(Base):
    def __init__(self, scale: float = 1.0, **kwargs):
        super().__init__(**kwargs)
        self.scale = scale
    def training_step(self, batch):
        self.log("loss", loss := self.scale * (self.net(batch) - batch.sum(1, keepdim=True)).square().mean())
        return loss

class Points(LightningDataModule):
    def __init__(self, batch_size: int = 4):
        super().__init__()
        self.batch_size = batch_size
    def train_dataloader(self):
        return torch.utils.data.DataLoader(torch.rand(32, 2), self.batch_size)
"""  # noqa: E501
CONFIG = """
seed_everything: 3
model:
  class_path: project.Net
  init_args:
    width: 8
    activation: {class_path: torch.nn.LeakyReLU, init_args: {negative_slope: 0.2}}
    optimizer: {class_path: torch.optim.SGD, init_args: {lr: 0.1}}
data:
  batch_size: 8
trainer:
  max_epochs: 2
  log_every_n_steps: 1
  enable_progress_bar: false
  logger: {class_path: lightning.pytorch.loggers.CSVLogger, init_args: {save_dir: logs}}
  callbacks:
    - class_path: ModelCheckpoint
      init_args: {monitor: loss, filename: best}
    - class_path: lightning.pytorch.callbacks.LearningRateMonitor
"""
THEIRS = """
from lightning.pytorch.cli import LightningCLI
from project import Base, Points
LightningCLI(Base, Points, subclass_mode_model=True)
"""
OURS = """
import lightning.pytorch as pl
import setpoint
from project import Base, Points
from setpoint import Target
from torch.optim import Optimizer

def fit(model: Target[Base], data: Target[Points] = Target(Points), trainer: Target[pl.Trainer] = Target(pl.Trainer),
        seed_everything: int = 0, ckpt_path: str | None = None, weights_only: bool | None = None,
        optimizer: Target[Optimizer] | None = None, lr_scheduler: Target | None = None):
    pl.seed_everything(seed_everything)
    trainer.build().fit(model.build(), data.build(), ckpt_path=ckpt_path)

setpoint.cli({"fit": fit})
"""
WORDS = ["--model.init_args.scale=2", "--model.optimizer.momentum", "0.5", "--trainer.logger.init_args.name=other"]


@pytest.fixture
def launch(write):
    pytest.importorskip("jsonargparse")
    for name, text in {"project.py": PROJECT, "theirs.py": THEIRS, "ours.py": OURS, "run.yaml": CONFIG}.items():
        write(name, text)
    return lambda *words: subprocess.run([*OFFLINE, sys.executable, *words], capture_output=True, text=True)


def test_the_same_files_train_the_same_model(launch):
    """The third run reads the complete config that LightningCLI saved, with a section for the subcommand around it."""
    for program in ("theirs.py", "ours.py"):
        ended = launch(program, "fit", "--config", "run.yaml", *WORDS)
        assert ended.returncode == 0, ended.stderr
    saved = Path("logs/other/version_0/config.yaml").read_text()
    Path("all.yaml").write_text("fit:\n" + "".join(f"  {line}\n" for line in saved.splitlines()))
    ended = launch("ours.py", "--config", "all.yaml", "fit")
    assert ended.returncode == 0, ended.stderr
    tables = [Path(f"logs/other/version_{n}/metrics.csv").read_text() for n in range(3)]
    assert tables[0] == tables[1] == tables[2], json.dumps(tables)
    assert "lr-SGD" in tables[0]
    assert Path("logs/other/version_1/checkpoints/best.ckpt").exists()


def test_files_for_sections_and_added_callbacks(launch, write):
    write("conf/data.yaml", "batch_size: 16")
    write("conf/stop.yaml", "class_path: EarlyStopping\ninit_args: {monitor: loss, min_delta: 1000}")
    write("conf/more.yaml", "data: data.yaml\ntrainer:\n  max_epochs: 9\n  callbacks+: [stop.yaml]")
    words = ["fit", "--config", "run.yaml", "--config", "conf/more.yaml", "--trainer.callbacks.patience=2"]
    for program in ("theirs.py", "ours.py"):
        ended = launch(program, *words)
        assert ended.returncode == 0, ended.stderr
    theirs, ours = (Path(f"logs/lightning_logs/version_{n}/metrics.csv").read_text() for n in range(2))
    assert ours == theirs
    assert "lr-SGD" in ours
    assert ours.splitlines()[-1].endswith(",5")  # three epochs of two steps


def test_mistakes_are_caught_before_training(launch):
    words = [
        "model.widht=3",
        "--trainer.max_epochs=many",
        "--trainer.callbacks+={class_path: EarlyStopping, patiense: 1}",
    ]
    ended = launch("ours.py", "fit", "run.yaml", *words)
    assert ended.returncode == 2
    assert [text in ended.stderr for text in ("mean `width`", "many", "mean `patience`")] == [True] * 3, ended.stderr
