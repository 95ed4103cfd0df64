"""What decoding gives: the values, and how those with `${...}` were worked out."""

from typing import Any, NamedTuple

from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import Span
from setpoint.engine.merged import Merged
from setpoint.formats.nodes import KeyPath, ScalarNode, is_within
from setpoint.schema.shapes import FAILED


class Computation:
    """One computed value: how it was written, what went into it, and what came out."""

    def __init__(self, node: ScalarNode, path: KeyPath, report: Report) -> None:
        self.node = node
        self.path = path
        self.value: Any = FAILED
        self.inputs: list[KeyPath] = []
        self.report = report  # its own, because a trial may be the first to ask for the value
        self.height = 1  # of the longest chain of computed values that ends in this one
        self.is_word = False  # the text of a variable, to be read as if it stood on the command line
        self.uses_run_folder = False
        self.is_open = False  # it depends on what only the program can tell

    @property
    def template(self) -> str:
        return self.node.text


class Computations(dict[KeyPath, Computation]):
    def sources_of(self, path: KeyPath) -> set[KeyPath]:
        """The computed values at a key or below it, and all that went into them, at any remove."""
        found: set[KeyPath] = set()
        wanted = {path}
        while wanted:
            new = {at for at in self.keys() - found if is_within(at, wanted)}
            found |= new
            wanted = {used for at in new for used in self[at].inputs}
        return found

    def computed_from(self, paths: set[KeyPath]) -> dict[KeyPath, str]:
        """Each value that these went into, at any remove, with the template that gives it."""
        found: dict[KeyPath, str] = {}
        while paths:
            around = {path[:end] for path in paths for end in range(len(path))}
            new = {
                path: work.template
                for path, work in self.items()
                if path not in found and any(used in around or is_within(used, paths) for used in work.inputs)
            }
            found |= new
            paths = set(new)
        return found

    def with_run_folder(self) -> set[KeyPath]:
        """The values that the run's folder went into."""
        direct = {path for path, work in self.items() if work.uses_run_folder}
        return direct | self.computed_from(direct).keys()


class Decoded(NamedTuple):
    """Nothing changes one.

    Attributes:
        merged: With the findings and the notes of decoding too.
        draft: The values, before any class of the program's saw them. None if the load ended early.
        is_raw: Computed values and targets are as they were written.
        open_values: The places of the values that were left as written, for the program to fill.
    """

    merged: Merged
    draft: Any
    is_raw: bool = False
    computations: Computations = Computations()
    open_values: frozenset[Span] = frozenset()
