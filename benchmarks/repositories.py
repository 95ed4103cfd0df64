"""Times `setpoint check .` on repositories, as whole processes, each beside the least that reading it costs.

It takes the folders that are given as arguments, or else three of its own.
"""

import os
import sys
import tempfile
from pathlib import Path

from _measure import measure
from check_many import FLOOR

SOURCES = Path(__file__).parent.parent / ".cache" / "sources"

MMENGINE = """
import pathlib
from mmengine import Config
for file in pathlib.Path().rglob("*.py"):
    text = file.read_text()
    if "::" not in text and "__main__" not in text:
        try:
            Config.fromfile(file, import_custom_modules=False)
        except (OSError, TypeError, ImportError):
            pass
"""
EVERY_YAML = f"import sys, glob; sys.argv[1:] = glob.glob('**/*.yaml', recursive=True)\n{FLOOR}"
# Lists the configs, and the source that the check searches or parses.
LISTING = """
import json, os, sys
from setpoint.commands.main import main
from setpoint.tools.project.project import Project
projects, start = [], Project.__init__
Project.__init__ = lambda self, *args, **options: start(self, *args, **options) or projects.append(self)
main(["check", "."])
searched, parsed = vars(projects[0].code).get("texts", ()), projects[0].code.index.files_read
with open(sys.argv[1], "w") as file:
    json.dump([list(projects[0].kinds), sorted(set(map(os.path.realpath, [*searched, *parsed])))], file)
"""
PARSING = """
import ast, contextlib, json, sys, tomllib, warnings, yaml
warnings.simplefilter("ignore")
yaml.CSafeLoader.add_multi_constructor("", lambda loader, tag, node: getattr(loader, f"construct_{node.id}")(node))
parsers = {"py": ast.parse, "json": json.loads, "toml": lambda data: tomllib.loads(data.decode())}
configs, source = json.load(open(sys.argv[1]))
for name in configs + source:
    parse = parsers.get(name.rpartition(".")[2], lambda data: yaml.load(data, yaml.CSafeLoader))
    with open(name, "rb") as file, contextlib.suppress(SyntaxError, ValueError, yaml.YAMLError):
        parse(file.read())
"""


def compare(name, folder, floor, rounds, arguments=()):
    check = [sys.executable, "-m", "setpoint", "check", "."]
    reading = [sys.executable, "-c", floor, *arguments]
    pairs = [(measure(check, folder, (0, 1, 2)), measure(reading, folder)) for _ in range(rounds)]
    (seconds, megabytes, _), (least, _, _) = map(min, zip(*pairs, strict=True))
    print(f"{name}: {seconds:.2f} s and {megabytes:.0f} MB, against {least:.2f} s: {seconds / least:.2f}x")


def compare_with_parsing(folder, rounds):
    with tempfile.NamedTemporaryFile() as listing:
        measure([sys.executable, "-c", LISTING, listing.name], folder)
        compare(f"{folder.name}, beside parsing its configs and source", folder, PARSING, rounds, [listing.name])


def main():
    if folders := sys.argv[1:]:
        for folder in folders:
            compare_with_parsing(Path(folder).resolve(), 2)
        return
    if not (os.environ.get("SETPOINT_CORPUS") and SOURCES.is_dir()):
        print("repositories: skipped; set SETPOINT_CORPUS, and run `make peers`")
        return
    compare_with_parsing(Path(os.environ["SETPOINT_CORPUS"], "repos", "diffusion_policy"), 5)
    compare("lm-eval, beside PyYAML", SOURCES / "lm_eval", EVERY_YAML, 3)
    compare("mmdet, beside mmengine", SOURCES / "mmdet" / ".mim" / "configs", MMENGINE, 2)


if __name__ == "__main__":
    main()
