"""Loads the saved config of a Hydra program with the answers that its run got, and not with those of today."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from setpoint.diagnostics.report import Fatal, Report
from setpoint.dialects.hydra import saved_runs
from setpoint.dialects.hydra.dialect import Hydra
from setpoint.dialects.hydra.location import Location
from setpoint.dialects.hydra.recorded_overrides import sets_secret, without_secrets
from setpoint.dialects.hydra.scalars import read_scalar
from setpoint.engine.interpolation.resolvers import STANDARD, Evaluation, KnownOnlyAtLaunch, Resolver, as_text
from setpoint.engine.loader import Loader
from setpoint.engine.run_place import UNNAMED, Answers, RunPlace
from setpoint.formats.calls import calls_in
from setpoint.formats.directives import NO_DIRECTIVES
from setpoint.formats.files import Files
from setpoint.formats.nodes import MappingNode, Node, dotted
from setpoint.formats.run_layout import folder_of, is_run, runs_in
from setpoint.formats.templates import Resolution
from setpoint.runs.inputs import Inputs, may_be_stored, read_inputs

_NOT_RECORDED = "has no recorded answer"


def is_saved_run(path: str) -> bool:
    return saved_runs.is_saved(path, Files())


def loader_for_run(loader: Loader, path: str) -> Loader:
    """It needs no tree, and none of the program's resolvers. What the run has not recorded stays as it is written."""
    records = _records_of(path)
    inputs = read_inputs(records) if records else Inputs()
    words = saved_runs.composed_from(Files().read(path).text)[1:]
    record = _Record(inputs, folder_of(records) if records else None, _hydras_own_node(path), words)
    dialect = Hydra(Location(None, "", has_files=False))
    dialect.rules = dialect.rules.replace(resolvers=record.resolvers(dialect.rules.resolvers))
    run = RunPlace(record.folder or UNNAMED, inputs.started, is_own=False)
    return loader.replace(dialect, run=run, leaves_open=True)


def _records_of(path: str) -> str | None:
    """Where the run's own files are, if setpoint launched it."""
    folder = os.path.dirname(os.path.abspath(path))
    if is_run(folder):
        return folder
    runs = runs_in(os.path.dirname(folder))
    is_copy = len(runs) == 1 and saved_runs.composed_from(Files().read(path).text)  # in the `output_subdir`
    return runs[0] if is_copy and os.path.basename(folder) == ".hydra" else None


def _hydras_own_node(path: str) -> Node | None:
    """Hydra itself writes its `hydra` node beside the config."""
    files, beside = Files(), os.path.join(os.path.dirname(path), "hydra.yaml")
    with suppress(Fatal):
        if files.is_file(beside) and not saved_runs.composed_from(files.read(path).text):
            return _below(files.parse(beside, NO_DIRECTIVES, Report(), scalars=read_scalar).root, "hydra")
    return None


def _below(node: Node | None, key: str) -> Node | None:
    for name in key.split("."):
        node = node.entries.get(name) if isinstance(node, MappingNode) else None
    return node


class _Record:
    """Resolvers that answer from what one run has left."""

    def __init__(self, inputs: Inputs, folder: str | None, hydra_node: Node | None, words: list[str]) -> None:
        self.folder = folder
        self._inputs, self._hydra_node, self._words = inputs, hydra_node, words

    def resolvers(self, usual: Mapping[str, Resolver]) -> dict[str, Resolver]:
        """The program's own are known by their recorded calls."""
        own = {call.name for question in self._inputs.calls for call in calls_in(question)[:1]}
        known: dict[str, Resolver] = dict.fromkeys(own, _unknown)
        known |= {
            "now": usual["now"] if self._inputs.started else _unknown,
            "hydra": partial(self._hydra, usual["hydra"]),
            "hydra_override_dirname": usual["hydra_override_dirname"] if self._inputs.attempt else _unknown,
            "python_version": _unknown,
            "run": STANDARD["run"] if self.folder else _unknown,
        }
        recorded = {name: partial(self._call, otherwise) for name, otherwise in known.items()}
        return {**usual, **recorded, **dict.fromkeys(("env", "oc.env"), partial(self._variable, usual["oc.env"]))}

    def _call(self, otherwise: Resolver, evaluation: Evaluation, call: Resolution) -> Any:
        """A call is recorded as it is written or, if it refers to other keys, by the values of its arguments."""
        work, calls = evaluation.current, self._inputs.calls
        written = work.template[call.start : call.end]
        if "override_dirname" in written and any(sets_secret(word, evaluation.navigator) for word in self._words):
            return otherwise(evaluation, call)  # the recorded name has that word
        if "${" in written[2:]:
            written = f"${{{call.name}:{', '.join(map(repr, evaluation.each(call.arguments)))}}}"
        question = Answers.question(dotted(work.path), written)
        return calls[question] if question in calls else otherwise(evaluation, call)

    def _hydra(self, usual: Resolver, evaluation: Evaluation, call: Resolution) -> Any:
        key = as_text(evaluation, call.arguments[0]) if call.arguments else ""
        if self._hydra_node and (node := _below(without_secrets(self._hydra_node, evaluation.navigator), key)):
            return evaluation.value_of(node)
        if self.folder and key in ("run.dir", "runtime.output_dir"):
            return self.folder
        if self._inputs.attempt and key in ("overrides.task", "job.override_dirname", "job.config_name"):
            return usual(evaluation, call)  # the saved config's first line has these
        raise KnownOnlyAtLaunch(_NOT_RECORDED)

    def _variable(self, usual: Resolver, evaluation: Evaluation, call: Resolution) -> Any:
        name = as_text(evaluation, call.arguments[0]) if call.arguments else ""
        if name not in self._inputs.variables or not may_be_stored(name):
            raise KnownOnlyAtLaunch(_NOT_RECORDED)
        if (value := self._inputs.variables[name]) is not None:
            return value
        return usual(evaluation, call._replace(arguments=["", *call.arguments[1:]]))  # no variable has that name


def _unknown(evaluation: Evaluation, call: Resolution) -> Any:
    raise KnownOnlyAtLaunch(_NOT_RECORDED)
