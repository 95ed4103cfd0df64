"""Compare what two source trees of setpoint show to a user, on the corpus and on generated cases.

Each tree is given by the folder that holds its `setpoint`. The exit status is 1 if any case differs.
"""

import argparse
import compileall
import contextlib
import copy
import dataclasses
import difflib
import gc
import importlib
import itertools
import json
import os
import pickle
import pkgutil
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import schema_cases
import tree_cases

# For each kind: what makes its cases, and how many a default run has.
GENERATED = {
    "schema": (schema_cases.schema_case, 300),
    "program": (schema_cases.program_case, 20),
    "sweep": (schema_cases.sweep_case, 240),
    "plain": (tree_cases.plain_case, 120),
    "hydra": (tree_cases.hydra_case, 130),
    "hydra-store": (tree_cases.store_case, 50),
}
# The same for the corpus. None stands for all.
FROM_CORPUS = {
    "corpus-file": (tree_cases.corpus_files, None),
    "corpus-option": (tree_cases.corpus_options, 6),
    "corpus-load": (tree_cases.corpus_loads, 24),
    "corpus-hydra": (tree_cases.corpus_compositions, None),
    "corpus-program": (tree_cases.corpus_programs, None),
    "corpus-check": (tree_cases.corpus_checks, None),
}
SIDES = ("old", "new")
PYPROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"
ENTRY_POINT = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]["scripts"]["setpoint"]
NOW = 1_900_000_000.0
HANG_SECONDS = 120
SHOWN_CASES, SHOWN_STEPS, SHOWN_LINES = 10, 2, 20
UNSTABLE = {r"\b0x[0-9a-f]{8,}": "<address>", r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}": "<time>"}


class Recorder:
    """Notes what each step of a case returns, raises, warns of and prints. It takes over the process's streams."""

    def __init__(self, setpoint, scratch):
        self.setpoint, self.scratch = setpoint, scratch
        self.steps, self.outcomes = {}, []
        self.streams = {"stdout": tempfile.TemporaryFile(), "stderr": tempfile.TemporaryFile()}  # noqa: SIM115
        for descriptor, file in enumerate(self.streams.values(), 1):
            os.dup2(file.fileno(), descriptor)

    def step(self, name, function, /, *args, **keywords):
        """Gives what the function returns, or None if it raises."""
        value, outcome = None, "value"
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", ResourceWarning)
            try:
                value = function(*args, **keywords)
                lines = [value if isinstance(value, str) else repr(value)]
            except self.setpoint.ConfigError as error:
                outcome, lines = "error", [*map(repr, error.diagnostics), str(error)]
            except SystemExit as error:
                outcome, lines = "error" if error.code else "value", [f"exit status {error.code}"]
            except Exception as error:
                outcome, lines = "exception", [f"raised {type(error).__name__}: {error}"]
        lines += [f"{each.category.__name__} from {self._blamed(each)}: {each.message}" for each in warned]
        self.steps[f"{len(self.steps) + 1}. {name}"] = self._stable("\n".join([*lines, *self._printed()]))
        self.outcomes.append(outcome)
        return value

    def _blamed(self, warning):
        if Path(warning.filename).is_relative_to(self.setpoint.__path__[0]):
            return "setpoint"
        return Path(warning.filename).name

    def _printed(self):
        for name, file in self.streams.items():
            getattr(sys, name).flush()
            file.seek(0)
            text = file.read().decode(errors="backslashreplace")
            file.seek(0)
            file.truncate()
            if text:
                yield f"[{name}]\n{text}"

    def _stable(self, text):
        text = text.replace(self.setpoint.__path__[0], "<setpoint>").replace(str(self.scratch), "<scratch>")
        for pattern, replacement in UNSTABLE.items():
            text = re.sub(pattern, replacement, text)
        return text


class Visit:
    """Does with one case all that a user can do, through setpoint's public names. `kept` is shared by both sides."""

    def __init__(self, case, recorder, kept):
        self.case, self.kept = case, kept
        self.setpoint, self.step = recorder.setpoint, recorder.step

    def run(self):
        if self.case.uses:
            self.program = importlib.import_module("program")
            self.schema, self.options = self.program.SCHEMA, self.program.OPTIONS
        for use in self.case.uses:
            getattr(self, f"use_{use}")()
        for words in self.case.commands:
            self.step(f"setpoint {' '.join(words)}", run_command, words)

    def load(self, words, **options):
        return self.setpoint.load(self.setpoint.Resolved[self.schema], overrides=words, **self.options | options)

    def cli(self, words):
        return self.step(f"cli {' '.join(words)}", self.setpoint.cli, self.schema, words, **self.options)

    def use_load(self):
        words = self.case.words
        run = self.step("load", self.load, words)
        self.cli([*words, "--print-config"])
        if run is None:
            self.cli([*words, *(f"--explain={key}" for key in self.case.keys[:2])])
            return
        self.describe("", run)
        keys = list(self.setpoint.to_dict(run))
        self.cli([*words, *(f"--explain={spelt(key)}" for key in keys)])
        self.step("as a notebook shows it", run._repr_html_)
        self.save(run)
        self.compare(run)
        self.pickle("Resolved", run)
        self.pickle("value", run.value)
        self.step("build", self.build, run.value)

    def describe(self, label, run):
        self.step(f"{label}value", repr, run.value)
        self.step(f"{label}warnings", lambda: "\n".join(f"{each!r}\n{each}" for each in run.warnings))
        data = self.step(f"{label}to_dict", self.setpoint.to_dict, run)
        self.step(f"{label}history", self.histories, run, [*keys_in(data), *self.case.keys])
        self.step(f"{label}dump with origins", self.setpoint.dump, run, origins=True)

    def histories(self, run, keys):
        lines = []
        for key in dict.fromkeys(keys):
            try:
                lines.append(f"{key}: {run.history(key)!r}")
            except self.setpoint.ConfigError as error:
                lines.append(f"{key}: {error}")
        return "\n".join(lines)

    def save(self, run):
        setpoint = self.setpoint
        own = {name: self.options[name] for name in ("types", "secrets") if name in self.options}
        for label, config, options in (("Resolved", run, {}), ("value", run.value, own)):
            self.step(f"to_dict of the {label}, dotted", setpoint.to_dict, config, dotted=True, **options)
            self.step(f"dump of the {label}", setpoint.dump, config, **options)
            self.step(f"dump of the {label}, changed only", setpoint.dump, config, changed_only=True, **options)
            self.step(f"to_env of the {label}", setpoint.to_env, config, "OUT_")
        self.step("flatten", setpoint.flatten, run)
        name = random.choice(["saved.yaml", "saved.yaml", "saved.json"])
        self.step("save", setpoint.save, run, name)
        self.step(name, Path(name).read_text)
        self.step("rerun", lambda: self.load([name]).value)
        self.step("rerun, over the same words", lambda: self.load([*self.case.words, name]).value)

    def compare(self, run):
        others = {"with fewer words": lambda: self.load(self.case.words[:-2])}
        others["replaced"] = lambda: run.replace(getattr(self.program, "CHANGES", {}))
        for label, make in others.items():
            other = self.step(label, make)
            if other is not None:
                self.step(f"diff, {label}", self.differences, other, run)
                self.step(f"diff of values, {label}", self.differences, other.value, run.value)

    def differences(self, left, right):
        def side(held):
            return held and (held.value, held.origin)

        return "\n".join(f"{row.key} {side(row.left)} {side(row.right)}" for row in self.setpoint.diff(left, right))

    def pickle(self, label, config):
        """The old side runs first, so the new side also opens a pickle that the old side wrote."""
        stored = self.kept.with_suffix(f".{label}")

        def round_trip():
            pickled = pickle.dumps(config)
            if not stored.exists():
                stored.write_bytes(pickled)
            return copy.deepcopy(pickle.loads(pickled))

        again = self.step(f"pickled {label}", round_trip)
        if again is None:
            return
        older = self.step(f"the old side's pickled {label}", lambda: pickle.loads(stored.read_bytes()))
        if isinstance(again, self.setpoint.Resolved):
            self.describe("pickled: ", again)
        if isinstance(older, self.setpoint.Resolved):
            self.describe("the old side's pickle: ", older)

    def build(self, value):
        if isinstance(value, Mapping):
            return self.setpoint.build(value.get("model"), allow_targets=["program"], width=5)
        members = getattr(value, "__dict__", {}).values()
        return [member.build() for member in members if isinstance(member, self.setpoint.Target)]

    def use_help(self):
        self.cli([*self.case.words, "--help"])
        for key in self.case.keys[:2]:
            self.cli([*self.case.words, "--help", key.partition(".")[0]])
        if not issubclass(self.schema, dict):
            self.step("template", self.setpoint.template, self.schema, types=self.options.get("types"))

    def use_argparse(self):
        def parsed():
            parser = argparse.ArgumentParser("program.py")
            self.setpoint.add_arguments(parser, self.schema, config=True, **self.options)
            files = [f"--config={word}" for word in self.case.words if word in self.case.files]
            flags = [f"--{word.removeprefix('--')}" for word in self.case.words if "=" in word]
            args, _ = parser.parse_known_args([*files, *flags])
            for name in vars(args).keys() & getattr(self.program, "CHANGES", {}).keys():
                setattr(args, name, self.program.CHANGES[name])
            return self.setpoint.from_namespace(self.setpoint.Resolved[self.schema], args)

        run = self.step("argparse", parsed)
        if run is not None:
            self.describe("argparse: ", run)

    def use_parts(self):
        """The schema as one of several: in a tuple, and as a subcommand."""
        several = {"tuple": (self.schema, self.program.Derived)} if dataclasses.is_dataclass(self.schema) else {}
        several["subcommand"] = {"fit": self.schema, "test": self.program.Derived}
        Path("commands.yaml").write_text("name: both\nfit: {name: fitting}\ntest: {scale: 3}\n")
        for label, schema in several.items():
            first = ["fit", "commands.yaml"] if label == "subcommand" else ["scale=3"]
            self.step(label, self.setpoint.load, schema, overrides=[*first, *self.case.words], **self.options)

    def use_main(self):
        """A program's `main` only prints its config. It may make a run's folder, which is then resumed."""
        sys.argv[1:] = self.case.words
        self.step("main", self.program.main)
        for status in sorted(Path().rglob("status.json")):
            for name in ("config.yaml", ".hydra/config.yaml", ".hydra/overrides.yaml"):
                if (status.parent / name).exists():
                    self.step(f"{status.parent / name}", (status.parent / name).read_text)
            sys.argv[1:] = ["--resume-run", str(status.parent), *self.case.words[-1:]]
            self.step("resumed", self.program.main)


def spelt(key):
    return json.dumps(key) if "." in str(key) else str(key)


def keys_in(data, prefix=""):
    """The dotted key of every value, section and item."""
    if isinstance(data, list):
        data = dict(enumerate(data))
    if isinstance(data, dict):
        for key, item in data.items():
            yield prefix + spelt(key)
            yield from keys_in(item, f"{prefix}{spelt(key)}.")


def run_command(words):
    raise SystemExit(pkgutil.resolve_name(ENTRY_POINT)(words))


def record_case(setpoint, name, case, scratch):
    """Both sides use one folder, in turn, because its path may go into a value and so into a hash."""
    folder = scratch / "cases" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for path, text in case.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    os.chdir(case.folder or folder)
    os.environ.update(case.variables)
    sys.path.insert(0, str(folder))
    sys.argv = ["program.py"]
    time.time = lambda: NOW
    random.seed(name)
    signal.alarm(HANG_SECONDS)
    recorder = Recorder(setpoint, scratch)
    try:
        Visit(case, recorder, scratch / "kept" / name).run()
    except Exception:
        recorder.steps["the visit"] = traceback.format_exc(limit=0)
        recorder.outcomes.append("exception")
    outcome = "exception" if "exception" in recorder.outcomes else recorder.outcomes[0]
    return {"outcome": outcome, "steps": recorder.steps}


def record_side(scratch, side, part):
    """Runs in a process of its own, which forks for each case, so that no case sees what another has left."""
    sys.path.insert(0, str(scratch / side))
    setpoint = importlib.import_module("setpoint")
    assert Path(setpoint.__file__).is_relative_to(scratch / side)
    for name, case in pickle.loads((scratch / f"{part}.cases").read_bytes()):
        for module in case.imports:
            importlib.import_module(module)
        file, imports = scratch / side / f"{name}.json", scratch / f"{part}.imports"
        imports.write_text("")
        gc.freeze()  # a fork then copies fewer pages
        if os.fork() == 0:
            try:
                known = set(sys.modules)
                file.write_text(json.dumps(record_case(setpoint, name, case, scratch)))
                imports.write_text(" ".join(harmless_imports(known)))
            finally:
                os._exit(0)
        _, status = os.wait()
        if not file.exists():
            file.write_text(json.dumps({"outcome": "exception", "steps": {"the process": f"died: {status}"}}))
        for module in imports.read_text().split():
            with contextlib.suppress(ImportError):
                importlib.import_module(module)


def harmless_imports(known):
    """What a case has imported, to be done once for the next ones. It may bring in no further outside package."""
    added = [name for name in sys.modules if name not in known and name != "program"]
    packages = {name.partition(".")[0] for name in added}
    return added if packages <= known | sys.stdlib_module_names else []


def record_both(cases, sources, scratch, jobs):
    for side, source in zip(SIDES, sources, strict=True):
        shutil.copytree(source / "setpoint", scratch / side / "setpoint", ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(scratch / side, quiet=1, workers=jobs)
    (scratch / "kept").mkdir()
    variables = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1", "TZ": "UTC"}
    variables |= {"PATH": os.defpath, "HOME": str(scratch), "SETPOINT_DEVICE": "gfx90a", "COLUMNS": "120"}
    # Once Hydra is imported, setpoint behaves otherwise. The cases that do without it therefore come first.
    ordered = sorted(cases.items(), key=lambda named: len(named[1].imports))

    def record_part(part):
        (scratch / f"{part}.cases").write_bytes(pickle.dumps(ordered[part::jobs]))
        for side in SIDES:
            command = [sys.executable, __file__, "--record", scratch, side, str(part)]
            subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, check=True)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(record_part, range(min(jobs, len(cases)))))


def chosen_cases(args):
    """By their names, which are `KIND:NUMBER`. A case depends only on its name and the seed."""
    cases = {}
    for wanted in args.only or [*GENERATED, *FROM_CORPUS]:
        kind, _, number = wanted.partition(":")
        make, usual = (GENERATED | FROM_CORPUS)[kind]
        if kind in GENERATED:
            makers = itertools.repeat(make)
        elif args.corpus:
            makers = make(Path(args.corpus).resolve(), random.Random(args.seed))
        else:
            print(f"{kind}: not compared, as there is no --corpus")
            continue
        span = (int(number), int(number) + 1) if number else (0, args.count or usual)
        for index, maker in itertools.islice(enumerate(makers), *span):
            cases[f"{kind}:{index}"] = maker(random.Random(f"{args.seed} {kind} {index}"))
    return cases


def print_difference(old, new):
    names = [name for name in old | new if old.get(name) != new.get(name)]
    for name in names[:SHOWN_STEPS]:
        print(f"  step {name}")
        sides = (re.findall(".{1,160}|^$", steps.get(name, "(not reached)"), re.MULTILINE) for steps in (old, new))
        for line in itertools.islice(difflib.unified_diff(*sides, n=1, lineterm=""), 2, SHOWN_LINES):
            print(f"    {line}")
    if names[SHOWN_STEPS:]:
        print(f"  and {len(names) - SHOWN_STEPS} more steps")


def print_case(case, steps):
    for path, text in case.files.items():
        print(f"----- file {path}\n{text}")
    print(f"----- words {case.words}\n----- variables {case.variables}\n----- folder {case.folder}")
    for name, text in steps.items():
        print(f"----- step {name}\n{text}")


def report(cases, scratch, args):
    counts, differing = {}, []
    for name, case in cases.items():
        old, new = (json.loads((scratch / side / f"{name}.json").read_text()) for side in SIDES)
        count = counts.setdefault(name.partition(":")[0], Counter())
        count.update(["cases", old["outcome"]])
        count["steps"] += len(old["steps"])
        if args.verbose:
            print(f"===== {name}: {old['outcome']}")
            print_case(case, old["steps"])
        if old == new:
            continue
        count["differ"] += 1
        differing.append(name)
        if len(differing) <= SHOWN_CASES:
            print(f"{name} differs. Repeat it with: --seed {args.seed} --only {name} --verbose")
            print_difference(old["steps"], new["steps"])
    if differing[SHOWN_CASES:]:
        print("These differ too:", *differing[SHOWN_CASES:])
    columns = ("cases", "value", "error", "exception", "steps", "differ")
    print(" " * 16, *(f"{column:>9}" for column in columns))
    for kind, count in (counts | {"all": sum(counts.values(), Counter())}).items():
        print(f"{kind:16}", *(f"{count[column]:9,}" for column in columns))
    return 1 if differing else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"kinds: {', '.join(GENERATED | FROM_CORPUS)}")
    parser.add_argument("sources", nargs=2, type=Path, metavar="SRC", help="the old tree, and then the new one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, help="how many cases of each kind")
    parser.add_argument("--only", action="append", metavar="KIND[:NUMBER]", help="one kind or case; can be repeated")
    parser.add_argument("--corpus", default=os.environ.get("SETPOINT_CORPUS"), help="by default, $SETPOINT_CORPUS")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at a time")
    parser.add_argument("--verbose", action="store_true", help="print each case, and all that the old side showed")
    args = parser.parse_args()
    for source in args.sources:
        if not (source / "setpoint").is_dir():
            parser.error(f"{source} has no folder `setpoint`")
    for wanted in args.only or ():
        if wanted.partition(":")[0] not in GENERATED | FROM_CORPUS:
            parser.error(f"`{wanted}` names no kind of case")
    cases = chosen_cases(args)
    if not cases:
        parser.error("there is no case to compare")
    with tempfile.TemporaryDirectory(prefix="compare") as folder:
        scratch = Path(folder).resolve()
        record_both(cases, args.sources, scratch, args.jobs)
        return report(cases, scratch, args)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--record"]:
        record_side(Path(sys.argv[2]), *sys.argv[3:])
    else:
        sys.exit(main())
