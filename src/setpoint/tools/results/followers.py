"""The settings that only follow the seed, such as a run's name or its output folder. They must not split a group.

A run notes how its computed values were written. Where a script has put the seed into a name, only the text shows it.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from setpoint.output.yaml_text import inline
from setpoint.runs import files
from setpoint.tools.results.rows import RunRow
from setpoint.tools.results.settings import identity

_REFERENCE = r"\$\{\s*\.*([\w.-]+)\s*\}"
_OWNER = "run|exp|experiment|job|wandb|logger|logs?|logging|out|outputs?|save|work|results?|checkpoints?|ckpt"
_NOUN = "name|id|group|label|title|prefix|suffix|path|file"
_LABEL = (
    rf"^(?:{_NOUN})$|(?:^|[._])(?:{_OWNER})(?:[._]?(?:{_NOUN}|root))?$"
    r"|(?:^|[._])(?:tags?|comment|notes?|description)$|(?:dir|directory|folder)$"
)
_MOST_PLACES = 6  # of one seed in one text; each subset of them is tried


def with_noted_templates(runs: list[RunRow], keys: list[str], seeds: Collection[str]) -> list[RunRow]:
    """The runs with its template, such as `run-${seed}`, in the place of each value that is computed from a seed."""
    if all(key in seeds for key in keys):
        return runs
    written = []
    for run in runs:
        following = _following(templates_of(run.folder), seeds)
        written.append(run._replace(settings={key: following.get(key, own) for key, own in run.settings.items()}))
    return written


def with_guessed_templates(runs: list[RunRow], keys: list[str], seeds: Collection[str]) -> list[RunRow]:
    """The same for each name or path that has the run's seed in it."""
    runs = [run._replace(settings=dict(run.settings)) for run in runs]
    for seed in (key for key in keys if key in seeds):
        _replace_in_text(runs, [key for key in keys if key not in seeds], seed)
    return runs


def templates_of(folder: str) -> dict[str, str]:
    """How each computed value was written. The sweeps of earlier releases did not note that."""
    for name in (files.INPUTS, files.STATUS):
        if isinstance(found := files.read_record(folder, name).get("templates"), dict):
            return {key: text for key, text in found.items() if isinstance(text, str)}
    return {}


def is_label(key: str, value: Any) -> bool:
    """Whether a setting seems to name the run or a folder, as `run_name` does and `model_name` does not."""
    return isinstance(value, str | list) and bool(re.search(_LABEL, key.lower()))


def _following(templates: dict[str, str], seeds: Collection[str]) -> dict[str, str]:
    """The time counts as a seed, since it differs from run to run and is no setting."""
    found = {key for key, text in templates.items() if "${now:" in text} | set(seeds)
    while new := {key for key, text in templates.items() if key not in found and _refers_to(text, found)}:
        found |= new
    # A variable's value is a setting that nothing else shows.
    return {key: templates[key] for key in found.difference(seeds) if "env:" not in templates[key]}


def _refers_to(template: str, keys: set[str]) -> bool:
    """A relative reference has only the end of its key, and one to a section only the start."""
    return any(f".{name}." in f".{key}." for name in re.findall(_REFERENCE, template) for key in keys)


def _replace_in_text(runs: list[RunRow], keys: list[str], seed: str) -> None:
    """Changes the runs' settings. A value may hold the seed's digits by chance, so each gets the template that the
    most seeds share: first among the runs whose other settings are equal, then among all.
    """
    runs = [run for run in runs if type(run.settings.get(seed)) in (int, str)]
    options = {key: _options(runs, key, seed) for key in keys}
    plain = [key for key in keys if not any(options[key])]
    peers = [identity([run.settings.get(key) for key in plain]) for run in runs]
    for key in (key for key in keys if key not in plain):
        shared: dict[Hashable, set[Any]] = defaultdict(set)
        for run, group, templates in zip(runs, peers, options[key], strict=True):
            for text in templates:
                shared[text].add(run.settings[seed])
                shared[group, text].add(run.settings[seed])
        for run, group, templates in zip(runs, peers, options[key], strict=True):
            counts = {text: (len(shared[group, text]), len(shared[text])) for text in templates}
            best = max(counts, key=counts.__getitem__, default="")
            if best and len(shared[best]) > 1:
                run.settings[key] = best


def _options(runs: list[RunRow], key: str, seed: str) -> list[list[str]]:
    """For each run, the templates that would give its value. A value that several seeds have is made from none."""
    seeds_with: dict[Hashable, set[Any]] = defaultdict(set)
    for run in runs:
        seeds_with[identity(run.settings.get(key))].add(run.settings[seed])
    options = []
    for run in runs:
        value = run.settings.get(key)
        if isinstance(value, str) and f"${{{seed}}}" in value:  # it is one already
            options.append([value])
        elif len(seeds_with[identity(value)]) == 1:
            options.append(list(_templates(key, value, seed, run.settings[seed])))
        else:
            options.append([])
    return options


def _templates(key: str, value: Any, seed: str, own: int | str) -> Iterator[str]:
    """Those with the fewest references first."""
    reference, name = f"${{{seed}}}", seed.rpartition(".")[2].lower()
    is_named = name in key.lower() or name in str(value).lower()
    if is_named and value == own:
        yield reference
    elif isinstance(value, str | list) and (is_named or is_label(key, value)):
        text = value if isinstance(value, str) else inline(value)
        pattern = rf"(?<!\d)0*{own}(?!\d)" if isinstance(own, int) else rf"(?<![^\W_]){re.escape(own)}(?![^\W_])"
        places = [match.span() for match in re.finditer(pattern, text)][-_MOST_PLACES:]
        for count in range(1, len(places) + 1):
            for chosen in itertools.combinations(places, count):
                edges = [0, *itertools.chain(*chosen), len(text)]
                yield reference.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
