"""Collects the inputs of a run from its config."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from setpoint.api.saving.placement import placed_defaults
from setpoint.api.saving.plain_data import json_safe
from setpoint.api.saving.snapshots import Snapshot
from setpoint.engine.run_place import Answers
from setpoint.formats.calls import calls_in, reads_variable, variable_of, variables_read
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.runs.inputs import Inputs, may_be_stored
from setpoint.runs.launch_identity import is_placement
from setpoint.runs.process_identity import digest
from setpoint.schema.encoder import Name, Opaque, has_secret
from setpoint.secrets.credentials import SURE, rank_at
from setpoint.secrets.mask import Mask
from setpoint.secrets.scrubber import DISTINCTIVE
from setpoint.values.trees import contains, leaves


class InputCollector:
    """A lazy config goes on adding to the run's answers, so `inputs` may be asked again."""

    def __init__(self, snapshot: Snapshot, mask: Mask, earlier: Inputs | None = None) -> None:
        assert snapshot.result.options.run
        self._snapshot, self._run, self._mask, self._earlier = (
            snapshot,
            snapshot.result.options.run,
            mask,
            earlier or Inputs(),
        )
        self._templates = {path: text for path, text in snapshot.templates.items() if not self._is_secret(path)}
        self._hidden = set(self._secret_variables())

    def inputs(self) -> Inputs:
        values = dict(leaves(self._snapshot.data))
        shown = {dotted(path): value for path, value in values.items() if not has_secret(value)}
        return Inputs(
            attempt=self._run.attempt,
            started=self._run.started,
            variables=self.variables(),
            calls=self.calls(),
            names={key: value for key, value in shown.items() if _has_only_names(value)},
            unnamed={key: json_safe(value) for key, value in shown.items() if contains(value, Opaque)},
            secrets=[
                dotted(path)
                for path in self._snapshot.secret_values
                if self._snapshot.result.navigator.is_overridden(path)
            ],
            templates=self.templates(),
            placed=[*map(dotted, self._placed())],
            digests={key: digest(json.dumps(json_safe(value), default=str))[:8] for key, value in shown.items()},
        )

    def templates(self) -> dict[str, str]:
        """How each computed value that holds no secret is written."""
        return {dotted(path): text for path, text in self._templates.items() if self._may_be_kept(text)}

    def variables(self) -> dict[str, str | None]:
        """Those that count as settings."""
        answers, names = self._run.answers, list(variables_read(self._templates.values()))
        if computes_variable(self._templates.values()):
            names += answers.variables
        found = {name: answers.variable(name) for name in sorted({*names} - self._hidden) if may_be_stored(name)}
        return {name: value for name, value in (self._earlier.variables | found).items() if self._may_be_kept(value)}

    def calls(self) -> dict[str, Any]:
        """Without those that gave the run's folder, which may be moved."""
        snapshot = self._snapshot.evaluated
        from_secrets = snapshot.computations.computed_from({*snapshot.redactor.paths, *snapshot.credentials})
        keys = {dotted(path) for path in self._templates.keys() - from_secrets.keys()}
        return {
            question: answer
            for question, answer in self._run.answers.calls.items()
            if (Answers.key_of(question) in keys or question in self._earlier.calls)
            and not (answer == self._run.folder and "dir" in question)
            and self._may_be_kept(question)
            and self._may_be_kept(answer)
        }

    def _may_be_kept(self, answer: object) -> bool:
        return not isinstance(answer, str) or self._mask.text(answer) == answer

    def _secret_variables(self) -> Iterator[str]:
        """Those that give a secret, or a part of one, through any references."""
        templates, snapshot = self._snapshot.templates, self._snapshot.evaluated
        for path in templates:
            parts = snapshot.credentials[path].parts if path in snapshot.credentials else []
            is_whole = rank_at(path) == SURE or (not parts and self._is_secret(path))
            if not (is_whole or parts):
                continue
            sources = {path, *snapshot.computations.sources_of(path)}
            for name in variables_read(templates.get(source, "") for source in sources):
                if is_whole or any(_is_part(os.environ.get(name, ""), part) for part in parts):
                    yield name

    def _placed(self) -> list[KeyPath]:
        found = {path for path, text in self._templates.items() if any(map(is_placement, variables_read([text])))}
        found |= placed_defaults(self._snapshot)
        return sorted(found | self._snapshot.computations.computed_from(found).keys())

    def _is_secret(self, path: KeyPath) -> bool:
        try:
            return has_secret(self._snapshot.data_at(path))
        except (IndexError, ValueError):  # it is in a hidden part of the tree
            return True


def computes_variable(templates: Iterable[str]) -> bool:
    """Whether one of them reads a variable whose name it works out."""
    return any(reads_variable(call) and not variable_of(call) for text in templates for call in calls_in(text))


def _is_part(value: str, secret: str) -> bool:
    """A short text is in many secrets by chance."""
    return value == secret or (len(value) >= DISTINCTIVE and value in secret)


def _has_only_names(value: Any) -> bool:
    return contains(value, Name) and not contains(value, Opaque)
