"""`cli` and `load`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from setpoint.api.pipeline import Options, Pipeline
from setpoint.diagnostics.model import ConfigError

if TYPE_CHECKING:
    from typing import Unpack

T = TypeVar("T")


def load(
    schema: Callable[..., T],
    /,
    *files: str | os.PathLike[str],
    overrides: Iterable[str] = (),
    **options: Unpack[Options],
) -> T:
    """Resolve a config from files and overrides.

    Args:
        schema: The type wanted back: a dataclass, an attrs class, a pydantic model, a TypedDict or `dict`,
            or `Resolved[...]` of one. A function is called with the config.
        *files: YAML, JSON or TOML files, or the names of presets. Later ones override earlier ones.
        overrides: Words as on a command line, such as `optimizer.lr=3e-4`.
        **options: `default`, `presets`, `env_prefix`, `types`, `resolvers`, `tolerate`, `allow_targets`,
            `device` and `hydra`.

    Raises:
        ConfigError: With every mistake that was found.
    """
    pipeline = Pipeline(schema, options)
    line = pipeline.parse(_words(overrides, "overrides"))
    resolved = pipeline.resolve([os.fspath(file) for file in files] + line.layers, line.edits)
    if resolved.warnings and not pipeline.wants_resolved:
        import warnings

        for warning in resolved.warnings:
            warnings.warn(str(warning), stacklevel=2)
    result: T = pipeline.deliver(resolved)
    return result


def cli(schema: Callable[..., T], /, argv: Iterable[str] | None = None, **options: Unpack[Options]) -> T:
    """Resolve a config from the command line. On a mistake, print them all and exit with status 2.

    Args:
        schema: As for `load`.
        argv: The words to read, without the program's name. By default, those of `sys.argv`.
        **options: As for `load`.
    """
    pipeline = Pipeline(schema, options)
    line = pipeline.parse(sys.argv[1:] if argv is None else _words(argv, "argv"), actions=True)
    partial = bool(line.explain) and not line.print_config
    try:
        resolved = pipeline.resolve(line.layers, line.edits, partial=partial) if line.help is None else None
        if resolved is None or resolved.warnings or line.print_config or line.explain:
            from setpoint.api.console import answer

            answer(pipeline, line, resolved)
    except ConfigError as error:
        from setpoint.api.console import complain

        complain(error.diagnostics)
        raise SystemExit(2) from None
    assert resolved is not None
    result: T = pipeline.deliver(resolved)
    return result


def _words(words: Iterable[Any], name: str) -> list[str]:
    if isinstance(words, str | dict):
        raise TypeError(f'{name} takes a list of words, such as ["optimizer.lr=3e-4"]')
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in words]
