"""Real Hydra trees are composed and resolved, by `setpoint.load` and by Hydra. A large broken one is checked."""

import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from _measure import ENVIRONMENT, measure

ROUNDS = 3
CASES_PER_TREE = 2
# What the first cases of each tree need to resolve: `compose` has no `${hydra:...}`, and `???` needs a value.
FURTHER_OVERRIDES = {
    "lightning-hydra-template": ["paths.output_dir=out", "paths.work_dir=work"],
    "verl": ["actor_rollout_ref.rollout.name=vllm", "reward_model.rollout.name=vllm"],
    "s4": [],
    "diffusion_policy": ["logging.name=run", "multi_run.run_dir=out", "multi_run.wandb_name_base=run"],
}
# The set-up, one composition, and how often a process repeats it.
JOBS = {
    "hydra": (
        "import hydra; from omegaconf import OmegaConf; OmegaConf.register_new_resolver('eval', eval); "
        "hydra.initialize_config_dir(folder, version_base='1.3')",
        "OmegaConf.to_container(hydra.compose(name, overrides), resolve=True)",
        2,
    ),
    "setpoint": (
        "import setpoint",
        "setpoint.load(dict, f'{folder}/{name}.yaml', overrides=overrides, hydra=True)",
        10,
    ),
}
# CPU time, so that other work on the machine counts against neither.
SCRIPT = """
import sys, time
folder, name, *overrides = sys.argv[1:]
start = time.process_time()
{0}
result = {1}
whole = time.process_time()
import json, timeit
warm = timeit.repeat(lambda: {1}, "import gc; gc.enable()", time.process_time, repeat={2}, number=1)
print(json.dumps([whole, min(warm), whole - start, result]))
"""


def sample(folder: Path, name: str, overrides: list[str]) -> list[list[float]]:
    """For each job, the least seconds (of the process, of a repeat, from the first import) and megabytes."""
    samples: dict[str, list[tuple[float, ...]]] = {job: [] for job in JOBS}
    results = []
    for _ in range(ROUNDS):
        for job, parts in JOBS.items():
            _, megabytes, output = measure([sys.executable, "-c", SCRIPT.format(*parts), str(folder), name, *overrides])
            *seconds, result = json.loads(output)
            samples[job].append((*seconds, megabytes))
            results.append(result)
    if any(result != results[0] for result in results):
        raise SystemExit(f"{folder.name}: the results differ for {name} {overrides}")
    return [[min(column) for column in zip(*rows, strict=True)] for rows in samples.values()]


def check_broken_tree(size: int) -> None:
    """Each of `size` roots can choose each of `size` options, all of which refer to a key that no root has."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "conf")
        (folder / "model").mkdir(parents=True)
        (folder / "model" / "usual.yaml").write_text("depth: 1\n")
        for number in range(size):
            settings = "".join(f"key{key}: {number}\n" for key in range(20))
            (folder / f"root{number}.yaml").write_text(f"defaults: [{{model: usual}}, _self_]\n{settings}")
            (folder / "model" / f"broken{number}.yaml").write_text(f"depth: ${{nowhere{number}}}\n")
        command = [sys.executable, "-m", "setpoint", "check", "--format=json", "."]
        seconds, megabytes, output = measure(command, name, statuses=(1,))
    if len(json.loads(output)["diagnostics"]) != size:
        raise SystemExit(f"the {size} broken options were not each reported once")
    print(f"check of {size} roots and {size} broken options: {seconds:.1f} s, {megabytes:.0f} MB")


def main() -> None:
    for size in (200, 400):
        check_broken_tree(size)
    if not os.environ.get("SETPOINT_CORPUS") or not find_spec("hydra"):
        print("Hydra trees: skipped, as they need SETPOINT_CORPUS and hydra-core")
        return
    corpus = Path(os.environ["SETPOINT_CORPUS"], "hydra").resolve()
    cases = json.loads((corpus / "cases.json").read_text())
    ENVIRONMENT["PROJECT_ROOT"] = "/project"
    for tree, further in FURTHER_OVERRIDES.items():
        chosen = [case for case in cases if case["project"] == tree][:CASES_PER_TREE]
        rows = [sample(corpus / tree, case["name"], case["overrides"] + further) for case in chosen]
        theirs, ours = (
            [sum(column) / len(rows) for column in zip(*job, strict=True)] for job in zip(*rows, strict=True)
        )
        print(
            f"{tree}: warm {ours[1] * 1e3:.1f} ms against Hydra's {theirs[1] * 1e3:.0f} ({theirs[1] / ours[1]:.1f}x), "
            f"fresh {ours[0] * 1e3:.0f} ms against {theirs[0] * 1e3:.0f} ({theirs[0] / ours[0]:.1f}x; "
            f"{theirs[2] / ours[2]:.1f}x without the interpreter's start), "
            f"memory {ours[3]:.0f} MB against {theirs[3]:.0f}"
        )


if __name__ == "__main__":
    main()
