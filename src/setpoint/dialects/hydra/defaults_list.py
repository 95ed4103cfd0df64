"""One entry of a defaults list, and where its file and its package are."""

from __future__ import annotations

from typing import Literal

from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Span
from setpoint.dialects.hydra.release import follows_1_4
from setpoint.formats.nodes import MappingNode, Node, ScalarNode, SequenceNode
from setpoint.formats.untyped import read_untyped

Choice = str | list[str] | None


class DefaultsEntry:
    """`group: option`, or a path to a file, for which `is_group` is false. `parent` is the entry whose file has it."""

    __slots__ = (
        "at",
        "choice",
        "group",
        "header",
        "is_group",
        "optional",
        "overrides",
        "package",
        "parent",
        "picked_at",
    )

    def __init__(self, group: str, choice: Choice, package: str | None, at: Span, parent: DefaultsEntry | None) -> None:
        self.group = group  # as written
        self.choice = choice
        self.package = "" if package == "_here_" else package
        self.at = self.picked_at = at
        self.parent = parent
        self.is_group = True
        self.optional = self.overrides = False
        self.header: str | None = None  # its file's `# @package`

    @classmethod
    def of_path(cls, path: str, package: str | None, at: Span, parent: DefaultsEntry | None) -> DefaultsEntry:
        group, slash, name = path.rpartition("/")
        entry = cls(group or slash, name, package, at, parent)
        entry.is_group = False
        return entry

    @property
    def is_self(self) -> bool:
        return not self.is_group and self.choice == "_self_"

    @property
    def folder(self) -> str:
        """The group's path from the top of the tree."""
        above = "" if self.group.startswith("/") or self.parent is None else self.parent.folder
        return "/".join(filter(None, (above, self.group.removeprefix("/"))))

    @property
    def name(self) -> str:
        return f"{self.folder}/{self.choice}".removeprefix("/")

    @property
    def written(self) -> str:
        """The text in which interpolations may stand."""
        return str(self.choice) if self.is_group else self.name

    def move_slashes_to_group(self) -> None:
        """From Hydra 1.4 on, a file's `db: sql/lite` stands for `db/sql: lite`, and so goes under `db.sql`."""
        if not isinstance(self.choice, str) or "/" not in self.choice or "${" in self.choice:
            return
        if ".." not in self.choice.split("/") and follows_1_4():
            folder, _, self.choice = self.choice.rpartition("/")
            self.group = f"{self.group}/{folder}"

    def final_package(self, *, with_header: bool = True) -> str:
        """The dotted key under which the file's settings go."""
        own = self.group.removeprefix("/").replace("/", ".")
        if self.package is not None:
            own = self.package
            own = self._with_keywords(f"_global_.{own}" if "_group_" in own.split(".") else own)
        elif with_header and self.header not in (None, "_group_"):
            own = self._with_keywords(f"_global_.{self.header}")
        whole = ".".join(filter(None, (self.parent.final_package() if self.parent else "", own)))
        # Hydra looks for the word anywhere in the text, so the common `__global__` works too.
        return f".{whole}.".replace(".__global__.", "._global_.").rpartition("._global_.")[2].strip(".")

    def _with_keywords(self, package: str) -> str:
        words = {"_group_": self.folder.replace("/", "."), "_name_": self.choice}
        return ".".join(word if isinstance(word := words.get(part), str) else part for part in package.split("."))

    @property
    def key(self) -> str:
        """What an override calls it: `db`, or `db@backup` where it does not go to its own package."""
        folder, package = self.folder, self.final_package(with_header=False)
        return folder if package == folder.replace("/", ".") else f"{folder}@{package or '_global_'}"

    def via(self) -> str:
        """The defaults entries that brought its file in, the nearest first."""
        if self.parent is None:
            return ""
        steps, entry = [], self
        while entry.parent is not None:
            steps.append(
                _brief(entry.at) + (f" by {_brief(entry.picked_at)}" if entry.picked_at is not entry.at else "")
            )
            entry = entry.parent
        return "via " + ", ".join(steps)


def is_in_file(at: Span) -> bool:
    """A word of a script has a line too."""
    return at.line > 0 and at.source.rank < FLAGS


def _brief(at: Span) -> str:
    return f"{at.source.name}:{at.line}" if at.line else at.source.name


def parse_entry(node: Node, parent: DefaultsEntry, report: Report) -> DefaultsEntry | None:
    if isinstance(node, ScalarNode) and isinstance(read_untyped(node), str):
        path, at, package = node.text.partition("@")
        if not (at and path == "_self_"):
            return DefaultsEntry.of_path(path, package if at else None, node, parent)
    if isinstance(node, MappingNode) and len(node.entries) == 1:
        [(text, value)] = node.entries.items()
        *words, last = text.split() or [""]
        group, at, package = last.partition("@")
        if group and set(words) <= {"optional", "override"} and (choice := choice_of(value)) is not False:
            entry = DefaultsEntry(group, choice, package if at else None, node.keys[text], parent)
            entry.optional, entry.overrides = "optional" in words, "override" in words
            entry.move_slashes_to_group()
            return entry
    remedy = "write `group: option`, `group: [a, b]`, `optional group: option`, `override group: option` or a name"
    report.skip("bad-defaults", "this entry of the defaults list is not understood", node, remedy)
    return None


def choice_of(node: Node | None) -> Choice | Literal[False]:
    """The option or options that a node names, or False if it names none. `resnet: 50` is the file `50.yaml`."""
    if isinstance(node, ScalarNode):
        return None if read_untyped(node) is None else node.text
    if isinstance(node, SequenceNode) and all(isinstance(item, ScalarNode) for item in node.items):
        return [item.text for item in node.items if isinstance(item, ScalarNode)]
    return False
