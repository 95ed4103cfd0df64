"""A dialect: the rules by which one family of config files is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from setpoint.argv.binder import Binder
from setpoint.formats.directives import NATIVE_DIRECTIVES, Directives

if TYPE_CHECKING:
    from setpoint.argv.request import Request
    from setpoint.engine.loader import Loader
    from setpoint.engine.merge import Merger, Reconcile
    from setpoint.engine.resolvers import Resolver
    from setpoint.engine.result import Result
    from setpoint.formats.edits import Edit
    from setpoint.formats.nodes import KeyPath, Node, ScalarNode


class Stack:
    """What a dialect makes of a request: the layers and the edits to apply, and a step to run after them.

    Attributes:
        unread: The sections that the program's own code adds settings to.
        chosen: The option of each group, where the dialect has groups.
    """

    def __init__(
        self, layers: Iterable[str | Node], edits: Iterable[Edit], finish: Callable[[], None] | None = None
    ) -> None:
        self.layers = list(layers)
        self.edits = list(edits)
        self.finish = finish
        self.unread: set[KeyPath] = set()
        self.chosen: Mapping[str, object] = {}

    def header(self) -> str:
        """Comment lines with which a saved config of these layers starts."""
        return ""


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
    """Each argument that is left out keeps the native rule.

    Args:
        name: What users call it.
        directives: The keys with which a file names its bases, or replaces what they set.
        scalars: Reads a file's unquoted scalar that has no declared type.
        interpolates: Whether `${...}` and `???` in a file are more than text.
        bind: Reads the words of a command line, through the binder that it is given.
        reads_quotes: Whether quotes in the value of an override are syntax, and not part of the text.
        computes_defaults: Whether `${...}` and `???` in the defaults of a schema are more than text.
        compose: Chooses the layers and the edits of a request. It may raise Fatal.
        reconcile: Is asked before one value merges over another.
        resolvers: Functions for `${name:...}`, which add to the standard ones or take their place.
        hidden_keys: Top-level keys that references can see, but that are no part of the config.
        run_folder_key: The key that holds a run's own folder.
        job: Prepares a launch's job, given whether it runs in the folder that its files name. It may raise ConfigError.
        help_topics: Paragraphs for `--help` that do not come from the schema, by their topics.
        variations: Lists of overrides that between them reach everything which a request's files can choose.
    """

    def __init__(
        self,
        name: str,
        *,
        directives: Directives = NATIVE_DIRECTIVES,
        scalars: Callable[[ScalarNode], object] | None = None,
        interpolates: bool = True,
        bind: Callable[[Binder], None] = Binder.bind_all,
        reads_quotes: bool = False,
        computes_defaults: bool = False,
        compose: Callable[[Merger, Request], Stack] = lambda merger, request: Stack(request.all_layers, request.edits),
        reconcile: Reconcile | None = None,
        resolvers: Mapping[str, Resolver] | None = None,
        hidden_keys: tuple[str, ...] = (),
        run_folder_key: KeyPath | None = None,
        job: Callable[[Result, bool], Job] = lambda result, in_own_folder: Job(),
        help_topics: Callable[[Loader, Request], dict[str, str]] = lambda loader, request: {},
        variations: Callable[[Loader, Request], Iterator[list[str]]] = lambda loader, request: iter([[]]),
    ) -> None:
        self.name = name
        self.directives = directives
        self.scalars = scalars
        self.interpolates = interpolates
        self.bind = bind
        self.reads_quotes = reads_quotes
        self.computes_defaults = computes_defaults
        self.job = job
        self.compose = compose
        self.reconcile = reconcile
        self.resolvers = resolvers or {}
        self.hidden_keys = hidden_keys
        self.run_folder_key = run_folder_key
        self.help_topics = help_topics
        self.variations = variations


NATIVE = Dialect("native")
