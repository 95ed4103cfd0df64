"""What HyperParallel's users rely on, and the faults of its loader."""

import enum
import re
import subprocess
import sys
import types
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import pytest

import setpoint
from setpoint import Inline, Target, load

EXAMPLES = Path(__file__).parent.parent / "examples"
Mode = enum.Enum("Mode", ["fast", "safe"])


@dataclass
class Accelerator:
    tp_size: int = 1
    cp_size: int = 1
    ep_size: int = 1
    pp_size: int = 1
    sequence_parallel: bool = False
    loss_parallel: bool = False

    def __post_init__(self):
        if self.sequence_parallel and self.tp_size == 1:
            raise ValueError("sequence_parallel needs tp_size > 1")


@dataclass
class Small:
    acc: Accelerator
    name: str = ""
    steps: int = 0
    lr: float = 0
    extra: dict = field(default_factory=dict)
    sizes: tuple[int, ...] = (1, 2)
    out: Path = Path()
    mode: Mode = Mode.fast


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ([], "lr", 1e-4),
        ([], "extra", {"lr": 1e-4}),
        (["--name=123"], "name", "123"),
        (["--steps=010"], "steps", 10),
        (["--acc.sequence_parallel", "--acc.tp_size=2"], "acc", Accelerator(2, 4, sequence_parallel=True)),
        (["--acc={tp_size: 2}"], "acc", Accelerator(2, 4)),
        (["--sizes.1=8"], "sizes", (1, 8)),
        (["--out=a/b"], "out", Path("a/b")),
        (["--mode=safe"], "mode", Mode.safe),
    ],
)
def test_its_faults_are_absent(write, flags, name, expected):
    file = write("a.yaml", "lr: 1e-4\nextra: {lr: 1e-4}\nacc: {cp_size: 4}")
    assert getattr(setpoint.cli(Small, [file, *flags]), name) == expected


@dataclass
class Dataset:
    target: Annotated[Target, Inline]
    model_assets: dict[str, Any]
    data_transform: Target | None = None


@dataclass
class Loader:
    target: Annotated[Target, Inline]
    collate_fn: Target
    get_batch: Target
    drop_last: bool = False


Full = make_dataclass(
    "Full",
    [
        *((name, Target) for name in ("model", "optimizer", "lr_scheduler")),
        *((name, dict) for name in ("training", "fsdp_config", "mixed_precision", "checkpoint", "debug")),
        ("accelerator", Accelerator),
        ("activation_checkpoint", make_dataclass("Recompute", [("mode", Literal["off", "full"])])),
        ("plan_overrides", list[dict[str, str | bool | list[str] | Target | dict[str, str | Target]]]),
        ("dataset", Dataset),
        ("dataloader", Loader),
        ("compile", dict | None, None),
    ],
)


@pytest.mark.parametrize(
    "name",
    [
        "training_demo/train.yaml",
        "training_demo/qwen3_moe/train_parallel_online.yaml",
        "qwen3_moe_tp_ep_cp/train_tp2_ep2_cp2_ulysses.yaml",
    ],
)
def test_its_own_files(corpus, monkeypatch, name):
    file = corpus / "configs/hyper-parallel/examples" / name
    modules = {}
    for dotted in re.findall(r"_target_: (\S+)", file.read_text()):
        parts = dotted.split(".")

        def stand_in(model, *, adamw_config: dict[str, float | list[float]] | None = None, **rest):
            return {"model": model, "adamw_config": adamw_config} | rest

        stand_in.__module__ = parts[0]
        for end in range(1, len(parts)):
            module = modules.setdefault(".".join(parts[:end]), types.ModuleType(".".join(parts[:end])))
            if end > 1:
                setattr(modules[".".join(parts[: end - 1])], parts[end - 1], module)
        setattr(module, parts[-1], stand_in)
    for key, module in modules.items():
        monkeypatch.setitem(sys.modules, key, module)
    flags = ["accelerator.tp_size=4", "optimizer.adamw_config.adamw_lr=3e-4", "dataloader.num_workers=2"]
    cfg = load(Full, file, overrides=flags, allow_targets=[key for key in modules if "." not in key])
    assert cfg.accelerator.tp_size == 4
    assert cfg.optimizer.build(model=1)["adamw_config"]["adamw_lr"] == 3e-4
    assert (cfg.dataloader.drop_last, cfg.dataloader.target.num_workers) == (True, 2)
    assert cfg.model.build(model=1, torch_dtype="float32")["torch_dtype"] == "float32"
    plan = cfg.plan_overrides[0]
    assert isinstance(plan.get("replace_module") or plan["replace"]["implementation"], Target)


def marked(rank=1, **rest):
    return rest


def test_its_code_reads_a_targets_callable_name_and_arguments():
    target = load(make_dataclass("One", [("t", Target)]), overrides={"t": {"_target_": marked, "rank": 2}}).t
    assert (target._target_, target._target_path, target._kwargs) == (marked, f"{__name__}.marked", {"rank": 2})


def test_its_constructor_gives_the_name_as_target_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "kernels", SimpleNamespace(marked=marked))
    named = Target(marked, target_path="kernels.marked", rank=2)
    assert (named.to_dict(), named.build()) == ({"_target_": "kernels.marked", "rank": 2}, {})
    assert Target(marked, target_path=f"{__name__}.marked").build() == {}


@pytest.mark.parametrize("path", ["out.txt", "out/model.marked", "model.marked", "marked"])
def test_a_target_path_that_does_not_name_the_callable_is_an_argument(path):
    assert Target(marked, target_path=path).build() == {"target_path": path}


def test_the_example_runs():
    command = [sys.executable, EXAMPLES / "from_hyperparallel.py", EXAMPLES / "from_hyperparallel.yaml"]
    out = subprocess.check_output([*command, "--accelerator.tp_size=4", "--optimizer.lr=3e-4"], text=True)
    assert out == "AdamW(model=Model(name='tiny', shards=4), lr=0.0003)\nclip at 0.5\n"
    assert "The peak learning rate." in subprocess.check_output([*command, "--help", "optimizer"], text=True)
