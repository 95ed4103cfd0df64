"""`hydra_main`: `cli` in the shape of Hydra's decorator."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from setpoint.api.launch.entry import cli
from setpoint.api.program import Options
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.release import follows_1_4

if TYPE_CHECKING:
    from typing import Unpack

_UNSET: Any = object()


def hydra_main(
    config_path: str | None = _UNSET,
    config_name: str | None = None,
    version_base: str | None = _UNSET,
    execution_whitelist: Any = None,
    **options: Unpack[Options],
) -> Callable[[Callable[[Any], Any]], Callable[..., Any]]:
    """Takes the place of `@hydra.main`. The function gets a `DictConfig`, and runs as `run_dir=True` describes.

    Args:
        config_path: The tree's folder, from the function's own file, or `pkg://package`. None gives it no folder.
        config_name: The root config, a file's or one in the ConfigStore.
        version_base: Below "1.2", the job runs in its folder, and `config_path` is "." by default. The same holds
            if it is not given, unless Hydra 1.4 is installed.
        execution_whitelist: What `instantiate`, logging and callbacks may call. It needs Hydra 1.4.
        **options: As for `load`.
    """
    is_old = _is_old(version_base)
    if execution_whitelist is not None and not follows_1_4():
        raise TypeError("`execution_whitelist` needs Hydra 1.4, which enforces it; install that, or leave it out")
    path = ("." if is_old else None) if config_path is _UNSET else config_path

    def decorator(function: Callable[[Any], Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def main(cfg_passthrough: Any = None) -> Any:
            with _whitelisting(execution_whitelist):
                return launch() if cfg_passthrough is None else function(cfg_passthrough)

        def launch() -> None:
            """It returns nothing, as Hydra's does: `sys.exit(main())` must not take a metric for a status."""
            from omegaconf import DictConfig

            def task(config: Any) -> Any:
                return function(config)

            task.__annotations__, task.__module__ = {"config": DictConfig}, function.__module__
            if "hydra.version" in sys.modules and version_base is not _UNSET and not follows_1_4():
                sys.modules["hydra.version"].setbase(version_base)
            given: Any = options | {"hydra": _location(function, path, config_name, chdir=is_old)}
            cli(task, run_dir=True, **given)

        return main

    return decorator


def _is_old(version_base: str | None) -> bool:
    """Whether the program has the defaults of Hydra 1.1."""
    if not follows_1_4():
        return version_base is _UNSET or version_base in ("1.0", "1.1")
    if isinstance(version_base, str) and version_base.split(".")[:2] in (["1", "0"], ["1", "1"], ["1", "2"]):
        remedy = "remove it, name `config_path`, and set `hydra.job.chdir` if the job should run in its folder"
        raise ValueError(f'Hydra 1.4 does not support `version_base="{version_base}"`; {remedy}')
    return False


def _whitelisting(whitelist: Any) -> AbstractContextManager[object]:
    if whitelist is None:
        return nullcontext()
    policy: AbstractContextManager[object] = import_module("hydra.utils").execution_whitelist(whitelist)
    return policy


def _location(function: Callable[..., Any], path: str | None, name: str | None, *, chdir: bool) -> Location:
    module = sys.modules.get(inspect.unwrap(function).__module__)
    file = getattr(module, "__file__", None) or "notebook"
    home = os.path.dirname(os.path.realpath(file))
    job_name = os.path.splitext(os.path.basename(file))[0]
    location = Location(None, name or "", has_files=path is not None, home=home, job_name=job_name, chdir=chdir)
    if path is not None:
        location.folder = location.find(path) if "://" in path else _short(os.path.join(home, path))
    return location


def _short(path: str) -> str:
    """Origins name a file from the working folder, if it is below that."""
    relative = os.path.relpath(path)
    return os.path.normpath(path) if relative.startswith("..") else relative
