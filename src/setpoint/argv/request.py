"""What one load is asked for."""

from __future__ import annotations

from collections.abc import Iterable

from setpoint.diagnostics.report import Finding, Report
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import Node


class Request:
    """The sources of a config, and what the command line wants printed instead of running.

    Args:
        layers: The names of files and presets, or trees that are already read. Later ones win.
        edits: Overrides, which win over the layers and the environment.
        findings: The mistakes that were found while these were collected.
        defaults: Edits that lie just above the schema's defaults, such as those of an argparse parser.
    """

    def __init__(
        self,
        layers: Iterable[str | Node] = (),
        edits: Iterable[Edit] = (),
        findings: Iterable[Finding] = (),
        defaults: Iterable[Edit] = (),
    ) -> None:
        self.layers = list(layers)
        self.edits = list(edits)
        self.findings = list(findings)
        self.defaults = list(defaults)
        self.help: str | None = None  # the topic, or "" for all of the help
        self.print_config = False
        self.explain: list[str] = []
        self.dialect_flags: dict[str, str] = {}  # those that only the dialect understands, with their values
        self.is_launch = False  # the program will run with this config, and no sweep started it
        self.resume: str | None = None  # the folder that `--resume-run` names
        self.run_folder: str | None = None  # and `--run-folder`
        self.saved: Node | None = None  # that run's config, once it is read
        self.saved_words: list[str] = []  # the words that its attempts were launched with

    @property
    def all_layers(self) -> list[str | Node]:
        return self.layers if self.saved is None else [self.saved, *self.layers]

    def check(self) -> None:
        """Raise ConfigError if the request has mistakes of its own. A load reports them with all the others."""
        report = Report()
        report.extend(self.findings)
        report.check()

    def then(self, other: Request) -> Request:
        """Both sets of sources, with the other's on top."""
        both = Request(
            self.layers + other.layers,
            self.edits + other.edits,
            self.findings + other.findings,
            self.defaults + other.defaults,
        )
        both.saved, both.saved_words = self.saved, self.saved_words
        both.dialect_flags = self.dialect_flags | other.dialect_flags
        return both
