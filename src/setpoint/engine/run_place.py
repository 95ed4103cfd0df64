"""Where and when a run takes place, as far as its config can refer to that."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from setpoint.formats.run_layout import CONFIG

FOLDER_VARIABLE = "SETPOINT_RUN_DIR"
LAUNCH_VARIABLE = "SETPOINT_LAUNCH"
UNNAMED = "/RUN"  # stands for a folder that is not known yet; the names of a sweep's runs depend on it
FOLDER_REFERENCE = "${run:dir}"


def inherited_launch() -> dict[str, Any]:
    """What the run that started this process has told it."""
    import json

    with suppress(ValueError):
        found = json.loads(os.environ.get(LAUNCH_VARIABLE, ""))
        if isinstance(found, dict) and found.get("folder") == os.environ.get(FOLDER_VARIABLE):
            return found
    return {}


def is_swept() -> bool:
    """Whether a sweep started this process."""
    return LAUNCH_VARIABLE in os.environ and bool(inherited_launch().get("sweep"))


def is_swept_config(word: str) -> bool:
    """Whether this is the `{config}` of the sweep that started this process."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return bool(folder and word == os.path.join(folder, CONFIG)) and is_swept()


class Answers:
    """What a run's config has asked of the world outside its files. The same question gets the same answer again.

    Attributes:
        variables: The value of each variable, or None for one that was not set.
        calls: What each call of a resolver gave, by `question`.
        on_change: Is told of answers that come after the load, as those of a lazy config do.
    """

    def __init__(self, variables: dict[str, str | None] | None = None, calls: dict[str, Any] | None = None) -> None:
        self.variables = dict(variables or {})
        self.calls = dict(calls or {})
        self.on_change: Callable[[], None] = lambda: None

    def variable(self, name: str) -> str | None:
        return self.variables.setdefault(name, os.environ.get(name))

    def call(self, key: str, written: str, work_out: Callable[[], Any]) -> Any:
        """The answer to a call that is `written` so in the value of `key`. Only plain scalars are kept."""
        asked = self.question(key, written)
        if asked in self.calls:
            return self.calls[asked]
        if type(answer := work_out()) in (str, int, float, bool):
            self.calls[asked] = answer
        return answer

    @staticmethod
    def question(key: str, written: str) -> str:
        return f"{key}: {written}"

    @staticmethod
    def key_of(question: str) -> str:
        return question.partition(": ${")[0]


class RunPlace:
    """The folder and the time of one run.

    Args:
        folder: What `${run:dir}` gives, as an absolute path. It is empty while the folder is being chosen.
        started: The time of the run's first launch, in seconds since 1970. None stands for the time of the load.
        is_own: Whether the config is loaded for this run. If not, it is only looked at: `${run:dir}` answers, but
            the variable and the dialect's own run folder stay as they are.
        records: Where the run's own files are, if not in its folder.
        attempt: 1 in a new run, and higher once it is resumed.
        answers: Those that earlier attempts got. The load adds its own.
    """

    def __init__(
        self,
        folder: str,
        started: float | None = None,
        *,
        is_own: bool = True,
        records: str | None = None,
        attempt: int = 1,
        answers: Answers | None = None,
    ) -> None:
        self.folder = folder
        self.started = started
        self.is_own = is_own and bool(folder)
        self.records = records or folder
        self.attempt = attempt
        self.answers = answers or Answers()
