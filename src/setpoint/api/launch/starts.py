"""The steps of `cli` and `load`: from the words to a request, a result, and the program's object."""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from setpoint.api.program import Options, Program
from setpoint.api.resolved import python_overrides
from setpoint.argv.binder import ACTIONS, RUN_FLAGS
from setpoint.argv.request import Request
from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.report import refusal
from setpoint.engine.loader import Loader
from setpoint.engine.options import Commands
from setpoint.engine.result import Result
from setpoint.engine.run_place import RunPlace, is_swept
from setpoint.formats.run_layout import CONFIG, SAVED, folder_of, is_run
from setpoint.storage import home_expanded

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from setpoint.api.argparse.own_parser import OwnParser
    from setpoint.api.launch.launches import Launcher

RunDir = str | os.PathLike[str] | bool | None


def start_load(
    schema: Any, names: list[str], overrides: list[str] | Mapping[str, object], run_dir: RunDir, options: Options
) -> Any:
    commands: Commands = ()
    named: list[int] = []
    if isinstance(schema, Mapping):
        from setpoint.api.launch.subcommands import choose

        schema, overrides, commands, named = choose(schema, list(overrides))
    words = [] if isinstance(overrides, Mapping) else overrides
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
    program.warn(result, depth=4)
    return (launcher or program).deliver(result)


def start_cli(schema: Any, words: list[str], run_dir: RunDir, options: Options, parsed: OwnParser | None) -> Any:
    """`parsed` is given if the schema is a parser that has read the words already."""
    wanted, rest, commands, named = _chosen(schema, words) if isinstance(schema, Mapping) else (schema, words, (), [])
    has_other_sources = options.get("default") is not None or bool(options.get("env_prefix"))
    actions = (*ACTIONS, *RUN_FLAGS) if run_dir else ACTIONS
    line = _Line(rest, named, actions, expects_files=has_other_sources, exits=True, parser=parsed)
    program = Program(wanted, options, commands, line.read_by)
    request = line.request(program.loader, [])
    launcher = _launcher(program, request, words, run_dir) if run_dir or is_swept() else None
    request.is_launch = not (request.print_config or request.explain or is_swept())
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


def result_of(parser: ArgumentParser, parsed: OwnParser) -> Result:
    """The config of a line that names no file. Raises ConfigError."""
    line = _Line([], [], (), expects_files=False, exits=True, parser=parsed)
    loader = Program(parser, {}, (), line.read_by).loader
    return loader.load(line.request(loader, []))


class _Line:
    """The words of one launch. An `ArgumentParser` reads them itself, and for any other schema the loader does.

    Args:
        files: The places of the words that name config files, although the schema may take bare words.
        parser: One that has read the words already. The other arguments are as for `OwnParser`.
    """

    def __init__(
        self,
        words: list[str],
        files: list[int],
        actions: tuple[str, ...],
        *,
        expects_files: bool,
        exits: bool,
        parser: OwnParser | None = None,
    ) -> None:
        self._words, self._files, self._actions = words, files, actions
        self._expects_files, self._exits = expects_files, exits
        self._overrides: list[str] = []
        self.parser = parser

    def read_by(self, parser: ArgumentParser) -> object:
        """Gives the parser, with what it has read, as a schema."""
        from argparse import ArgumentError

        from setpoint.api.argparse.own_parser import OwnParser
        from setpoint.api.argparse.parser_lines import is_override, schema_of

        words = self._with_file_flag("--config")
        if not self._exits:  # `load` takes `key=value` too, before the words that are the parser's
            self._overrides = list(takewhile(lambda word: is_override(parser, word), words))
        words = words[len(self._overrides) :]
        try:
            line = self.parser or OwnParser(
                parser, words, self._actions, expects_files=self._expects_files, exits=self._exits
            )
        except ArgumentError as error:
            if self._exits:
                raise
            raise refusal("bad-argument", str(error)) from None
        self.parser = line
        return schema_of(line.parse, line.parsed, completed=line.completed)

    def request(self, loader: Loader, files: list[str]) -> Request:
        if self.parser:
            from setpoint.api.argparse.parser_lines import request_of

            return request_of(self.parser, loader, files, self._overrides)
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
