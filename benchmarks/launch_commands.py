"""Times what launch commands add to `setpoint check .`, beside parsing the scripts and their programs.

It takes the repositories that are given as arguments, or else makes one of 200 programs, 600 scripts and 200 pages.
"""

import sys
import tempfile
from pathlib import Path

from _measure import measure

WITHOUT_COMMANDS = """
import sys
from setpoint.commands.main import main
from setpoint.tools.project.launches.script_files import ScriptFiles
ScriptFiles.among = lambda self, paths, folder: []
sys.exit(main(["check", "."]))
"""
# Lists the files that have commands, and the Python files that were read for their programs.
LISTING = """
import json, os, sys
from setpoint.commands.main import main
from setpoint.tools.project.launches.programs import LaunchedPrograms
from setpoint.tools.project.project import Project
projects, traced, start, trace = [], set(), Project.__init__, LaunchedPrograms.program
Project.__init__ = lambda self, *args, **options: start(self, *args, **options) or projects.append(self)
def noting(self, started):
    before = set(projects[0].code.index.files_read)
    program = trace(self, started)
    traced.update(set(projects[0].code.index.files_read) - before, map(os.path.realpath, program.files))
    return program
LaunchedPrograms.program = noting
main(["check", "."])
with open(sys.argv[1], "w") as file:
    json.dump([projects[0].scripts, sorted(traced)], file)
"""
PARSING = """
import ast, contextlib, json, sys, time, warnings, tree_sitter, tree_sitter_bash
warnings.simplefilter("ignore")
scripts, programs = json.load(open(sys.argv[1]))
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
start = time.perf_counter()
for name in scripts + programs:
    with open(name, "rb") as file, contextlib.suppress(SyntaxError, ValueError):
        (ast.parse if name.endswith(".py") else parser.parse)(file.read())
print(time.perf_counter() - start)
"""


def make_project(folder):
    (folder / "settings.yaml").write_text("seed: 1\n")
    step = "def step_{}(model, batch):\n    loss = model(batch['x'], mask=batch['x'] > 0).mean()\n    return loss * 2\n"
    for number in range(200):
        flags = "".join(f'parser.add_argument("--flag-{n}", type=int, help="Flag {n}.")\n' for n in range(40))
        source = f"import argparse\nparser = argparse.ArgumentParser()\n{flags}args = parser.parse_args()\n"
        (folder / f"train_{number}.py").write_text(source + "".join(map(step.format, range(100))))
        command = f"torchrun train_{number}.py" + "".join(f" \\\n  --flag-{n} ${{N:-{n}}}" for n in range(20))
        (folder / f"page_{number}.md").write_text("Some words on how to run it.\n\n" * 50 + f"```sh\n{command}\n```\n")
        for copy in range(3):
            (folder / f"run_{number}_{copy}.sh").write_text(f"set -e\nexport OUT=runs/{copy}\n{command}\n")


def compare(folder, rounds=3):
    def least(*words):
        return min(measure([sys.executable, *words], folder, (0, 1, 2)) for _ in range(rounds))

    with tempfile.NamedTemporaryFile() as listing:
        measure([sys.executable, "-c", LISTING, listing.name], folder)
        floor = min(float(measure([sys.executable, "-c", PARSING, listing.name], folder)[2]) for _ in range(rounds))
    seconds, megabytes, _ = least("-m", "setpoint", "check", ".")
    added = seconds - least("-c", WITHOUT_COMMANDS)[0]
    print(f"{folder.name}: {seconds:.2f} s and {megabytes:.0f} MB, of which commands take {added:.2f} s", end="")
    print(f", against {floor:.2f} s for one parse: {added / floor:.1f}x")


def main():
    for folder in sys.argv[1:]:
        compare(Path(folder).resolve())
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "generated")
            folder.mkdir()
            make_project(folder)
            compare(folder)


if __name__ == "__main__":
    main()
