"""Runs the callbacks of `hydra.callbacks`, with the objects that Hydra would give them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Span


class Callbacks:
    """`config` has the `hydra` node, and `own` is the program's, without it. Raises ConfigError.

    `vouched` are the checked targets, for Hydra 1.4, which warns of any target if the program has no whitelist.
    """

    def __init__(self, config: DictConfig, own: DictConfig, at: Span | None, vouched: list[str] | None) -> None:
        self._config, self._own = config, own
        self._name = config.hydra.job.config_name
        allowed = {"_execution_whitelist_": vouched} if vouched else {}
        try:
            self._callbacks = [instantiate(each, **allowed) for each in config.hydra.callbacks.values() if each]
        except (InstantiationException, OmegaConfBaseException) as error:
            reason = str(error.__cause__ or error).partition("\n")[0]
            raise refusal("build-failed", f"one of `hydra.callbacks` cannot be built: {reason}", at=at) from None

    def run_starts(self) -> None:
        self._notify(self._callbacks, "on_run_start", config_name=self._name)

    def job_starts(self, function: Callable[..., Any] | None) -> None:
        self._folder = os.getcwd()
        self._notify(self._callbacks, "on_job_start", task_function=function)

    def job_ends(self, returned: object, error: BaseException | None) -> None:
        hydra = self._config.hydra
        self._outcome = outcome = JobReturn(
            overrides=list(hydra.overrides.task),
            cfg=self._own,
            hydra_cfg=OmegaConf.masked_copy(self._config, "hydra"),
            working_dir=self._folder,
            task_name=hydra.job.name,
            status=JobStatus.FAILED if error else JobStatus.COMPLETED,
        )
        outcome.return_value = error or returned
        self._notify(self._callbacks[::-1], "on_job_end", job_return=outcome)

    def run_ends(self) -> None:
        self._notify(self._callbacks[::-1], "on_run_end", config_name=self._name, job_return=self._outcome)

    def _notify(self, callbacks: list[Any], event: str, **arguments: Any) -> None:
        """As in Hydra, a callback's exception does not end the job."""
        for callback in callbacks:
            try:
                getattr(callback, event)(config=self._config, **arguments)
            except Exception as error:
                message = f"Callback {type(callback).__name__}.{event} raised {type(error).__name__}: {error}"
                warnings.warn(message, stacklevel=1)
