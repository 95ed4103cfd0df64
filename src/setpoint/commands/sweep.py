"""Run a function or a command for many configs. Points are checked first, and a second call runs what is not done."""

from __future__ import annotations

import argparse
import importlib
import inspect
import os
import re
import shutil
import signal
from contextlib import closing
from typing import Any

from setpoint.api.console import complain, remark, say
from setpoint.api.object_names import import_module
from setpoint.api.program import DIALECT_NAMES
from setpoint.commands import load_flags, result_views, target_flags
from setpoint.commands.flag_types import amount, positive
from setpoint.commands.progress import progress
from setpoint.diagnostics import text
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.model import ConfigError, Diagnostic
from setpoint.diagnostics.report import refusal
from setpoint.formats.dialect_signs import detected_dialect
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import Files
from setpoint.formats.nodes import dotted
from setpoint.runs import files
from setpoint.runs.provenance import recorded_device
from setpoint.storage import home_expanded
from setpoint.tools.project.trials import Review
from setpoint.tools.project.workspace import Workspace
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.sweep import digests, folders, results, shared_folders
from setpoint.tools.sweep.axes import Axes
from setpoint.tools.sweep.execution import Execution
from setpoint.tools.sweep.model import GRACE, Backend, FunctionCall, Resources, Run, RunJob
from setpoint.tools.sweep.plan import Plan
from setpoint.tools.sweep.search import Goal, Search
from setpoint.tools.sweep.search_space import Space
from setpoint.tools.sweep.sources import entry_files
from setpoint.tools.sweep.subjects import Subject, SweptCommand, SweptFunction
from setpoint.tools.sweep.versions import Version
from setpoint.tuned.devices import device_names

_BACKENDS = {"local": "local", "ray": "ray_cluster", "slurm": "slurm_cluster"}
_ONLY_WITH = {
    "devices": ["local"],
    "cpus": ["ray", "slurm"],
    "gpus": ["ray", "slurm"],
    "address": ["ray"],
    "slurm": ["slurm"],
}


_GOOD = ("done", "pruned")
_CLUSTER_SEARCH_JOBS = 4  # a search learns only from the runs that have ended
# A setting of one of these names comes before the flag, and a swept function's own field before the later ones too.
_YIELDING_TO_ANY = ("best", "curves", "where", "mean_over", *load_flags.YIELDING)
_YIELDING = (*_YIELDING_TO_ANY, "schema", "search", "prune", "grace", "rerun", "keep_older", "no_construct")
_EPILOG = """FUNCTION is an OBJECT whose one parameter is annotated with a schema. In a COMMAND, {flags} stands for
`--key=value` words, or for the flags of the parser that --schema names, {overrides} for `key=value` words, {config} for
the saved config, {dir} for the run's folder and {KEY} for one value."""


def configure(parser: argparse.ArgumentParser) -> None:
    operands = "[FILE ...] [KEY=VALUE ...] --out FOLDER"
    load_flags.add_flags(parser, f"FUNCTION {operands}\n       %(prog)s [options] {operands} -- COMMAND ...")
    target_flags.add_flags(parser)
    parser.epilog = _EPILOG
    parser.add_argument("--out", type=home_expanded, metavar="FOLDER", help="where the runs go")
    parser.add_argument("--dry-run", action="store_true", help="check the points, list their commands, write nothing")
    parser.add_argument("--no-construct", action="store_true", help="leave __post_init__ to the runs")
    older = parser.add_mutually_exclusive_group()
    older.add_argument("--rerun", action="store_true", help="repeat the runs that are done")
    older.add_argument(
        "--keep-older", action="store_true", help="go on, although finished runs came from other code or files"
    )
    axes = parser.add_argument_group("axes")
    many: dict[str, Any] = {"action": "append", "default": []}
    axes.add_argument("--grid", metavar="KEY=A,B", help="an axis that multiplies with the others", **many)
    axes.add_argument("--zip", metavar="KEY=A,B", help="axes that advance together", **many)
    axes.add_argument("--sample", type=positive, metavar="N", help="how many draws from the ranges make one more axis")
    axes.add_argument("--uniform", metavar="KEY=LOW,HIGH", help="a range to draw from", **many)
    axes.add_argument("--log-uniform", metavar="KEY=LOW,HIGH", help="the same, evenly in the logarithm", **many)
    axes.add_argument("--sample-seed", type=int, default=0, metavar="N", help="seeds the draws (default: 0)")
    axes.add_argument("--search", type=positive, metavar="N", help="let Optuna pick N points, to improve --metric")
    axes.add_argument("--prune", action="store_true", help="let the search stop runs whose recorded metric lags")
    running = parser.add_argument_group("running")
    running.add_argument("--backend", choices=_BACKENDS, default="local", help="where the runs run (default: local)")
    running.add_argument(
        "--jobs", type=positive, metavar="N", help="runs at a time (local default: 1, or one for each device)"
    )
    running.add_argument("--timeout", type=amount, metavar="SECONDS", help="the limit of each run")
    running.add_argument(
        "--grace", type=_seconds, default=GRACE, metavar="SECONDS", help="from SIGTERM to SIGKILL (default: 30)"
    )
    running.add_argument("--devices", metavar="0,1", help="local: the GPUs, of which each run gets one")
    running.add_argument("--cpus", type=positive, metavar="N", help="ray, slurm: cores for each run")
    running.add_argument("--gpus", type=amount, metavar="N", help="ray, slurm: GPUs for each run")
    running.add_argument("--address", help="ray: the cluster's address")
    running.add_argument(
        "--slurm", metavar="OPTION=VALUE", help="slurm: an option of sbatch, such as partition=gpu", **many
    )
    result_views.add_flags(parser.add_argument_group("results"))


def parse_words(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """The words after `--` are a command, unless a function is named. They are then further overrides."""
    end = words.index("--") if "--" in words else len(words)
    own, after = words[:end], words[end + 1 :]
    args, rest = load_flags.parse_without(parser, own, load_flags.yielding(_YIELDING))
    function = (
        rest[0] if rest and re.fullmatch(r"[^=-][^=]*:[\w.]+", rest[0]) and not has_config_suffix(rest[0]) else None
    )
    args.schema = function or args.schema
    fields = load_flags.field_flags(args, own, _YIELDING if function else _YIELDING_TO_ANY)
    args, rest = load_flags.parse_without(parser, own, fields | ({"--schema"} if function else set()))
    args.function, args.command, args.argv = function, [] if function else after, words
    args.schema, args.words = (function, rest[1:] + after) if function else (args.schema, rest)
    return args


def run(args: argparse.Namespace) -> int:
    _check_usage(args)
    resources = _resources(args)
    view = result_views.ResultView(args, "overrides")
    _detect_dialect(args)
    subject, entries = _function(args) if args.function else _command(args)
    axes = Axes(args.grid, args.zip, args.uniform, args.log_uniform, args.sample, args.sample_seed)
    plan = Plan(subject, args.out or "", constructs=not args.no_construct, targets=_targets(args, subject, entries))
    averaged = axes.keys_named(args.mean_over)
    space = Space(axes, plan, averaged) if args.search else None
    if space:
        space.check(args.search)
    else:
        plan.add_all(axes.points(plan.loader.catalog))
    complain([*plan.warnings, *plan.shared_folders.warnings(), *_hydras_folder(args, entries, len(plan.runs))])
    if args.dry_run:
        if args.out:
            folders.check_manifest(args.out, args.function)
        if space and args.out:
            space.earlier_trials()
        runs = [folders.refresh(run) for run in plan.runs] if args.out else plan.runs
        say(results.planned_text(runs, plan.commands(), args.format))
        return 0
    if not hasattr(os, "fork"):
        remedy = "on Windows, run it in WSL; `--dry-run` and `setpoint runs` work as they are"
        raise refusal("bad-argument", "a sweep needs a POSIX system, to stop each run with all that it starts", remedy)
    backend: Backend = importlib.import_module(f"setpoint.tools.sweep.{_BACKENDS[args.backend]}")
    backend.prepare(resources)
    signal.signal(signal.SIGTERM, _interrupt_once)
    scripts = [path for path in entries if not has_config_suffix(path)]
    code = os.path.dirname(os.path.abspath(scripts[0])) if scripts else os.getcwd()
    common = RunJob(
        "", os.getcwd(), code, args.timeout, args.grace, ("setpoint", "sweep", *args.argv), device=args.device
    )
    with folders.opened(args.out, args.function):
        version = Version(plan, entries, is_command=not args.function)
        execution = Execution(plan, common, version, keeps_older=args.keep_older)
        _carry_out(execution, space, view.scoring, backend, resources, args)
    status = _publish(plan.runs, view, averaged)
    if execution.changed:
        remedy = "call again with `--rerun` to repeat the finished runs, or with `--keep-older` to keep their results"
        complain(refusal("changed-file", digests.reason(execution.changed), remedy).diagnostics)
    return status or int(bool(execution.changed))


def _check_usage(args: argparse.Namespace) -> None:
    if not (args.function or args.command) or not (args.out or args.dry_run):
        args.usage_error("name the function first or a command after `--`, and the folder with `--out`")
    if args.search and (args.sample or not args.metric):
        args.usage_error("`--search` needs `--metric`, and takes the place of `--sample`")
    if args.partial and args.function:
        args.usage_error("`--partial` goes with a command, which can work out the open values itself")
    if args.prune and not args.search:
        args.usage_error("`--prune` goes with `--search`")


def _detect_dialect(args: argparse.Namespace) -> None:
    """Set the flags that the first file calls for. A command works out for itself what a file leaves open."""
    path = next((word for word in args.words if has_config_suffix(word) and os.path.isfile(word)), None)
    if path is None or not load_flags.detects(args):
        return
    root = load_flags.program_for(args).loader.catalog.root
    name = detected_dialect(path, getattr(root, "fields", ()), Files())
    if name != "native" and name in DIALECT_NAMES:
        remark(f"{path}: read as {name}")
        args.dialect, args.hydra = name, name == "hydra"
        args.partial = args.partial or not (args.function or args.schema)


def _function(args: argparse.Namespace) -> tuple[Subject, list[str]]:
    """Also gives the files of its code."""
    program = load_flags.program_for(args)
    function = getattr(program.wanted, "func", program.wanted)
    if not inspect.isroutine(function):
        raise refusal("bad-schema", f"`{args.function}` is not a function", "name the function that takes the config")
    if inspect.isgeneratorfunction(program.wanted) or inspect.isasyncgenfunction(program.wanted):
        raise refusal(
            "bad-schema", f"`{args.function}` is a generator, so calling it does no work", "return the result"
        )
    loader = program.loader
    objects = {name: getattr(args, name) for name in ("default", "types", "resolvers") if getattr(args, name)}
    root = next(filter(has_config_suffix, args.words), "")
    tree = (
        (args.hydra_dir or (os.path.dirname(root) or "." if args.hydra else None)) if loader.catalog.is_lazy else None
    )
    call = FunctionCall(
        args.function,
        objects,
        loader.options.allow_targets,
        args.device,
        tuple(map(dotted, loader.options.secrets)),
        tree,
    )
    modules = (import_module(name.rpartition(":")[0]) for name in (args.function, *objects.values()))
    sources = [path for module in modules if (path := getattr(module, "__file__", None))]
    return SweptFunction(loader, args.words, call), sources


def _command(args: argparse.Namespace) -> tuple[Subject, list[str]]:
    program = args.command[0]
    if args.backend == "local" and not args.dry_run and "{" not in program and not shutil.which(program):
        remedy = (
            f"write `python {program}`" if program.endswith(".py") else "no shell reads it, so give each word apart"
        )
        raise refusal("bad-argument", f"there is no program `{program}` to run", remedy)
    has_schema = bool(args.schema or args.default or args.hydra or args.hydra_dir)
    loader = load_flags.program_for(args).loader
    entries = entry_files([*args.command, *args.words, *args.grid, *args.zip])
    home = (args.schema or "").rpartition(":")[0]
    return SweptCommand(loader, args.words, args.command, entries, has_schema=has_schema, home=home), entries


def _targets(args: argparse.Namespace, subject: Subject, entries: list[str]) -> Review | None:
    folders = [os.path.dirname(entry) or os.curdir for entry in entries if not has_config_suffix(entry)]
    return target_flags.review_of_targets(args, subject.loader, Workspace(os.curdir), folders)


def _hydras_folder(args: argparse.Namespace, entries: list[str], points: int) -> list[Diagnostic]:
    is_parallel = (args.jobs or 1) > 1 or "," in (args.devices or "") or args.backend != "local"
    if args.command and (args.hydra or args.hydra_dir) and is_parallel and (points > 1 or args.search):
        return shared_folders.of_hydra(args.command, args.words, entries)
    return []


def _seconds(word: str) -> float:
    return 0.0 if word == "0" else amount(word)


def _interrupt_once(number: int, frame: object) -> None:
    """Some programs send SIGTERM to a process and to its group, and a second interrupt would end the runs' grace."""
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    raise KeyboardInterrupt


def _resources(args: argparse.Namespace) -> Resources:
    for name, backends in _ONLY_WITH.items():
        if getattr(args, name) and args.backend not in backends:
            args.usage_error(f"`--{name}` goes with `--backend {' or '.join(backends)}`")
    devices = tuple(filter(None, map(str.strip, (args.devices or "").split(","))))
    options = {option.lstrip("-"): value for option, _, value in (word.partition("=") for word in args.slurm)}
    jobs = args.jobs or (_CLUSTER_SEARCH_JOBS if args.search and args.backend != "local" else None)
    folder = os.path.abspath(args.out or ".")
    return Resources(folder, jobs, devices, args.cpus, args.gpus, args.address, options, is_search=bool(args.search))


def _carry_out(
    execution: Execution,
    space: Space | None,
    scoring: Scoring,
    backend: Backend,
    resources: Resources,
    args: argparse.Namespace,
) -> None:
    plan = execution.plan
    earlier = space.earlier_trials() if space else []
    finished = () if args.rerun else ("done", "pruned") if space else ("done",)
    waiting = [run for run in plan.runs if folders.refresh(run).status not in finished]
    done = [run for run in plan.runs if run.status in finished]
    total = len(waiting) + (max(0, args.search - len(earlier)) * len(space.repeats) if space else 0)
    others = execution.count_other_runs()
    if not args.rerun:
        execution.refuse_older()
    remark(
        f"{total:,} to run, {len(done):,} done before" + f"; {others:,} earlier runs have other configs" * bool(others)
    )
    if args.backend == "local" and not args.devices:
        _say_other_devices(done, args.device)
    if not total:
        return
    chooser = Search(space, execution, Goal(args.search, scoring, args.prune), earlier) if space else None
    ended = execution.carry_out(
        chooser.jobs(waiting) if chooser else iter(execution.jobs_for(waiting)), backend, resources
    )
    with progress("sweep", total) as advance, closing(ended):
        for run in ended:
            if run:
                log = os.path.join(run.folder, files.LOG)
                advance("" if run.status in _GOOD else f"{run.status}: {text.printable(run.error)} ({log})\n")
            if chooser:
                chooser.note(run)


def _say_other_devices(done: list[Run], given: str | None) -> None:
    """A result that is a speed holds only for its own device."""
    recorded = dict.fromkeys(names[0] for run in done if (names := recorded_device(run.folder)))
    own = device_names(given) if recorded else []
    if own and (others := [device for device in recorded if device not in own]):
        remark(f"runs that are done ran on {listed(others)}; to measure `{own[0]}`, choose another `--out`")


def _publish(runs: list[Run], view: result_views.ResultView, averaged: list[str]) -> int:
    """The table comes even if a name was misspelt, as the runs may have taken long."""
    table, known = results.rows_of(runs, view.scoring, view.conditions)
    keys = list(runs[0].overrides) if runs else []
    has_results = any(run.status in _GOOD for run in runs)
    try:
        if has_results and view.conditions:
            view.conditions.check_keys(known)
        if has_results:
            view.choose_metric(table)
    except ConfigError:
        view.conditions = None
        view.show(results.rows_of(runs, view.scoring, None)[0], keys, dict.fromkeys(averaged), draws=False)
        raise
    view.show(table, keys, dict.fromkeys(averaged), draws=has_results)
    return 0 if runs and all(run.status in _GOOD for run in runs) else 1
