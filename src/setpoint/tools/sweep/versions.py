"""The version of a sweep: the code and the files that its runs read, as they were when it began."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from setpoint.api.program import DIALECT_NAMES, dialect_named
from setpoint.diagnostics.report import Fatal
from setpoint.engine.parts import read_only
from setpoint.formats.calls import variables_read
from setpoint.formats.dialect_signs import detected_dialect
from setpoint.formats.edits import has_config_suffix
from setpoint.formats.files import Files
from setpoint.runs import files
from setpoint.runs.inputs import may_be_stored
from setpoint.runs.process_identity import digest
from setpoint.schema.queries import all_fields, markers_of
from setpoint.schema.sections import Section
from setpoint.tools.sweep import digests, sources
from setpoint.tools.sweep.plan import Plan
from setpoint.values.markers import TunedBase

_FOLDER = ".versions"


class Version:
    """`entries` are the files that the function is in, or that the command names.

    Attributes:
        stamps: The files that must stay as they are while runs wait.
        record: What a run notes of its version: a digest of each file, and of each variable as `$NAME`. It leaves out
            what the run's config holds, since a change to that makes another run.
    """

    def __init__(self, plan: Plan, entries: list[str], *, is_command: bool) -> None:
        scripts = [path for path in entries if not has_config_suffix(path)]
        checked = {os.path.relpath(path) for path in plan.files_read}
        configs = _configs(plan, entries, with_trees=is_command)
        texts = [sources.read_text(path) for path in sorted(configs)]
        targets = (name for text in texts for name in re.findall(r"(?:_target_|class_path)\W+([\w.]+)", text))
        code = sources.code_files(scripts, [*plan.names, *targets])
        others = [*configs, *(checked if is_command else _tables(plan))]
        self.stamps = {path: digests.stamp(path) for path in sorted(others)}
        self.stamps |= {path: digests.stamp(path, tree) for path, tree in code.items()}
        # Where the points are checked against a command's files, they have read all that matters of those.
        unchecked = set() if is_command and configs & checked else configs - checked
        self.record = {path: self.stamps[path].of_meaning for path in [*code, *sorted(unchecked)]}
        for path, settings in ({} if is_command else _settings_by_file(plan.sections)).items():
            if tree := code.get(path):
                self.record[path] = digests.without_settings(tree, settings)
        self.record |= {f"${name}": digest(os.environ.get(name))[:12] for name in _variables(texts) if unchecked}

    def differences(self, earlier: object) -> list[str]:
        """From a run's record, among the files that both have. A new import changes the file that it is in."""
        noted = earlier if isinstance(earlier, dict) else {}
        return [name for name in self.record if name in noted and noted[name] not in self._digests(name)]

    def _digests(self, name: str) -> tuple[str, ...]:
        """A stored run may have the digest of a whole module, with its settings."""
        stamp = self.stamps.get(name)
        return (self.record[name], stamp.of_meaning) if stamp else (self.record[name],)

    def write(self, folder: str, unwatched: Collection[str]) -> str:
        """Put the stamps where the runs find them, and return that file. Raises ConfigError."""
        stamps = {name: stamp for name, stamp in self.stamps.items() if name not in unwatched}
        path = os.path.abspath(os.path.join(folder, _FOLDER, f"{digest(stamps)}.json"))
        files.write_json(path, stamps)
        return path


def _configs(plan: Plan, entries: list[str], *, with_trees: bool) -> set[str]:
    """Those that a command or a script names, with their bases."""
    named = [path for path in entries if has_config_suffix(path) or "_base_" in sources.read_text(path)]
    for script in entries:
        tree = None if has_config_suffix(script) else sources.parsed(script)
        named += sources.configs_in(script, tree, with_trees=with_trees) if tree else ()
    own = os.path.join(os.path.abspath(plan.folder), "")
    found = {source for path in named for source in [path, *_bases(plan, path)]}
    return {os.path.relpath(path) for path in found if not (plan.folder and os.path.abspath(path).startswith(own))}


def _bases(plan: Plan, path: str) -> Iterable[str]:
    try:
        name = detected_dialect(path, (), Files())
    except Fatal:
        return ()
    dialect = dialect_named(name if name in DIALECT_NAMES and name != "hydra" else None)
    return read_only(plan.loader.replace(dialect=dialect, files=Files()).options, path).report.sources


def _tables(plan: Plan) -> Iterator[str]:
    """Each run looks up its own tuned values."""
    for _, field in all_fields(plan.loader.catalog.root):
        for marker in markers_of(field.shape, TunedBase):
            if isinstance(marker._table, str | os.PathLike) and os.path.isfile(marker._table):
                yield os.path.relpath(marker._table)


def _settings_by_file(sections: Iterable[Section]) -> dict[str, dict[str, set[str]]]:
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for section in sections:
        for cls in getattr(section.owner, "__mro__", ()):
            if path := getattr(sys.modules.get(cls.__module__), "__file__", None):
                found[os.path.relpath(path)][cls.__name__].update(section.fields)
    return found


def _variables(texts: list[str]) -> list[str]:
    lines = (line for text in texts for line in text.splitlines())
    return sorted(filter(may_be_stored, set(variables_read(lines))))
