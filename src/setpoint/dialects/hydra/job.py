"""What Hydra sets up around a program's function: `HydraConfig`, logging, variables and the working folder."""

from __future__ import annotations

import atexit
import importlib.util
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, chdir, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from setpoint.diagnostics.ranks import is_first_rank
from setpoint.diagnostics.report import NotAllowed, Report, refusal
from setpoint.dialects.hydra.release import follows_1_4
from setpoint.engine.dialect import Job
from setpoint.engine.navigation import Navigator
from setpoint.engine.parts import untyped_value_at, written_value
from setpoint.engine.result import Result
from setpoint.engine.run_place import Answers
from setpoint.engine.targets.allow_list import AllowList
from setpoint.formats.nodes import KeyPath
from setpoint.schema.shapes import Targeted
from setpoint.storage import write_atomically

if TYPE_CHECKING:
    from setpoint.dialects.hydra.callbacks import Callbacks

_LOGGING = ("hydra_logging", "job_logging")
_LOGGING_PACKAGES = ("logging", "colorlog", "rich.logging", "pythonjsonlogger")
_STREAMS = ("ext://sys.stdout", "ext://sys.stderr")


class HydraJob(Job):
    """The tree's settings for the job apply only `in_own_folder`. Raises ConfigError."""

    def __init__(self, result: Result, data: Callable[[], Any], in_own_folder: bool) -> None:
        self._result, self._data = result, data
        self._navigator = Navigator(result.merged)
        self._undo = ExitStack()
        self._folder = result.options.run.folder if result.options.run and in_own_folder else None
        keys = (*_LOGGING, "verbose", "output_subdir", "overrides.task", "job.chdir", "job.env_set")
        self._settings = (
            {key: untyped_value_at(result.merged, ("hydra", *key.split("."))) for key in keys} if self._folder else {}
        )
        self._whitelist = _execution_whitelist()
        report = Report()
        for key in _LOGGING:
            names = _imported_names(self._settings.get(key), ("hydra", key), ("class", "()"))
            self._check_names(names, _LOGGING_PACKAGES, report)
        self._callbacks: Callbacks | None = None
        self._callback_names: list[str] = []
        self._callbacks_node = self._navigator.node_at(("hydra", "callbacks")) if self._folder else None
        if getattr(self._callbacks_node, "entries", None):
            self._check_callbacks(report)
        else:
            self._callbacks_node = None
        report.check()

    def _check_callbacks(self, report: Report) -> None:
        """A tree may name Hydra's own callbacks, those of plug-ins, and the project's."""
        if not importlib.util.find_spec("hydra"):
            remedy = "install `hydra-core`, or remove them with `hydra.callbacks=null`"
            report.error("missing-extra", "the tree's callbacks need Hydra", self._callbacks_node, remedy)
            return
        path = ("hydra", "callbacks")
        names = list(
            _imported_names(written_value(self._result.merged, self._callbacks_node, path), path, ("_target_",))
        )
        self._callback_names = [name for _, name in names]
        own = [top for _, name in names if _is_in_project(top := name.partition(".")[0])]
        self._check_names(names, ("hydra.experimental", "hydra_plugins", *own), report)

    def _check_names(self, names: Iterable[tuple[KeyPath, str]], packages: Iterable[str], report: Report) -> None:
        """What these name is imported and called, so they are held to the rules of a `_target_`."""
        options = self._result.options
        whitelisted = [entry.removesuffix(".*") for entry in self._whitelist or ()]
        allow_list = AllowList((*packages, *options.allow_targets, *whitelisted), options.catalog.module)
        for inner, name in names:
            try:
                allow_list.find(name, Targeted(None))
            except NotAllowed as error:
                report.error(error.code, str(error), self._navigator.node_at(inner), error.help)

    def start(self, saved_text: str, mask: Callable[[str], str] = str) -> None:
        result, run = self._result, self._result.options.run
        holder = self._set_hydra_config() if self._callbacks_node or "hydra.core.hydra_config" in sys.modules else None
        if result.options.catalog.is_lazy:
            from setpoint.dialects.hydra.held_answers import hold_answers

            hold_answers(result.value, run.answers if run else Answers(), self._undo)
        if not self._folder:
            return
        if self._callbacks_node:
            from setpoint.dialects.hydra.callbacks import Callbacks

            vouched = self._callback_names if self._whitelist is None and follows_1_4() else None
            self._callbacks = Callbacks(holder, self._own_config, self._callbacks_node, vouched)
            self._callbacks.run_starts()
        settings = self._settings
        if settings["output_subdir"] and saved_text and is_first_rank():
            self._write_records(os.path.join(self._folder, str(settings["output_subdir"])), saved_text)
        if settings["job.chdir"]:
            self._undo.enter_context(chdir(self._folder))
        variables = settings["job.env_set"] if isinstance(settings["job.env_set"], dict) else {}
        os.environ.update({str(name): str(value) for name, value in variables.items()})
        self._start_logging()
        _mask_log_files(mask)

    def begin_work(self, function: Callable[..., object] | None) -> None:
        if self._callbacks:
            self._callbacks.job_starts(function)
            atexit.register(self._at_exit, os.getpid())

    def end(self, returned: object, error: BaseException | None) -> None:
        callbacks, self._callbacks = self._callbacks, None
        if callbacks:
            callbacks.job_ends(returned, error)
        self._undo.close()
        if callbacks:
            callbacks.run_ends()

    def _at_exit(self, pid: int) -> None:
        """The work of a program that is no function ends with its process."""
        if self._callbacks and os.getpid() == pid:
            self.end(None, getattr(sys, "last_value", None))

    def _set_hydra_config(self) -> Any:
        """Returns the config with its `hydra` node."""
        from hydra.core.hydra_config import HydraConfig
        from omegaconf import OmegaConf
        from omegaconf.errors import OmegaConfBaseException

        from setpoint.dialects.hydra.dict_config import with_hydra_node

        result, holder = self._result, HydraConfig.instance()
        config = result.value if result.options.catalog.is_lazy else OmegaConf.create(flags={"allow_objects": True})
        if not result.options.catalog.is_lazy:
            data = self._data()
            for key, value in data.items() if isinstance(data, dict) else ():
                with suppress(OmegaConfBaseException):
                    config[key] = value
        self._undo.callback(setattr, holder, "cfg", holder.cfg)
        self._own_config, whole = config, with_hydra_node(result.merged, config)
        holder.set_config(whole)
        return whole

    def _write_records(self, folder: str, saved_text: str) -> None:
        """Scripts that evaluate a run look for these. In a folder that had other files, they may be another run's."""
        import yaml

        run = self._result.options.run
        texts = {"config.yaml": saved_text, "overrides.yaml": yaml.safe_dump(self._settings["overrides.task"])}
        paths = {os.path.join(folder, name): text for name, text in texts.items()}
        is_own = run and run.records == run.folder and _is_within(folder, run.folder)
        if is_own or not any(map(os.path.lexists, paths)):
            for path, text in paths.items():
                write_atomically(path, text)

    def _spare_others_logs(self, settings: dict[str, Any]) -> None:
        """In a folder that had other files, a log that is there already may be another run's."""
        run, handlers = self._result.options.run, settings.get("handlers")
        if not run or run.records == run.folder or not isinstance(handlers, dict):
            return
        for handler in handlers.values():
            name = handler.get("filename") if isinstance(handler, dict) else None
            if isinstance(name, str) and os.path.isfile(name) and _is_within(name, run.folder):
                handler["filename"] = os.path.join(run.records, os.path.basename(name))

    def _start_logging(self) -> None:
        import logging.config

        configure: Any = logging.config.dictConfig
        if self._whitelist is not None:  # only Hydra can hold logging to it
            configure = import_module("hydra._internal.logging_config").configure_logging
        for key in _LOGGING:
            if isinstance(settings := self._settings[key], dict) and settings.get("root") is not None:
                self._spare_others_logs(settings)
                try:
                    configure(settings)
                except (ValueError, TypeError, AttributeError, ImportError) as error:
                    message = f"`hydra.{key}` cannot be applied: {_first_cause(error)}"
                    raise refusal("invalid-value", message, at=self._navigator.node_at(("hydra", key))) from None
        verbose = self._settings["verbose"]
        for name in verbose if isinstance(verbose, list) else [verbose] if verbose else []:
            logging.getLogger(None if name is True else str(name)).setLevel(logging.DEBUG)


def _execution_whitelist() -> tuple[str, ...] | None:
    """The entries of the one that is in force in Hydra 1.4, or None. One that turns the checks off has no entries."""
    policy = sys.modules.get("hydra._internal.execution_policy")
    active = policy._get_active_execution_whitelist() if policy and follows_1_4() else None
    return active if active is None or isinstance(active, tuple) else ()


def _first_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).partition("\n")[0]


def _mask_log_files(mask: Callable[[str], str]) -> None:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    for handler in {handler for logger in loggers for handler in getattr(logger, "handlers", ())}:
        if isinstance(handler, logging.FileHandler):
            handler.setFormatter(_Masking(handler.formatter or logging.Formatter(), mask))


class _Masking(logging.Formatter):
    def __init__(self, inner: logging.Formatter, mask: Callable[[str], str]) -> None:
        super().__init__()
        self._inner, self._mask = inner, mask

    def format(self, record: logging.LogRecord) -> str:
        return self._mask(self._inner.format(record))


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(os.path.abspath(path), "").startswith(os.path.join(folder, ""))


def _imported_names(data: Any, path: KeyPath, keys: tuple[str, ...]) -> Iterator[tuple[KeyPath, str]]:
    for key, item in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        if isinstance(item, str) and item not in _STREAMS and (key in keys or item.startswith("ext://")):
            yield (*path, str(key)), item.removeprefix("ext://")
        yield from _imported_names(item, (*path, str(key)), keys)


def _is_in_project(package: str) -> bool:
    """Whether it lies beside the script or in the working folder."""
    homes = (os.path.dirname(sys.argv[0]) if sys.argv else "", os.curdir)
    places = (os.path.join(home, package) for home in homes if package not in sys.stdlib_module_names)
    return package.isidentifier() and any(os.path.isdir(place) or os.path.isfile(f"{place}.py") for place in places)
