"""What the merge gives: one tree of nodes, and what was learnt on the way to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from setpoint.argv.request import Request
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import DEFAULT, Span
from setpoint.engine.options import Frozen, LoadOptions
from setpoint.formats.files import Files
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.schema.sections import Section
from setpoint.secrets.redactor import Redactor, listed_public

if TYPE_CHECKING:
    from setpoint.engine.targets.allow_list import AllowList
    from setpoint.schema.renames import Rule

T = TypeVar("T")


class Move:
    """One use of a rule for an old key: the key that was found, as it stands in its source.

    The rule's keys start from the section at `path`.
    """

    def __init__(self, rule: Rule, key: Node, path: KeyPath = ()) -> None:
        self.rule = rule
        self.key = key
        self.path = path


class Rebuilt:
    """An instance whose fields became a section's values, although its class may have changed them.

    Attributes:
        changed: The fields that do not hold their arguments. None if its arguments are not known.
        arguments: For those, what to pass unless the config changes the field. None stands for the default.
    """

    def __init__(self, instance: object, section: Section, at: Node) -> None:
        self.instance = instance
        self.section = section
        self.at = at
        self.changed: set[str] | None = None
        self.arguments: dict[str, Node | None] = {}


class Deferred:
    """Something that a layer does to the inside of a reference. It waits until the reference's target is final.

    Args:
        apply: Takes the merger, a copy of that target and the reference's key. Gives the result, or None if it refuses.
        path: With `value`, what the history shows if the reference is overridden before that.
        takes_any: It can also do with the reference itself.
    """

    def __init__(
        self,
        apply: Callable[[Any, Node, KeyPath], Node | None],
        at: Span,
        path: KeyPath,
        value: Node | None,
        *,
        takes_any: bool = False,
    ) -> None:
        self.apply = apply
        self.at = at
        self.path = path
        self.value = value
        self.takes_any = takes_any


class Notes:
    """What any walk through the tree may learn. Only one stage writes to these; the next goes on in a fork.

    Attributes:
        traits: Those of the schema, and of the callables and subclasses that this config uses.
        may_hide_classes: A section's class may differ from what its keys alone would give.
        rebuilt: By their keys. One with an inline field may have two.
        uncacheable: Counts the values that depend on more than their nodes, such as those of references.
        section_files: The content of each file that stood for a value, with that value's key.
        files: With `factory_results`, the answers of the outside world. All stages get the same.
    """

    def __init__(self, options: LoadOptions) -> None:
        catalog = self._catalog = options.catalog
        self._further_sections: frozenset[Section] = frozenset()
        self.traits = catalog.traits
        self.redactor = Redactor(strict=options.has_secrets, public=catalog.spelt(listed_public(options.secrets)))
        self.may_hide_classes = False
        self.rebuilt: dict[KeyPath, dict[Section, Rebuilt]] = {}
        self.uncacheable = 0
        self.section_files: tuple[tuple[KeyPath, Node], ...] = ()
        self.files = options.files or Files()
        self.factory_results = {} if options.factory_results is None else options.factory_results
        self._allowed = options.allow_targets

    @cached_property
    def allow_list(self) -> AllowList:
        from setpoint.engine.targets.allow_list import AllowList

        return AllowList(self._allowed, self._catalog.module)

    def fork(self, redactor: Redactor | None = None) -> Self:
        other = shallow_copy(self)
        other.redactor = redactor or self.redactor.fork()
        return other

    def include(self, section: Section) -> None:
        """Take in a callable or a subclass. It may have markers that the schema lacks."""
        if section in self._catalog.traits.sections:
            return
        self.uncacheable += 1
        if section not in self.traits.sections:
            self._further_sections |= {section}
            self.traits = self._catalog.traits_with(self._further_sections)
            self.redactor.strict |= self.traits.has_secret

    def note_rebuilt(self, path: KeyPath, start: Rebuilt) -> None:
        self.rebuilt = self.rebuilt | {path: self.rebuilt.get(path, {}) | {start.section: start}}

    def note_copy(self, original: KeyPath, copy: KeyPath) -> None:
        within = {path: starts for path, starts in self.rebuilt.items() if path[: len(original)] == original}
        self.rebuilt = self.rebuilt | {copy + path[len(original) :]: starts for path, starts in within.items()}

    def note_chosen_class(self) -> None:
        self.may_hide_classes = True
        self.uncacheable += 1


class Selection:
    """How a dialect chose the layers. One that has groups of options gives a subclass.

    Attributes:
        options: The option of each group.
        unread: The sections that the program's own code adds settings to.
        sections: Those that were held to a class which the program stores, each with that class.
    """

    options: Mapping[str, object] = {}
    unread: Collection[KeyPath] = ()
    sections: Mapping[KeyPath, Section] = {}

    def header(self, redactor: Redactor) -> str:
        """Comment lines with which a saved config of these layers starts."""
        return ""


class Merged(Frozen):
    """Nothing changes one. A further step of the merge takes it, and returns another.

    Attributes:
        root: The tree, with the dialect's hidden keys.
        defaults: The tree without files, variables and flags.
        report: The findings so far. Once it is `aborted`, the remaining steps and stages do nothing.
        overridden: The nodes that others have taken the place of, oldest first.
        outdated: The arguments that were set for a target which has since been replaced.
        moves: The old keys that were given their new names.
        deferred: The changes that wait at each reference. Only the step that merges the files leaves any.
    """

    options: LoadOptions
    request: Request
    root: Node
    defaults: Node
    report: Report
    notes: Notes
    overridden: tuple[tuple[KeyPath, Node], ...] = ()
    outdated: frozenset[tuple[KeyPath, Node]] = frozenset()
    moves: tuple[Move, ...] = ()
    selection: Selection = Selection()
    deferred: Mapping[Node, tuple[Deferred, ...]] = {}

    @classmethod
    def start(cls, options: LoadOptions, request: Request | None = None, defaults: Node | None = None) -> Self:
        """Before the first layer. `defaults` is a merged tree that lies below everything else."""
        request = request or Request()
        report = Report(options.tolerate)
        report.extend(request.findings)
        root = defaults or MappingNode({}, {}, DEFAULT)
        notes = Notes(options)
        for value in request.masked_values:
            notes.redactor.spans.add(value)
        return cls(options, request, root, root, report, notes)

    @property
    def hidden(self) -> dict[str, Node]:
        """The top-level entries that are no part of the config."""
        if not isinstance(self.root, MappingNode):
            return {}
        return {key: self.root.entries[key] for key in self.options.rules.hidden_keys if key in self.root.entries}

    @property
    def visible_root(self) -> Node:
        root, hidden = self.root, self.hidden
        if not hidden or not isinstance(root, MappingNode):
            return root
        entries = {key: node for key, node in root.entries.items() if key not in hidden}
        return MappingNode(entries, root.keys, *root.position, form=root.form)


def shallow_copy(original: T) -> T:
    """As `copy.copy`, which takes several times as long. Each reference and each member of a union needs some."""
    other = object.__new__(type(original))
    other.__dict__ = vars(original).copy()
    return other
