"""What `setpoint.cli(parser)` adds to a launch that calls `parser.parse_args()`.

`python benchmarks/own_parser.py path/to/timm/train.py` takes timm's parser. Without a path it takes open_clip's.
"""

import ast
import statistics
import sys
import tempfile
from pathlib import Path

from _measure import measure

ROUNDS = 41
OPEN_CLIP = Path(__file__).parent.parent / ".cache/sources/open_clip_train/params.py"
FLAGS = ["--model", "vit", "--lr", "0.1", "--epochs", "3", "--batch-size", "8", "--seed", "1"]
JOBS = {
    "parse_args": f"args = parser.parse_args({FLAGS})",
    "flags": f"import setpoint; args = setpoint.cli(parser, {FLAGS})",
    "flags and a file": f"import setpoint; args = setpoint.cli(parser, {[*FLAGS, '--config', 'run.yaml']})",
}
SCRIPT = """
import time
{imports}
from declared import parser
start = time.perf_counter()
{job}
print(time.perf_counter() - start)
assert args.batch_size == 8
"""
# A trainer has imported these by the time that it parses, as torch does.
SETTINGS = {"alone": "", "after PyYAML and the usual modules": "import yaml, typing, enum, inspect, json, threading"}
PAIRS = """
import argparse
class ParseKwargs(argparse.Action):
    def __call__(self, parser, namespace, values, option_string=None):
        setattr(namespace, self.dest, dict(value.split("=") for value in values))
utils = argparse.Namespace(ParseKwargs=ParseKwargs)
"""


def declarations(path):
    """The statements of a script that build its parser, without its imports."""
    body = ast.parse(path.read_text()).body
    body = next((node.body for node in body if getattr(node, "name", "") == "parse_args"), body)
    texts = (ast.unparse(node) for node in body if isinstance(node, ast.Assign | ast.Expr))
    return PAIRS + "\n".join(text for text in texts if ".add_" in text or "ArgumentParser(" in text)


def compare(path):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "declared.py").write_text(declarations(path))
        Path(folder, "run.yaml").write_text("workers: 2\nopt: adamw\n")
        for setting, imports in SETTINGS.items():
            times = {name: [] for name in JOBS}
            for _ in range(ROUNDS + 1):
                for name, job in JOBS.items():
                    script = SCRIPT.format(imports=imports, job=job)
                    times[name].append(float(measure([sys.executable, "-c", script], folder)[2]))
            floor, *others = (statistics.median(seconds[1:]) for seconds in times.values())
            added = (f"{name} +{(ours - floor) * 1e3:.1f} ms" for name, ours in zip([*JOBS][1:], others, strict=True))
            print(f"own parser, {setting}: parse_args {floor * 1e3:.1f} ms, {', '.join(added)}")


if __name__ == "__main__":
    script = Path(sys.argv[1]) if sys.argv[1:] else OPEN_CLIP
    compare(script) if script.exists() else print("own parser: skipped; run `make peers` first")
