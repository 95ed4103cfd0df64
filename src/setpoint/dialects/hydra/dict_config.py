"""Gives a program a real `DictConfig`, whose references OmegaConf works out when they are read."""

from __future__ import annotations

import copy
import inspect
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any

from omegaconf import AnyNode, DictConfig, OmegaConf, open_dict, read_write
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from setpoint.diagnostics.codes import Code
from setpoint.diagnostics.report import refusal
from setpoint.dialects.hydra.containers import Container, merge_into
from setpoint.dialects.hydra.override_names import resolved_dirname
from setpoint.dialects.hydra.resolvers import python_version
from setpoint.dialects.hydra.tree_merge import TreeSelection
from setpoint.engine.forms import children_of
from setpoint.engine.merged import Merged
from setpoint.engine.parts import broken_references
from setpoint.formats.templates import escaped


def dict_config(merged: Merged) -> tuple[Merged, DictConfig]:
    """The merged tree, in struct mode."""
    options = merged.options
    container = merged.selection.container if isinstance(merged.selection, TreeSelection) else None
    if container is None:
        container = Container()
        merged = container.follow(merged)
        config = container.config
    else:
        config = copy.deepcopy(container.config)  # the program may change its own
    OmegaConf.set_struct(config, True)
    resolvers: dict[str, Callable[..., Any]] = {}
    if run := options.run:
        resolvers["run"] = lambda key: {"dir": run.folder}[key]
    if "hydra" in options.rules.hidden_keys:
        started = datetime.fromtimestamp((run and run.started) or time.time())
        holder = cache(lambda: with_hydra_node(merged, config))
        resolvers |= {
            "now": lambda pattern: started.strftime(pattern),
            "hydra": lambda key: OmegaConf.select(_running_job() or holder().hydra, key),
            "hydra_override_dirname": partial(_override_dirname, lambda: _running_job() or holder().hydra),
            "python_version": python_version,
        }
    for name, resolver in (resolvers | dict(options.resolvers)).items():
        _register(name, resolver)
    return _with_broken_references(merged), config


def _register(name: str, resolver: Callable[..., Any]) -> None:
    """OmegaConf 2.4 deprecates the name that 2.3 asks for, and the other way round."""
    register: Any = OmegaConf.register_resolver
    if "annotation_validation" in inspect.signature(register).parameters:
        register(name, resolver, replace=True, annotation_validation="off")
    else:
        OmegaConf.register_new_resolver(name, resolver, replace=True)


def _override_dirname(job: Callable[[], Any], given: Any = None, *, _root_: Any, _parent_: Any, _node_: Any) -> str:
    settings = OmegaConf.select(job(), "job.config.override_dirname", default={}) if given is None else given
    if OmegaConf.is_config(settings):
        settings = OmegaConf.to_container(settings, resolve=True)

    def resolve(text: str) -> str:
        return str(AnyNode(text, key="item", parent=_root_)._dereference_node())

    def apply(name: str, text: str) -> str:
        if name not in BaseContainer._resolvers:
            raise ValueError(f"there is no resolver `{name}`")
        return str(BaseContainer._resolvers[name](_root_, _parent_, _node_, (text,), (text,)))

    words: Any = OmegaConf.to_container(job().overrides.task)
    return resolved_dirname(words, settings, resolve, apply)


def _with_broken_references(merged: Merged) -> Merged:
    """They are only warnings, since the program may never read them, or may first add the keys."""
    paths = [(key,) for key in children_of(merged.visible_root)]
    report = merged.report.copy()
    report.extend(finding.replace(severity="warning") for finding in broken_references(merged, paths))
    return merged.replace(report=report)


def arguments_of(node: Any, runtime: Mapping[str, Any]) -> Any:
    """A container as plain data for `build`. Its references see the plain values of the call. Raises ConfigError."""
    try:
        if isinstance(node, DictConfig) and not node._is_none():
            node = copy.deepcopy(node)  # it keeps its parent
            is_partial = runtime.get("_partial_", node.get("_partial_"))
            with read_write(node), open_dict(node):
                for key in list(node):
                    if type(runtime.get(key, ())) in (int, float, str, bool):
                        del node[key]  # and with it its type
                        node[key] = escaped(runtime[key]) if isinstance(runtime[key], str) else runtime[key]
                    elif OmegaConf.is_missing(node, key) and (is_partial or key in runtime):
                        del node[key]
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        code: Code = "missing-value" if isinstance(error, MissingMandatoryValue) else "bad-reference"
        raise refusal(code, f"`{error.full_key}` has no value: {str(error).splitlines()[0]}") from None


def _running_job() -> Any:
    with suppress(ImportError, ValueError):
        from hydra.core.hydra_config import HydraConfig

        return HydraConfig.get()
    return None


def with_hydra_node(merged: Merged, config: DictConfig) -> DictConfig:
    """A copy of a config that also has the `hydra` node, in Hydra's own class if that is installed."""
    settings = _hydra_defaults()
    if node := merged.hidden.get("hydra"):
        merge_into(settings, merged, node, ("hydra",))
    holder = copy.deepcopy(config)
    with read_write(holder), open_dict(holder):
        holder.hydra = settings
    OmegaConf.set_readonly(holder.hydra, False)
    run = merged.options.run
    is_own = run and run.is_own
    with suppress(Exception):  # it stays a reference, which fails if it is read
        holder.hydra.run.dir = run.folder if run and is_own else holder.hydra.run.dir
        holder.hydra.runtime.output_dir = os.path.abspath(holder.hydra.run.dir)
    return holder


def _hydra_defaults() -> DictConfig:
    try:
        import hydra
        from hydra.conf import HydraConf
        from hydra.types import RunMode
    except ImportError:
        return OmegaConf.create()
    settings: DictConfig = OmegaConf.structured(HydraConf)
    with open_dict(settings):
        del settings["defaults"]
    settings.mode, settings.runtime.version, settings.runtime.config_sources = RunMode.RUN, hydra.__version__, []
    settings.launcher = {"_target_": "hydra._internal.core_plugins.basic_launcher.BasicLauncher"}
    settings.sweeper = {"_target_": "hydra._internal.core_plugins.basic_sweeper.BasicSweeper"}
    return settings
