"""`cli` and `load`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from setpoint.api.program import Options, Program
from setpoint.api.resolved import python_overrides
from setpoint.argv.binder import ACTIONS, RUN_FLAGS
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.engine.loader import Loader
from setpoint.engine.options import Commands
from setpoint.engine.run_place import LAUNCH_VARIABLE, RunPlace
from setpoint.formats.files import read_source
from setpoint.formats.run_layout import CONFIG, SAVED, folder_of, is_run
from setpoint.storage import home_expanded

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import Unpack

    from setpoint.api.argparse.own_parser import OwnParser
    from setpoint.api.launch.launches import Launcher

_KERNEL_FLAG = r"--(f|ip|stdin|control|hb|shell|iopub|transport|matplotlib|profile-dir|[A-Z]\w*\.\w+)(=.*)?|-f"

T = TypeVar("T")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
File = str | os.PathLike[str]
Overrides = Iterable[str] | Mapping[str, object]
RunDir = str | os.PathLike[str] | bool | None


@overload
def load(
    schema: ArgumentParser,
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Namespace: ...
@overload
def load(
    schema: Callable[..., T],
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> T: ...
@overload
def load(
    schema: tuple[type[A], type[B]],
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> tuple[A, B]: ...
@overload
def load(
    schema: tuple[type[A], type[B], type[C]],
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> tuple[A, B, C]: ...
@overload
def load(
    schema: tuple[type, ...] | Mapping[str, Any],
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Any: ...
def load(
    schema: Any,
    /,
    *files: File,
    overrides: Overrides = (),
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Any:
    """Resolve a config from files and overrides.

    Args:
        schema: The type wanted back: a dataclass, an attrs class, a pydantic model, a TypedDict or `dict`,
            or `Resolved[...]` of one. A function is called with the config. An `ArgumentParser` gives a Namespace.
            A tuple of dataclasses has their fields as flat keys, and gives a tuple. A dict holds subcommands, of which
            the first word picks one.
        *files: YAML, JSON or TOML files, or the names of presets. Later ones override earlier ones.
        overrides: Words as on a command line, such as `optimizer.lr=3e-4`, or Python values by their keys.
        run_dir: Make a folder for this run below this one. With `hydra=`, True takes the tree's own.
        **options: `default`, `presets`, `env_prefix`, `types`, `resolvers`, `tolerate`, `allow_targets`,
            `device`, `dialect`, `hydra` and `secrets`. The manual's page on settings describes them.

    Raises:
        ConfigError: With every mistake that was found.
    """
    names = [os.fspath(file) for file in files]
    commands: Commands = ()
    named: list[int] = []
    if isinstance(schema, Mapping):
        from setpoint.api.launch.subcommands import choose

        schema, overrides, commands, named = choose(schema, _words(overrides, "overrides"))
    words = [] if isinstance(overrides, Mapping) else _words(overrides, "overrides")
    line = _Line(words, named, RUN_FLAGS if run_dir else (), expects_files=True, exits=False)
    program = Program(schema, options, commands, line.read_by)
    loader = program.loader
    request = line.request(loader, names)
    if isinstance(overrides, Mapping):
        request = request.then(python_overrides(loader, overrides))
    launcher = _launcher(program, request, names + words, run_dir) if run_dir else None
    if launcher and isinstance(overrides, Mapping):
        launcher.note_values(overrides)
    result = launcher.start() if launcher else _for_saved_run(loader, request).load(request)
    program.warn(result)
    return (launcher or program).deliver(result)


@overload
def cli(
    schema: ArgumentParser,
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Namespace: ...
@overload
def cli(
    schema: Callable[..., T],
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> T: ...
@overload
def cli(
    schema: tuple[type[A], type[B]],
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> tuple[A, B]: ...
@overload
def cli(
    schema: tuple[type[A], type[B], type[C]],
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> tuple[A, B, C]: ...
@overload
def cli(
    schema: tuple[type, ...] | Mapping[str, Any],
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Any: ...
def cli(
    schema: Any,
    /,
    argv: Iterable[str] | None = None,
    *,
    run_dir: RunDir = None,
    **options: Unpack[Options],
) -> Any:
    """Resolve a config from the command line. On a mistake, print them all and exit with status 2.

    Args:
        schema: As for `load`.
        argv: The words to read, without the program's name. By default, those of `sys.argv`.
        run_dir: As for `load`. It adds the flags `--resume-run FOLDER` and `--run-folder FOLDER`.
        **options: As for `load`.
    """
    words = _process_words(with_args_file=isinstance(schema, tuple)) if argv is None else _words(argv, "argv")
    wanted, rest, commands, named = _chosen(schema, words) if isinstance(schema, Mapping) else (schema, words, (), [])
    has_other_sources = options.get("default") is not None or bool(options.get("env_prefix"))
    actions = (*ACTIONS, *RUN_FLAGS) if run_dir else ACTIONS
    line = _Line(rest, named, actions, expects_files=has_other_sources, exits=True)
    program = Program(wanted, options, commands, line.read_by)
    request = line.request(program.loader, [])
    launcher = _launcher(program, request, words, run_dir) if run_dir or _is_swept() else None
    request.is_launch = not (request.print_config or request.explain or _is_swept())
    try:
        if request.help is not None:
            from setpoint.api.console import print_help

            print_help(program.loader, request, resumes=bool(run_dir))
            raise SystemExit(0)
        partial = bool(request.explain) and not request.print_config
        if launcher is None:
            result = program.loader.load(request, partial=partial)
        else:
            result = launcher.look(partial=partial) if request.print_config or request.explain else launcher.start()
        if result.diagnostics() or request.print_config or request.explain:
            from setpoint.api.console import answer

            answer(request, result)
        if launcher is None:
            program.prepare_job(result).start("")
        if line.parser and not program.calls_function(result):  # it may yet fail to open a file
            return (launcher or program).deliver(result)
    except ConfigError as error:
        from setpoint.api.console import complain

        complain(error.diagnostics)
        raise SystemExit(2) from None
    return (launcher or program).deliver(result)


class _Line:
    """The words of one launch. An `ArgumentParser` reads them itself, and for any other schema the loader does.

    Args:
        files: The places of the words that name config files, although the schema may take bare words.
        manner: As for `OwnParser`.
    """

    def __init__(self, words: list[str], files: list[int], actions: tuple[str, ...], **manner: bool) -> None:
        self._words, self._files, self._actions, self._manner = words, files, actions, manner
        self.parser: OwnParser | None = None

    def read_by(self, parser: ArgumentParser) -> object:
        from setpoint.api.argparse.own_parser import OwnParser

        self.parser = OwnParser(parser, self._with_file_flag("--config"), self._actions, **self._manner)
        return self.parser.schema

    def request(self, loader: Loader, files: list[str]) -> Request:
        if self.parser:
            return self.parser.request(loader, files)
        table = loader.catalog.flags
        words = self._with_file_flag(table.file_flag) if table and table.slots else self._words
        return loader.parse(words, files, actions=self._actions)

    def _with_file_flag(self, flag: str) -> list[str]:
        return [f"{flag}={word}" if index in self._files else word for index, word in enumerate(self._words)]


def _chosen(wanted: Mapping[str, Any], words: list[str]) -> tuple[Any, list[str], Commands, list[int]]:
    from setpoint.api import console
    from setpoint.api.launch import subcommands

    try:
        choice = subcommands.choose(wanted, words, may_ask_help=True)
    except ConfigError as error:
        console.complain(error.diagnostics)
        raise SystemExit(2) from None
    if isinstance(choice.wanted, Mapping):
        console.say(subcommands.commands_help(console.program_name(choice.commands), choice.wanted))
        raise SystemExit(0)
    return choice


def _is_swept() -> bool:
    if LAUNCH_VARIABLE not in os.environ:
        return False
    from setpoint.runs import inherited

    return bool(inherited.launch().get("sweep"))


def _launcher(program: Program, request: Request, words: list[str], run_dir: RunDir) -> Launcher:
    from setpoint.api.launch.launches import Launcher

    if run_dir is True and not program.loader.options.rules.run_folder_key:
        raise TypeError('`run_dir=True` goes with `hydra=`; otherwise name a folder, as in `run_dir="runs"`')
    below = run_dir if run_dir is None or isinstance(run_dir, bool) else os.fspath(run_dir)
    return Launcher(program, request, words, below)


def _for_saved_run(loader: Loader, request: Request) -> Loader:
    """A program that only reads a run's config, as one that evaluates it does, gets that run's folder."""
    names = (os.path.abspath(home_expanded(name)) for name in request.layers if isinstance(name, str))
    for records, name in map(os.path.split, names):
        if name in (CONFIG, SAVED) and is_run(records):
            return loader.replace(run=RunPlace(folder_of(records), is_own=False))
    return loader


def _words(words: Iterable[Any], name: str) -> list[str]:
    if isinstance(words, str | dict):
        raise TypeError(f'{name} takes a list of words, such as ["optimizer.lr=3e-4"]')
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in words]


def _process_words(*, with_args_file: bool) -> list[str]:
    """Those that the program was started with.

    A notebook's kernel has arguments of its own. `HfArgumentParser` also reads `train.args` beside `train.py`.
    """
    script, *words = sys.argv or [""]
    if "ipykernel" in sys.modules and re.search(r"kernel_launcher\.py$|ipykernel.__main__\.py$", script):
        rest, words = iter(words), []
        for word in rest:
            if not re.fullmatch(_KERNEL_FLAG, word):
                words.append(word)
            elif "=" not in word:
                next(rest, None)
    if with_args_file and os.path.isfile(path := os.path.splitext(script)[0] + ".args"):
        return read_source(path).text.split() + words
    return words
