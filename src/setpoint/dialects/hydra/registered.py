"""Calls the resolvers that a program has registered with OmegaConf, with the objects that OmegaConf would pass."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from omegaconf import OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException

from setpoint.engine.interpolation.resolvers import Evaluation, Resolver
from setpoint.formats.templates import Reference, Resolution, Template


def registered() -> dict[str, Resolver]:
    return {name: partial(_call, function) for name, function in BaseContainer._resolvers.items()}


def _call(function: Any, evaluation: Evaluation, call: Resolution) -> Any:
    values = evaluation.each(call.arguments)
    values = [_as_container(*pair) for pair in zip(call.arguments, values, strict=True)]
    if "root" not in evaluation.cache:
        data = evaluation.written_config()
        evaluation.cache["root"] = root = OmegaConf.create(flags={"allow_objects": True})
        for key, item in data.items() if isinstance(data, dict) else ():
            with suppress(OmegaConfBaseException):  # its own decoding reports what is wrong with it
                root[key] = item
    parent = node = root = evaluation.cache["root"]
    for key in evaluation.current.path:
        with suppress(OmegaConfBaseException, AttributeError, ValueError):
            parent, node = node, node._get_node(int(key) if OmegaConf.is_list(node) else key)

    def answer() -> Any:
        result = function(root, parent, node, tuple(values), tuple(map(_as_written, call.arguments, values)))
        return OmegaConf.to_container(result, resolve=True) if OmegaConf.is_config(result) else result

    return evaluation.run_own(call, answer)


def _as_written(argument: Any, value: Any) -> str:
    """OmegaConf's cache goes by this text, and its legacy resolvers get it."""
    is_plain = isinstance(argument, Template) and all(isinstance(part, str) for part in argument.parts)
    return "".join(argument.parts) if is_plain else str(value)


def _as_container(argument: Any, value: Any) -> Any:
    """A list or a mapping that a reference names is a container of OmegaConf's."""
    if not (isinstance(argument, Template) and argument.parts and isinstance(argument.parts[0], Reference)):
        return value
    return OmegaConf.create(value, flags={"allow_objects": True}) if isinstance(value, dict | list) else value
