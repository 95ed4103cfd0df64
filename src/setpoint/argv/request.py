"""What one load is asked for, and the overrides that variables add to it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import ENVIRONMENT, Source, Span
from setpoint.formats.edits import SET, Edit
from setpoint.formats.nodes import WORD, KeyPath, Node, ScalarNode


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
        self.own_layers = tuple(self.layers)  # those that the program names itself, at every launch
        self.edits = list(edits)
        self.findings = list(findings)
        self.defaults = list(defaults)
        self.help: str | None = None  # the topic, or "" for all of the help
        self.print_config = False
        self.explain: list[str] = []
        self.dialect_flags: dict[str, str] = {}  # those that only the dialect understands, with their values
        self.places: dict[str, Span] = {}  # where a script names a layer, or has one of `dialect_flags`
        self.masked_values: list[Node] = []  # values that may be another key's secret, so no report shows them
        self.typed_words: list[tuple[KeyPath, str]] = []  # all that a program's own parser has read, by their keys
        self.is_launch = False  # the program will run with this config, and no sweep started it
        self.resume: str | None = None  # the folder that `--resume-run` names
        self.run_folder: str | None = None  # and `--run-folder`
        self.saved: Node | None = None  # that run's config, once it is read
        self.saved_words: list[str] = []  # the words that its attempts were launched with
        self.saved_presets: list[str] = []  # given again, these only fill what that config has left out

    @property
    def all_layers(self) -> list[str | Node]:
        return self.layers if self.saved is None else [self.saved, *self.layers]

    def was_saved_with(self, layer: str) -> bool:
        """Whether the resumed run had this file too."""
        return layer in self.own_layers or any(layer in (word, word.partition("=")[2]) for word in self.saved_words)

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
        both.own_layers = self.own_layers + other.own_layers
        both.saved, both.saved_words, both.saved_presets = self.saved, self.saved_words, self.saved_presets
        both.dialect_flags = self.dialect_flags | other.dialect_flags
        both.masked_values = self.masked_values + other.masked_values
        both.typed_words = self.typed_words + other.typed_words
        both.places = self.places | other.places
        return both


def variable(environment: Mapping[str, str], name: str) -> ScalarNode | None:
    if name not in environment:
        return None
    return ScalarNode(environment[name], WORD, Source(f"env {name}", ENVIRONMENT))


def prefixed_edits(environment: Mapping[str, str], prefix: str, claimed: Collection[str]) -> list[Edit]:
    """With `TRAIN_`, `TRAIN_OPTIMIZER__LR` sets `optimizer.lr`. `claimed` variables belong to `Env` markers."""
    prefix = prefix.removesuffix("_") + "_"
    edits = []
    for name in sorted(environment):
        if not name.startswith(prefix) or name == prefix or name in claimed:
            continue
        value = variable(environment, name)
        if value is not None:
            path = tuple(name.removeprefix(prefix).lower().split("__"))
            edits.append(Edit(SET, path, value, value))
    return sorted(edits, key=lambda edit: len(edit.path))  # a whole section first, then its fields
