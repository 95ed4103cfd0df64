"""A Megatron-style program: its own parser, flat flags from dataclasses, and `args.x` read directly.

python examples/from_megatron.py --num-layers 24 --lr 3e-4 --no-bias --betas 0.9 0.95 --exit-interval 100
"""

import argparse
from dataclasses import dataclass, field

import setpoint


@dataclass
class Optimizer:
    """How the weights are updated.

    Args:

        lr: The peak learning rate.
        betas: Adam's decay rates.
        warmup_fraction: The share of steps spent warming up; 0.1 is 10%%.
    """

    lr: float = 1e-4
    betas: tuple[float, float] = (0.9, 0.999)
    warmup_fraction: float | None = None


@dataclass
class Transformer:
    """The model and its training."""

    num_layers: int = 12
    """The number of transformer blocks."""
    bias: bool = True
    """Give the linear layers a bias."""
    seed: int = 0
    """The parser below has this flag already, so its own is used."""
    optimizer: Optimizer = field(default_factory=Optimizer)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1234)
    parser.add_argument("--exit-interval", type=int)
    setpoint.add_arguments(parser, Transformer, flat=True, config=True)
    args = parser.parse_args()

    if args.warmup_fraction is None:
        args.warmup_fraction = 0.01 if args.num_layers < 24 else 0.1

    try:
        run, rest = setpoint.from_namespace(setpoint.Resolved[Transformer], args, leftovers=True)
    except setpoint.ConfigError as error:
        parser.exit(2, f"{error}\n")
    print(run.value)
    print("lr is from", run.history("optimizer.lr")[-1].origin)
    print("left over:", vars(rest))
    print("flat:", setpoint.flatten(run))
    print("for workers:", setpoint.to_env(run, "MEGATRON_")["MEGATRON_OPTIMIZER__LR"])


if __name__ == "__main__":
    main()
