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
from setpoint.formats.calls import calls_in, is_outside_call, is_standard, variables_read, with_answers, with_variables
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.formats.templates import Resolution
from setpoint.values.trees import spell

_OF_THIS_PROCESS = ("now", "hydra", "hydra_override_dirname", "run")  # no other process has these resolvers

# The calls whose answer is not written in: by OmegaConf's key and the resolver's name, our key and the call's text.
# One that refers to other keys has no text, and goes by its arguments.
OpenCalls = dict[tuple[str, str], tuple[str, str | None]]


def hold_answers(config: DictConfig, answers: Answers, undo: ExitStack) -> None:
    """Write the answers that are known into the config. Until `undo`, note the others when the program asks.

    A variable stays a reference while it has the run's value, and the program's own resolvers are not called early.
    """
    open_calls: OpenCalls = {}
    for path, node in list(_interpolations(config, ())):
        key, text = dotted(path), node._value()
        names = variables_read([text])
        changed = {name: value for name in names if (value := answers.variable(name)) != os.environ.get(name)}
        text = with_variables(with_answers(text, partial(_known, answers, key, text)), changed)
        if text != node._value():
            with read_write(node):
                node._set_value(text)
        calls = [call for call in calls_in(text) if not is_standard(call.name)]
        for call in calls:
            is_alone = [other.name for other in calls].count(call.name) == 1
            written = text[call.start : call.end] if is_alone and is_outside_call(call, text) else None
            open_calls[str(node._get_full_key(None)), call.name] = key, written
    resolvers = BaseContainer._resolvers
    listener = _Listener(answers, open_calls)
    for name in {"oc.env", *(name for _, name in open_calls)} & resolvers.keys():
        undo.callback(resolvers.__setitem__, name, resolvers[name])
        resolvers[name] = partial(listener.variable if name == "oc.env" else listener.call, resolvers[name], name)
    answers.on_change()


def _interpolations(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, ValueNode]]:
    if isinstance(node, ValueNode):
        if node._is_interpolation():
            yield path, node
    elif isinstance(content := node._value(), dict | list | tuple):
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


class _Listener:
    """Stands in front of resolvers. Their `context` is the root, the parent, the node, the arguments and their text."""

    def __init__(self, answers: Answers, open_calls: OpenCalls) -> None:
        self._answers, self._open_calls = answers, open_calls
        self._earlier = dict(answers.calls)
        self._noted: set[object] = set()

    def variable(self, resolver: Callable[..., Any], name: str, *context: Any) -> Any:
        answer, variable = resolver(*context), str(context[3][0])
        if variable in os.environ and self._answers.variables.get(variable) is None:  # the program may have set it
            self._answers.variables[variable] = os.environ[variable]
            self._answers.on_change()
        return answer

    def call(self, resolver: Callable[..., Any], name: str, *context: Any) -> Any:
        """Only the first call for a key is noted, since the program may change the arguments without end."""
        node, arguments = context[2:4]
        place = None if node is None else self._open_calls.get((str(node._get_full_key(None)), name))
        if place is None or not all(isinstance(argument, str | int | float | None) for argument in arguments):
            return resolver(*context)
        key, written = place
        written = written or f"${{{name}:{', '.join(map(repr, arguments))}}}"
        if (question := self._answers.question(key, written)) in self._earlier:
            return self._earlier[question]
        answer = resolver(*context)
        if (place, name) not in self._noted:
            self._noted.add((place, name))
            self._answers.call(key, written, lambda: answer)
            self._answers.on_change()
        return answer
