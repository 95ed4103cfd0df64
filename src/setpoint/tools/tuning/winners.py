"""The best finished run for each device and each case, and the settings of it that make a row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import counted, fold, listed
from setpoint.diagnostics.report import refusal
from setpoint.engine.left_out import is_mark
from setpoint.formats.edits import split_key
from setpoint.formats.nodes import KeyPath
from setpoint.runs import files
from setpoint.runs.provenance import recorded_device
from setpoint.schema.shapes import TARGET_KEYS
from setpoint.secrets.scrubber import MASK
from setpoint.tools.results import rows
from setpoint.tools.results.conditions import keys_within
from setpoint.tools.results.followers import is_label, templates_of
from setpoint.tools.results.groups import Grouping
from setpoint.tools.results.listing import COMMAND, DEVICE, RunListing
from setpoint.tools.results.scoring import Scoring
from setpoint.tools.results.settings import identity
from setpoint.tuned.model import Measurement
from setpoint.tuned.values import read_value
from setpoint.values.bases import Tagged
from setpoint.values.trees import contents

_SEED = r"(?:^|[._])seed$|^(?:repeat|repetition|trial)$"  # what only tells measurements of one thing apart
_ENDED = ("done", "failed", "crashed", "timeout")  # by their own doing

Settings = dict[KeyPath, Any]  # from the section on, if one is named


class Winner(NamedTuple):
    """The best of the runs that compete for one row.

    Attributes:
        arch: The table's name for its device.
        when: Its case, by each selector's name.
        params: Its settings that are tuned.
        settings: All those that a row could give.
        tried: Those that differ, of each run that has ended, well or not.
        measured: Its result.
    """

    arch: str
    when: dict[str, Any]
    params: Settings
    settings: Settings
    tried: list[Settings]
    measured: Measurement


class Contest:
    """Raises ConfigError.

    Args:
        when: The words of `--when`, as `KEY` or `SELECTOR=KEY`.
        device: For the runs that have recorded none.

    Attributes:
        remarks: What was passed over, and what may make the comparison unfair.
    """

    def __init__(
        self, listing: RunListing, scoring: Scoring, when: list[str], section: str | None, device: str | None
    ) -> None:
        self.remarks: list[str] = []
        self._listing, self._scoring, self._device = listing, scoring, device
        self._runs = [run for run in listing.runs if run.folder not in listing.unreadable]
        if not (results := [run.result for run in self._runs if run.status == "done"]):
            raise refusal("bad-argument", "none of the runs is done, so there is nothing to add")
        rows.chosen_metric(results, scoring.metric)
        self._when = _selectors(when, listing.known)
        settings = [key for key in listing.known if key not in (DEVICE, COMMAND)]
        inside = _section_keys(section, listing.known) if section else settings
        self._depth = len(_path(section)) if section else 0
        self._seeds = [key for key in listing.keys if re.search(_SEED, key.lower()) and key not in self._when.values()]
        self._inside = [key for key in inside if key not in self._when.values() and not re.search(_SEED, key.lower())]
        self._tuned = self._inside if section else self._swept()
        if not self._tuned:
            raise refusal(
                "bad-argument", "no setting is left to tune", "name the tuned fields' section with `--section`"
            )

    def winners(self, arch_of: Callable[[list[str]], str]) -> list[Winner]:
        """`arch_of` gives the table's name for a device of these names, which are none for a machine with no GPU."""
        cases: dict[Hashable, tuple[str, dict[str, Any], list[rows.RunRow]]] = {}
        passed_over: Counter[str] = Counter()
        for run in self._runs:
            names, when = self._names_of_device(run), self._case_of(run)
            if reason := self._reason_against(run, names, when):
                passed_over[reason] += 1
            if names is not None and when is not None:
                arch = arch_of(names)
                cases.setdefault((arch, *map(read_value, when.values())), (arch, when, []))[2].append(run)
        self.remarks += [f"passed over {counted(count, 'run')}: {reason}" for reason, count in passed_over.items()]
        if self._seeds:
            self.remarks.append(f"runs that differ only in {listed(self._seeds)} count by their mean")
        self._check_fairness([runs for _, _, runs in cases.values()])
        return [winner for case in cases.values() if (winner := self._winner(*case))]

    def _winner(self, arch: str, when: dict[str, Any], runs: list[rows.RunRow]) -> Winner | None:
        scoring = self._scoring
        if not (scored := [run for run in runs if self._is_scored(run)]):
            case = "".join(f" {name}={rows.shown(value)}" for name, value in when.items())
            self.remarks.append(f"no run has a result for {arch}{case}")
            return None
        best, score = min(self._scores(scored), key=lambda pair: scoring.rank(pair[1]))
        measured = Measurement(scoring.metric, score, scoring.maximize, best.folder)
        computed = templates_of(best.folder)
        params = self._values(best, [key for key in self._tuned if key not in computed])
        if not params:
            raise refusal(
                "bad-argument", f"`{best.folder}` has no value that a table can hold for {listed(self._tuned)}"
            )
        tried = [self._values(run, self._listing.keys) for run in runs if run.status in _ENDED]
        return Winner(arch, when, params, self._values(best, self._inside), tried, measured)

    def _scores(self, runs: list[rows.RunRow]) -> list[tuple[rows.RunRow, float]]:
        """Runs that differ only in their seeds count by their mean, and the first stands for them."""
        if not self._seeds:
            return [(run, self._scoring.score(run.result)) for run in runs]
        by_folder = {run.folder: run for run in runs}
        groups = Grouping(runs, self._listing.keys, dict.fromkeys(self._seeds)).groups
        return [(by_folder[group.folders[0]], group.mean[self._scoring.metric]) for group in groups]

    def _values(self, run: rows.RunRow, keys: list[str]) -> Settings:
        """Without secrets, and without references, which a table would take for text."""
        settings, inside = self._listing.common | run.settings, set(self._inside)
        found = {_path(key)[self._depth :]: settings[key] for key in keys if key in settings and key in inside}
        return {path: value for path, value in found.items() if path[-1] not in TARGET_KEYS and _is_plain(value)}

    def _is_scored(self, run: rows.RunRow) -> bool:
        return run.status == "done" and rows.is_finite(self._scoring.score(run.result))

    def _reason_against(self, run: rows.RunRow, names: list[str] | None, when: dict[str, Any] | None) -> str:
        if run.status != "done":
            return run.status
        if not self._is_scored(run):
            return f"no finite `{self._scoring.metric}`"
        if names is None:
            return "no device is recorded; name it with `--device`"
        return f"no value that a row can select by for {listed(self._when.values(), 'or')}" if when is None else ""

    def _names_of_device(self, run: rows.RunRow) -> list[str] | None:
        """None if the run has not recorded whether it had one."""
        names = recorded_device(run.folder)
        return [self._device] if self._device and not names else names

    def _case_of(self, run: rows.RunRow) -> dict[str, Any] | None:
        settings = self._listing.common | run.settings
        try:
            when = {name: settings[key] for name, key in self._when.items()}
            list(map(read_value, when.values()))
        except (KeyError, ValueError):
            return None
        return when if _is_plain(when) else None

    def _swept(self) -> list[str]:
        """A sweep's axes, and what differs among other launches."""
        axes: set[str] = set()
        for run in self._runs:
            overrides = files.read_record(run.folder).get("overrides")
            axes.update(overrides if isinstance(overrides, dict) else filter(self._is_choice, self._listing.keys))
        starts = tuple(f"{fold(axis.lstrip('+'))}." for axis in axes)
        return [key for key in self._inside if f"{fold(key)}.".startswith(starts)]

    def _is_choice(self, key: str) -> bool:
        return not is_label(key, self._listing.known[key])

    def _check_fairness(self, cases: list[list[rows.RunRow]]) -> None:
        """The runs for one row should differ only in what is tuned."""
        accounted = {*self._tuned, *self._when.values(), *self._seeds, DEVICE}
        others = [key for key in self._listing.keys if key not in accounted and self._is_choice(key)]
        differing: dict[str, None] = {}
        for runs in ([run for run in runs if self._is_scored(run)] for runs in cases):
            computed = templates_of(runs[0].folder) if runs and others else {}
            for key in (key for key in others if key not in computed):
                if len({identity(run.settings.get(key)) for run in runs}) > 1:
                    differing[key] = None
        if differing:
            remedy = f"for a row for each value, add `--when {next(iter(differing))}`"
            self.remarks.append(f"the runs for one row also differ in {listed(differing)}; {remedy}")


def _selectors(words: list[str], known: dict[str, Any]) -> dict[str, str]:
    """Each selector's key. It is named like the key's last part, so that it can be a keyword of `Tuned`."""
    found: dict[str, str] = {}
    for word in words:
        name, _, written = word.rpartition("=")
        keys = keys_within(written, known)
        if len(keys) > 1 or len(_path(keys[0])) > len(_path(written)):
            raise refusal("bad-argument", f"`{written}` is a section", f"name one of its keys: {listed(keys, 'or')}")
        name = name.strip() or _path(keys[0])[-1]
        if found.setdefault(name, keys[0]) != keys[0] or name in ("fallback", "names"):
            remedy = f"give it a name of its own, as in `--when NAME={written}`"
            raise refusal("bad-argument", f"the selector for `{written}` cannot be named `{name}`", remedy)
    return found


def _section_keys(section: str, known: dict[str, Any]) -> list[str]:
    keys = [key for key in keys_within(section, known) if len(_path(key)) > len(_path(section))]
    if not keys:
        raise refusal("bad-argument", f"`{section}` is no section", "leave `--section` out to tune what was swept")
    return keys


def _path(key: str) -> KeyPath:
    return split_key(key) or (key,)


def _is_plain(value: Any) -> bool:
    parts = contents(value)
    is_hidden = any(is_mark(part) or (isinstance(part, str) and (MASK in part or "${" in part)) for part in parts)
    return not is_hidden and not any(isinstance(part, Tagged) for part in parts)
