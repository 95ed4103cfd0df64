"""Makes a `DictConfig` keep its answers: in a worker that it is sent to, and in a later attempt at its run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from omegaconf import DictConfig, OmegaConf, ValueNode, read_write
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException

from setpoint.engine.run_place import Answers
from setpoint.formats.calls import calls_in, is_outside_call, variable_of, with_answers, with_variables
from setpoint.formats.nodes import Path, dotted
from setpoint.formats.templates import Resolution
from setpoint.schema.leaves import spell

_OF_THIS_PROCESS = ("now", "hydra", "run")  # no other process has these resolvers

# The calls whose answer is not known yet: by OmegaConf's key and the resolver's name, our key and the call's text.
OpenCalls = dict[tuple[str, str], tuple[str, str]]


def hold_answers(config: DictConfig, answers: Answers, undo: ExitStack) -> None:
    """Write the answers that are known into the config. Until `undo`, note the others when the program asks.

    A variable stays a reference while it has the run's value, and the program's own resolvers are not called early.
    """
    open_calls: OpenCalls = {}
    for path, node in list(_interpolations(config, ())):
        key, text = dotted(path), node._value()
        names = filter(None, map(variable_of, calls_in(text)))
        changed = {name: value for name in names if (value := answers.variable(name)) != os.environ.get(name)}
        text = with_variables(with_answers(text, partial(_known, answers, key, text)), changed)
        if text != node._value():
            with read_write(node):
                node._set_value(text)
        calls = [call for call in calls_in(text) if is_outside_call(call, text)]
        for call in calls:
            if [other.name for other in calls].count(call.name) == 1:
                open_calls[str(node._get_full_key(None)), call.name] = key, text[call.start : call.end]
    resolvers = BaseContainer._resolvers
    for name in {"oc.env", *(name for _, name in open_calls)} & resolvers.keys():
        undo.callback(resolvers.__setitem__, name, resolvers[name])
        resolvers[name] = partial(_noting, resolvers[name], name, answers, open_calls)
    answers.on_change()


def _interpolations(node: Any, path: Path) -> Iterator[tuple[Path, ValueNode]]:
    if isinstance(node, ValueNode):
        if node._is_interpolation():
            yield path, node
    elif isinstance(content := node._value(), dict | list):
        for key, child in content.items() if isinstance(content, dict) else enumerate(content):
            yield from _interpolations(child, (*path, spell(key)))


def _known(answers: Answers, key: str, text: str, call: Resolution) -> Any:
    written = text[call.start : call.end]
    if call.name in _OF_THIS_PROCESS and "${" not in written[2:]:
        answer = answers.call(key, written, partial(_work_out, written))
        return answer if type(answer) in (str, int, float, bool) else None
    return answers.calls.get(answers.question(key, written))


def _work_out(written: str) -> Any:
    with suppress(OmegaConfBaseException):  # it stays a reference, which fails if it is read
        return OmegaConf.create({"value": written}).value
    return None


def _noting(resolver: Callable[..., Any], name: str, answers: Answers, open_calls: OpenCalls, *context: Any) -> Any:
    """OmegaConf passes the root, the parent, the node, the arguments and their texts."""
    answer, (node, arguments) = resolver(*context), context[2:4]
    if name == "oc.env":
        variable = str(arguments[0])
        if variable in os.environ and answers.variables.get(variable) is None:  # the program may have set it since
            answers.variables[variable] = os.environ[variable]
            answers.on_change()
    elif node is not None and (asked := open_calls.pop((str(node._get_full_key(None)), name), None)):
        answers.call(*asked, lambda: answer)
        answers.on_change()
    return answer
