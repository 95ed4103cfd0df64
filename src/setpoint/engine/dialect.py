"""A dialect: the rules that the stages read, and the hooks that run above them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from setpoint.argv.binder import Binder
from setpoint.argv.request import Request
from setpoint.argv.words import Word
from setpoint.diagnostics.limits import recording
from setpoint.engine.merge.layers import with_edits, with_layers
from setpoint.engine.merged import Merged
from setpoint.engine.options import LoadOptions, Rules
from setpoint.engine.result import Result
from setpoint.engine.run_place import is_swept_config
from setpoint.formats.nodes import KeyPath
from setpoint.formats.run_layout import config_named


class Job:
    """What is set up around the program's own work."""

    def start(self, saved_text: str, mask: Callable[[str], str] = str) -> None:
        """Raises ConfigError.

        Args:
            saved_text: The config as the run's folder has it, if this process wrote that.
            mask: Takes the run's secrets out of a text.
        """

    def begin_work(self, function: Callable[..., object] | None) -> None:
        """The program is about to get its config. `function` is its work, if it is one."""

    def end(self, returned: object, error: BaseException | None) -> None:
        """Undo it, where the program's work is a function that has returned or raised."""


class Dialect:
    """How one family of config files is read. A dialect that needs more than its rules overrides the methods.

    They call the stages, and no stage calls them.

    Attributes:
        reads_quotes: Whether `bind` takes quotes in the value of an override as syntax, and not as part of the text.
    """

    reads_quotes = False

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def bind(self, binder: Binder) -> None:
        """Read the words of a command line into the binder's request."""
        binder.bind_all()

    def merge(self, start: Merged) -> Merged:
        """Merge the layers and the overrides of `start.request`."""
        request = start.request
        return with_edits(with_layers(start, request.all_layers), request.edits)

    def job(self, result: Result, data: Callable[[], Any], *, in_own_folder: bool) -> Job:
        """Prepare a launch's job. It may raise ConfigError.

        Args:
            data: Gives the config as plain data, with its secrets.
            in_own_folder: Whether it runs in the folder that its files name.
        """
        return Job()

    def help_topics(self, options: LoadOptions, request: Request) -> dict[str, str]:
        """Paragraphs for `--help` that do not come from the schema, by their topics."""
        return {}

    def descriptions(self, merged: Merged) -> dict[KeyPath, str]:
        """What the files say about their keys, for `--help`. Secrets are not masked here."""
        return {}

    def variations(self, options: LoadOptions, request: Request) -> Iterator[list[str]]:
        """Lists of overrides that between them reach everything which a request's files can choose."""
        yield []


def parse_words(
    bind: Callable[[Binder], None],
    options: LoadOptions,
    words: Iterable[str | Word],
    files: Iterable[str] = (),
    actions: tuple[str, ...] = (),
) -> Request:
    """A command line that follows these files. Its mistakes are in the request, for the load to report."""
    binder = Binder(
        files,
        words,
        options.catalog,
        options.presets,
        actions=actions,
        strict=options.has_secrets,
        is_reserved=options.is_reserved or is_swept_config,
    )
    bind(binder)
    request = binder.request
    with recording(binder.report):
        for index, layer in enumerate(request.layers):
            if isinstance(layer, str) and layer not in options.presets:
                request.layers[index] = config_named(layer)
    request.findings = binder.report.findings
    return request


NATIVE = Dialect(Rules())
ASSUMED = Dialect(Rules(refuses_others=True))  # the native one, where the program has named none
