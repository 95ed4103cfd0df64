"""`cli` and `load`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from setpoint.engine.run_place import LAUNCH_VARIABLE

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import Unpack

    from setpoint.api.argparse.own_parser import OwnParser
    from setpoint.api.launch.starts import RunDir
    from setpoint.api.program import Options
    from setpoint.engine.result import Result

_KERNEL_FLAG = r"--(f|ip|stdin|control|hb|shell|iopub|transport|matplotlib|profile-dir|[A-Z]\w*\.\w+)(=.*)?|-f"

T = TypeVar("T")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
File = str | os.PathLike[str]
Overrides = Iterable[str] | Mapping[str, object]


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
    """Resolve a config from files and overrides. Warnings go to Python's `warnings`.

    Args:
        schema: The type wanted back: a dataclass, an attrs class, a pydantic model, a TypedDict or `dict`,
            or `Resolved[...]` of one. A function is called with the config. An `ArgumentParser` gives a Namespace.
            A tuple of dataclasses has their fields as flat keys, and gives a tuple. A dict holds subcommands, of which
            the first word picks one.
        *files: YAML, JSON or TOML files, or the names of presets. Later ones override earlier ones.
        overrides: Words as on a command line, such as `optimizer.lr=3e-4`, or Python values by their keys.
        run_dir: Make a folder for this run below this one. With `hydra=`, True takes the tree's own.
        **options: `default`, `presets`, `env_prefix`, `types`, `resolvers`, `tolerate`, `allow_targets`, `device`,
            `dialect`, `hydra` and `secrets`.

    Raises:
        ConfigError: With every mistake that was found.
    """
    from setpoint.api.launch.starts import start_load

    given = overrides if isinstance(overrides, Mapping) else _words(overrides, "overrides")
    if isinstance(schema, Mapping):
        given = _words(given, "overrides")
    return start_load(schema, [os.fspath(file) for file in files], given, run_dir, options)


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
    """Resolve a config from the command line. If there are mistakes, print them all and exit with status 2.

    Args:
        schema: As for `load`.
        argv: The words to read, without the program's name. By default, those of `sys.argv`.
        run_dir: As for `load`. It adds the flags `--resume-run FOLDER` and `--run-folder FOLDER`.
        **options: As for `load`.
    """
    words = _process_words(with_args_file=isinstance(schema, tuple)) if argv is None else _words(argv, "argv")
    parsed = None
    if _is_parser(schema) and not (run_dir or options or LAUNCH_VARIABLE in os.environ):
        from setpoint.api.argparse.own_parser import OwnParser

        parsed = OwnParser(schema, words, ("print_config", "explain"), expects_files=False, exits=True)
        if parsed.is_whole:  # the engine and PyYAML would take longer to import than all the rest
            return _alone(schema, parsed)
    from setpoint.api.launch.starts import start_cli

    return start_cli(schema, words, run_dir, options, parsed)


def _is_parser(schema: object) -> bool:
    return "argparse" in sys.modules and isinstance(schema, sys.modules["argparse"].ArgumentParser)


def _alone(parser: ArgumentParser, line: OwnParser) -> Namespace:
    """Its config is resolved only if the program asks for it, as `save` does."""
    from copy import copy

    from setpoint.api.namespace_loads import remember_load

    def load() -> Result:
        from setpoint.api.launch.starts import result_of

        return result_of(parser, line)

    args = copy(line.parsed)
    remember_load(args, load)
    return args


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
        from setpoint.formats.files import read_source

        return read_source(path).text.split() + words
    return words
