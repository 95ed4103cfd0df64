"""A HyperParallel-style program: typed sections, and targets that are checked at load and built later.

python examples/from_hyperparallel.py examples/from_hyperparallel.yaml --accelerator.tp_size=4 --optimizer.lr=3e-4
"""

from dataclasses import dataclass
from typing import Annotated

import setpoint
from setpoint import Inline, Target


@dataclass
class Model:
    name: str
    shards: int

    @classmethod
    def from_pretrained(cls, name: str, tp_size: int = 1) -> "Model":
        return cls(name, tp_size)


@dataclass
class AdamW:
    model: Model
    """The model to train."""
    lr: float = 1e-3
    """The peak learning rate."""


@dataclass
class Accelerator:
    tp_size: int = 1


@dataclass
class Optimizer:
    """`max_grad_norm` is the wrapper's own; every other key goes to the target."""

    target: Annotated[Target[AdamW], Inline]
    max_grad_norm: float = 1.0


@dataclass
class Train:
    accelerator: Accelerator
    model: Target[Model]
    optimizer: Optimizer


if __name__ == "__main__":
    cfg = setpoint.cli(Train)
    model = cfg.model.build(tp_size=cfg.accelerator.tp_size, device="dropped, as it is not taken")
    print(cfg.optimizer.target.build(model=model))
    print("clip at", cfg.optimizer.max_grad_norm)
