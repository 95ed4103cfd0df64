"""Finds the slips that no declaration shows: a key or a name that only one config has, beside one that is in use."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from weakref import WeakSet

from setpoint.diagnostics.codes import Code as DiagnosticCode
from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Finding
from setpoint.secrets.credentials import rank_of
from setpoint.tools.project.declared.callees import HEADS
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.known_values import is_set_beside, key_place
from setpoint.tools.project.declared.sightings import GROUPS, NAME, NAME_A_CLASS, Sightings, Use
from setpoint.tools.project.declared.words import has_word, is_slip, nearest, slips_among
from setpoint.tools.project.workspace import Workspace

MAY_USE_A_NAME = tuple(
    f".{suffix}"
    for suffix in "py pyi pyx yaml yml json toml jsonnet gin sh md rst ipynb cc cpp cu h proto jinja".split()  # noqa: SIM905
)
_FEW = 200  # names, each of which can be compared with a key
_MOST_KEYS = 500  # a mapping with more holds data
_FEWEST_SIBLINGS = 2


class Neighbours:
    """It is shown every config, and then says what stands out."""

    def __init__(self, code: Code, workspace: Workspace) -> None:
        self._code, self._workspace = code, workspace
        self.seen = Sightings()
        self._added: WeakSet[Sightings] = WeakSet()

    def add(self, parts: Iterable[Sightings]) -> None:
        for part in parts:
            if part not in self._added:
                self._added.add(part)
                self.seen.add(part)

    def findings(self, secret_keys: Collection[str], file: str | None = None) -> Iterator[Finding]:
        """Those in one file, or in all."""
        seen = self.seen if file is None else self.seen.rare_in(file)
        suspects = [*self._misspelt_keys(seen), *self._misspelt_values(seen, secret_keys)]
        texts = (path for path in self._workspace.files if path.endswith(MAY_USE_A_NAME)) if suspects else ()
        for path in [*(path for path in texts if path not in self._code.texts), *self._outside_files(suspects)]:
            text = self._workspace.text_in_passing(path)
            suspects = [
                (name, finding) for name, finding in suspects if not has_word(text, name) or self._is_in(finding, path)
            ]
        return (finding for _, finding in suspects)

    def _outside_files(self, suspects: list[tuple[str, Finding]]) -> list[str]:
        """Those of installed packages that a declaration has led to."""
        return self._code.index.files_read if suspects else []

    def _is_in(self, finding: Finding, path: str) -> bool:
        spelt = self._workspace.spelt
        return finding.at is not None and spelt(finding.at.source.name) == spelt(path)

    def _misspelt_keys(self, seen: Sightings) -> Iterator[tuple[str, Finding]]:
        for key, use in seen.uses.items():
            if use is None or len(use.beside) > _MOST_KEYS or not NAME.fullmatch(key):
                continue
            if use.at.source.name.endswith(".py") and re.search(rf"(?<![\w'\"]){key}\b(?! *=)", use.at.source.text):
                continue  # a variable that the file itself uses
            meant = self._of_neighbours(key, use) or self._of_source(key, use)
            if meant and not self._code.mentions(key):
                message = f"no source and no other config has the key `{shortened(key)}`"
                yield (
                    key,
                    Finding("unknown-key", "warning", message, key_place(use.at, meant), f"did you mean `{meant}`?"),
                )

    def _of_neighbours(self, key: str, use: Use) -> str | None:
        """A key that mappings of the same kind have, in several files or with source that reads it."""
        keys = self.seen.keys.get(use.kind, {})
        near = (name for name in keys if is_slip(key, name)) if len(keys) < _FEW else slips_among(key, keys)
        for name in (*near, *(group for group in GROUPS if is_slip(key, group))):
            is_in_use = name in GROUPS or keys[name] is None or name in self._code.words
            if is_in_use and not is_set_beside(use.at, name, use.beside):
                return name
        return None

    def _of_source(self, key: str, use: Use) -> str | None:
        """A name in a file of source that also has most of the keys beside this one."""
        if use.is_call:  # the project is free to name it
            return None
        others = [name for name in use.beside if name != key and name not in HEADS]
        known = [name for name in others if name in self._code.words]
        needed = max(min(_FEWEST_SIBLINGS, len(others)), len(others) / 2, 1)
        for name in slips_among(key, self._code.words) if len(known) >= needed else ():
            texts = (text for text in self._code.programs.values() if has_word(text, name))
            if not is_set_beside(use.at, name, use.beside) and any(
                sum(has_word(text, each) for each in known) >= needed for text in texts
            ):
                return name
        return None

    def _misspelt_values(self, seen: Sightings, secret_keys: Collection[str]) -> Iterator[tuple[str, Finding]]:
        """Another package may have any name, so even one that is nearly a registered one is only a warning."""
        for key, values in seen.values.items():
            if self.seen.holds_data(key) or rank_of(key) or key in secret_keys:
                continue
            for value, use in values.items():
                meant = self._meant_value(key, value) if use else None
                if use and meant and not self._may_be_used(value, meant):
                    is_class = meant in self._code.registered or meant in self._code.class_files
                    code: DiagnosticCode = "unknown-target" if is_class else "doubtful-value"
                    message = f"no source and no other config has `{shortened(value)}`, the value of `{shortened(key)}`"
                    yield value, Finding(code, "warning", message, use.at, f"did you mean `{meant}`?")

    def _meant_value(self, key: str, value: str) -> str | None:
        """A registered name, or another value of a key whose values source knows, as it does those of a choice."""
        others = self.seen.values[key].keys() - {value}
        names = self._code.class_files if key == "class_path" else self._code.registered
        names_class = key.lower().endswith(NAME_A_CLASS) or not others.isdisjoint(names)
        if names_class and (meant := nearest(value, names)):
            return meant
        meant = next((name for name in sorted(others) if is_slip(value, name) and self._is_choice(name)), None)
        return meant if meant and self._are_known(others) else None

    def _is_choice(self, name: str) -> bool:
        return name in self._code.class_files or self._code.quotes(name)

    def _may_be_used(self, value: str, meant: str) -> bool:
        """Code often lowers a name first, unless it is that of a class."""
        is_lowered = meant not in self._code.class_files and self._code.quotes(value.lower())
        return is_lowered or self._code.mentions(value)

    def _are_known(self, values: set[str]) -> bool:
        return sum(map(self._code.mentions, values)) >= 0.75 * len(values)
