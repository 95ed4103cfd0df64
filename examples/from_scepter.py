"""A SCEPTER-style program: upper-case files with no schema, its own launcher flags, and classes found by `NAME`.

python examples/from_scepter.py --cfg examples/scepter/lora.yaml --launcher slurm --local_rank 1 ENV.SEED=7
"""

import argparse
import os
import subprocess
import sys

import setpoint

DEFAULTS = {"ENV": {"SEED": 0, "BACKEND": "nccl", "USE_PL": False}}
MODELS = setpoint.Registry("models", key="NAME", whole_node=True)
SOLVERS = setpoint.Registry("solvers", key="NAME", whole_node=True)


@MODELS.register
class Adapter:
    def __init__(self, cfg: setpoint.Config) -> None:
        self.rank = cfg.RANK
        self.learning_rate = cfg.get("LEARNING_RATE", 1e-4)


@SOLVERS.register
class Solver:
    def __init__(self, cfg: setpoint.Config, debug: bool = False) -> None:
        self.steps = 1 if debug else cfg.MAX_STEPS
        self.folder = cfg.WORK_DIR
        self.model = MODELS.build(cfg.MODEL)

    def solve(self) -> None:
        print(f"{self.steps} steps at rank {self.model.rank} and rate {self.model.learning_rate}, in {self.folder}")


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False, epilog="Other words override the files: ENV.SEED=7")
    parser.add_argument("--cfg", action="append", required=True, help="a config file; later ones win")
    parser.add_argument("--local_rank", "--local-rank", type=int, default=-1)
    parser.add_argument("--launcher", default="pytorch")
    parser.add_argument("--debug", action="store_true")
    args, overrides = parser.parse_known_args()

    try:
        cfg = setpoint.load(setpoint.Config, *args.cfg, overrides=overrides, default=DEFAULTS)
        solver = SOLVERS.build(cfg.SOLVER, debug=args.debug)
    except setpoint.ConfigError as error:
        parser.exit(2, f"{error}\n")
    cfg.ENV.update(LAUNCHER=args.launcher, LOCAL_RANK=args.local_rank)
    print(cfg.ENV.to_dict(lower_keys=True))
    solver.solve()

    worker = [sys.executable, "-c", "import os; print('the worker has seed', os.environ['ES_SEED'])"]
    print(subprocess.check_output(worker, env=os.environ | {"ES_SEED": str(cfg.ENV.SEED)}, text=True), end="")


if __name__ == "__main__":
    main()
