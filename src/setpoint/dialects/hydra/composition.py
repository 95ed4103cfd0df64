"""Expands defaults lists into layers, in the order in which they merge."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from setpoint.diagnostics.hints import closest, listed, suggest
from setpoint.diagnostics.limits import MAX_CHAIN, PastLimit
from setpoint.diagnostics.spans import Span
from setpoint.dialects.hydra.defaults_list import Choice, DefaultsEntry, choice_of, is_in_file, parse_entry
from setpoint.dialects.hydra.grammar import Override, as_choice
from setpoint.dialects.hydra.location import search_folders
from setpoint.dialects.hydra.release import follows_1_4
from setpoint.dialects.hydra.repository import Document, Repository
from setpoint.dialects.hydra.store import LOGGING_GROUPS, OWN, UNREAD
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import QUOTED, MappingNode, Node, ScalarNode, SequenceNode
from setpoint.schema.shapes import FAILED

_GROUP = r"\$\{\s*+([^{}\s:]*+)\s*+\}"


class _Postponed(Node):
    """Keeps the place of an entry with an interpolation, which Hydra 1.4 expands once all the others are known.

    `picks` and `open_files` are those of that place.
    """

    def __init__(self, entry: DefaultsEntry, picks: dict[str, tuple[Choice, Span]], open_files: list[str]) -> None:
        super().__init__(*entry.at.position)
        self.entry, self.picks, self.open_files = entry, dict(picks), list(open_files)


class Composition:
    """Lists are walked from their end, so that a later `override` is known before its group is met."""

    def __init__(self, repository: Repository, edits: list[Edit], evaluate: Callable[[ScalarNode], Any]) -> None:
        self.repository = repository
        self._evaluate = evaluate
        self.report = repository.report
        self.edits = [edit for edit in edits if not isinstance(edit, Override) or edit.key == "hydra.searchpath"]
        self.chosen: dict[str, Choice] = {}  # by each group's key
        self.groups_at: dict[str, DefaultsEntry] = {}  # by the package that each one's option went to
        self.folders: set[str] = set()  # the groups that entries name
        self.typed: dict[Node, tuple[str, Any]] = {}  # the layers from the ConfigStore: a package and an object each
        self.has_classes = False  # some layer has a stored class as its form
        self._has_unread = False  # some stored config is known only by name
        self.choosing: list[Override] = []
        self._given = edits
        self._picks: dict[str, tuple[Choice, Span]] = {}
        self._removals: dict[str, tuple[Choice, Span]] = {}
        self._additions: list[Override] = []
        self._optional_overrides: list[Span] = []
        self._used: set[str] = set()
        self._open: list[str] = []
        self._leaves: set[str] = set()

    def sort_edits(self) -> None:
        """Leave in `edits` those that set values. The others choose options."""
        self.edits = []
        for edit in self._given:
            self._sort(edit)

    def _sort(self, edit: Edit) -> None:
        if not isinstance(edit, Override):
            if (choice_flag := as_choice(edit)) is None or not self.repository.is_group(choice_flag.key):
                self.edits.append(edit)
                return
            edit = choice_flag
        key = edit.name
        is_group = self.repository.is_group(edit.key) or edit.key.startswith("hydra/")
        choice = choice_of(edit.value) if edit.value else None
        names_config = is_group or edit.package is not None or "/" in edit.key or self._removes_file(edit)
        if isinstance(edit.value, MappingNode) or not names_config:
            self.edits.append(edit)
            return
        self.choosing.append(edit)
        if self._removes_file(edit):
            self._removals[key] = (None, edit.at)
        elif not is_group:
            hint = suggest(edit.key, self.repository.subgroups(""), "groups")
            self.report.skip("unknown-group", f"there is no group `{edit.key}`", edit.at, hint)
        elif choice is False or edit.prefix == "++":
            remedy = f"write `{key}=OPTION` to change it, or `+{key}=OPTION` to add it"
            self.report.skip("bad-argument", f"`{edit.key}` is a group", edit.at, remedy)
        elif edit.prefix == "+":
            self._additions.append(edit)
        else:
            (self._removals if edit.prefix else self._picks)[key] = (choice, edit.at)

    def _removes_file(self, edit: Override) -> bool:
        """From Hydra 1.4 on, `~db/base` removes an entry that is a path."""
        is_plain_removal = edit.prefix == "~" and edit.value is None and edit.package is None
        return is_plain_removal and self.repository.find(edit.key) is not None and follows_1_4()

    def layers(self, name: str, at: Span, *, with_logging: bool = False) -> list[Node]:
        """`name` is the root config's path within the tree, or "" if there is none."""
        root = DefaultsEntry.of_path(name, None, at, None)
        path = self.repository.find(name) if name else None
        document = self.repository.read(path, at, "") if path else Document(MappingNode({}, {}, at.source), None)
        if document is None:
            return []
        self._extend_search_path(document)  # first, since a group may be only there
        self.sort_edits()
        self.folders.add(root.folder)
        layers = self._with_postponed(self._expand_document(root, path or "", document, deferred=False))
        for group in LOGGING_GROUPS if with_logging else ():
            choice = self._picks.get(group, ("", at))[0]
            if isinstance(choice, str) and group not in self._used and not self.repository.find(f"{group}/{choice}"):
                self._picks[group] = ("default", Span(OWN))
        top = DefaultsEntry.of_path("", None, at, None)  # the root may have a package, but `hydra` is not in it
        for key, (choice, picked_at) in list(self._picks.items()):
            if key.startswith("hydra/") and key not in self._used:  # Hydra's own groups, or a plug-in's
                entry = DefaultsEntry("/" + key.partition("@")[0], choice, None, picked_at, top)
                entry.optional = True
                layers = self._with_postponed(self._expand_choices(entry, deferred=False)) + layers
        if self._has_unread:  # they may have defaults lists of their own
            return layers
        for requests, verb in ((self._picks, "override"), (self._removals, "remove")):
            for key, (choice, where) in requests.items():
                if verb + key not in self._used and not key.startswith("hydra/") and not self.report.incomplete:
                    self._unmatched(key, choice, verb, where)
        return layers

    def _with_postponed(self, layers: list[Node]) -> list[Node]:
        """One entry may need a group that the file of another one chooses."""
        while waiting := [layer for layer in layers if isinstance(layer, _Postponed)]:
            first = next((each for each in waiting if _unknown_group(each.entry, self.chosen) is None), waiting[0])
            picks, self._picks, self._open = self._picks, first.picks, first.open_files
            entry, index = self._substituted(first.entry, self.chosen), layers.index(first)
            layers[index : index + 1] = self._expand(entry, deferred=True) if entry else []
            self._picks, self._open = picks, []
        return layers

    def _unmatched(self, key: str, choice: Choice, verb: str, at: Span) -> None:
        twins = [known for known in self.chosen if known.partition("@")[0] == key.partition("@")[0] and known != key]
        near = twins or list(filter(None, [closest(key, self.chosen.keys() - {key}, 0.8)]))
        adding = "drop `override` to add it" if is_in_file(at) else f"to add it, write `+{key}={choice}`"
        remedy = f"did you mean {listed(near, 'or')}?" if near else adding if verb == "override" else None
        subject = f"{key}={choice}" if verb == "remove" and choice else key
        self.report.error("unknown-group", f"the defaults list has no `{subject}` to {verb}", at, remedy)

    def _expand_choices(self, entry: DefaultsEntry, *, deferred: bool) -> list[Node]:
        if not isinstance(entry.choice, list):
            return self._expand(entry, deferred=deferred)
        layers: list[Node] = []
        for option in reversed(entry.choice):
            if self._is_removed(entry.key, option):
                continue
            item = DefaultsEntry.of_path(f"{entry.group}/{option}", entry.package, entry.at, entry.parent)
            item.optional, item.picked_at = entry.optional, entry.picked_at
            layers = self._expand(item, deferred=deferred) + layers
        return layers

    def _expand(self, entry: DefaultsEntry, *, deferred: bool) -> list[Node]:
        self.folders.add(entry.folder)
        if entry.is_group and not self._admit(entry):
            return []
        if not entry.is_group and entry.name in self._removals and follows_1_4() and self._is_removed(entry.name, None):
            return []
        path = self.repository.find(entry.name)
        if path is None:
            if not entry.optional and not entry.folder.startswith("hydra/"):
                from setpoint.dialects.hydra.missing_options import report_missing

                by_optional_override = any(at is entry.picked_at for at in self._optional_overrides)
                report_missing(entry, self.repository, by_optional_override=by_optional_override)
            return []
        if path in self._open:
            notes = [" -> ".join([*self._open[self._open.index(path) :], path])]
            self.report.skip("cycle", "these files include each other", entry.at, "remove one of the entries", notes)
            return []
        if len(self._open) > MAX_CHAIN:
            raise PastLimit(f"the defaults lists nest deeper than the limit of {MAX_CHAIN} levels", entry.at)
        document = self.repository.read(path, entry.picked_at, entry.via())
        return self._expand_document(entry, path, document, deferred=deferred) if document else []

    def _expand_document(self, entry: DefaultsEntry, path: str, document: Document, *, deferred: bool) -> list[Node]:
        entry.header = document.package
        if entry.is_group:
            self.groups_at[entry.final_package()] = entry
        document.schema = self.repository.schema_of(entry.name, path)
        self._open.append(path)
        layers = self._expand_list(entry, document, deferred=deferred)
        self._open.pop()
        return layers

    def _is_removed(self, key: str, option: Choice) -> bool:
        if is_removed := key in self._removals and self._removals[key][0] in (None, option):
            self._used.add("remove" + key)
        return is_removed

    def _admit(self, entry: DefaultsEntry) -> bool:
        """Note a group's option, and say whether there is a file to read."""
        key = entry.key
        if self._is_removed(key, entry.choice):
            return False
        if self.chosen.setdefault(key, entry.choice) != entry.choice:
            message = f"`{key}` is chosen twice, as `{entry.choice}` and as `{self.chosen[key]}`"
            self.report.error(
                "bad-defaults", message, entry.at, f"make the later one `override {key}: {self.chosen[key]}`"
            )
            return False
        if entry.choice == "???":
            remedy = f"pass `{key}=OPTION`; the options are {listed(self.repository.options(entry.folder))}"
            self.report.skip("missing-value", f"the group `{key}` needs an option", entry.picked_at, remedy)
        return entry.choice not in (None, "???")

    def _expand_list(self, owner: DefaultsEntry, document: Document, *, deferred: bool) -> list[Node]:
        entries = [entry for node in document.defaults if (entry := parse_entry(node, owner, self.report))]
        selves = [entry for entry in entries if entry.is_self]
        if len(selves) > 1:
            self.report.error("bad-defaults", "`_self_` is in this list twice", selves[1].at, "remove one")
        if owner.is_group and not entries:
            if (key := owner.key) in self._leaves:
                self.report.error("bad-defaults", f"`{key}` is in the defaults list twice", owner.at, "remove one")
            self._leaves.add(key)
        entries = self._with_valid_overrides(entries, deferred=deferred)
        if any(entry.overrides for entry in entries) and not follows_1_4():
            for entry in entries:  # the first of a list wins, and also over what the command line adds
                if entry.overrides:
                    self._note_override(entry)
        entries += [] if selves else [DefaultsEntry.of_path("_self_", None, owner.at, owner)]
        if owner.parent is None:
            entries += [_added(edit, owner) for edit in self._additions]
        parts: list[list[Node]] = [[] for _ in entries]
        waiting = []
        for index, entry in reversed(list(enumerate(entries))):
            if entry.overrides:
                self._note_override(entry)
                continue
            if entry.is_group and (key := entry.key) in self._picks:
                self._check_that_flag_wins(entry)
                entry.choice, entry.picked_at = self._picks[key]
                self._used |= {key, "override" + key}
            if entry.is_self:
                parts[index] = [layer for own in (document.schema, document) if own for layer in self._own(own, owner)]
            elif "${" not in f"{entry.group}{entry.choice}":
                parts[index] = self._expand_choices(entry, deferred=deferred)
            elif follows_1_4():
                parts[index] = [_Postponed(entry, self._picks, self._open)]
            else:
                waiting.append((index, entry))
        known = dict(self.chosen)
        for index, entry in waiting:
            if substituted := self._substituted(entry, known):
                parts[index] = self._expand(substituted, deferred=True)
        return [layer for part in parts for layer in part]

    def _check_that_flag_wins(self, entry: DefaultsEntry) -> None:
        """Hydra 1.3 lets a file's `override` win over an option that the command line adds."""
        choice, at = self._picks[entry.key]
        if is_in_file(at) and not is_in_file(entry.at) and choice != entry.choice:
            message = f"this `override` would replace `+{entry.key}={entry.choice}` with `{choice}`"
            self.report.error("bad-defaults", message, at, f"to keep yours, also pass `{entry.key}={entry.choice}`")

    def _note_override(self, entry: DefaultsEntry) -> None:
        self._picks.setdefault(entry.key, (entry.choice, entry.at))
        if entry.optional:
            self._optional_overrides.append(entry.at)

    def _with_valid_overrides(self, entries: list[DefaultsEntry], *, deferred: bool) -> list[DefaultsEntry]:
        for entry, after in zip(entries, [*entries[1:], None], strict=False):
            if not entry.overrides:
                continue
            if after and not after.overrides and not after.is_self and not after.folder.startswith("hydra/"):
                remedy = "move the overrides to the end of the list"
                self.report.error("bad-defaults", "an `override` stands before other entries", entry.at, remedy)
            if deferred:
                message = "a file that an interpolation picks cannot override a group"
                self.report.error(
                    "bad-defaults", message, entry.at, "move the override to a file that is picked by name"
                )
        return [entry for entry in entries if not (deferred and entry.overrides)]

    def _substituted(self, entry: DefaultsEntry, known: dict[str, Choice]) -> DefaultsEntry | None:
        """In a defaults list, `${db}` is the option that the group `db` has. Resolvers work as anywhere."""
        text, unknown = entry.written, _unknown_group(entry, known)
        if unknown is not None or isinstance(entry.choice, list):
            if not self.report.incomplete:
                message = f"`{text}` in a defaults list can name only the groups of other entries"
                self.report.skip("bad-reference", message, entry.picked_at, suggest(unknown or "", known, "groups"))
            return None
        text = re.sub(_GROUP, lambda match: str(known[match[1]]), text)
        if "${" in text:
            at = entry.picked_at
            if (value := self._evaluate(ScalarNode(text, QUOTED, *at.position))) is FAILED:
                return None
            text = str(value)
        if not entry.is_group:
            return DefaultsEntry.of_path(text, entry.package, entry.at, entry.parent)
        entry.choice = text
        entry.move_slashes_to_group()
        return entry

    def _own(self, document: Document, owner: DefaultsEntry) -> list[Node]:
        layers = self._placed(document.body, owner)
        form = document.body.form if isinstance(document.body, MappingNode) else None
        self.has_classes |= form is not None
        self._has_unread |= form is UNREAD
        if document.typed is not None and (package := owner.final_package()).partition(".")[0] != "hydra":
            self.typed |= dict.fromkeys(layers, (package, document.typed))
        return layers

    def _placed(self, body: Node, owner: DefaultsEntry) -> list[Node]:
        package = owner.final_package()
        if not package and not isinstance(body, MappingNode):
            self.report.skip("syntax", "a file that is a list needs a package to go under", body)
            return []
        if not package:
            return [body]
        for key in reversed(package.split(".")):
            name = ScalarNode(key, QUOTED, *owner.at.position)
            body = MappingNode({key: body}, {key: name}, *body.position)
        return [body]

    def _extend_search_path(self, document: Document) -> None:
        node: Node | None = document.body
        for key in ("hydra", "searchpath"):
            node = node.entries.get(key) if isinstance(node, MappingNode) else None
        node = next((edit.value for edit in reversed(self.edits) if edit.path == ("hydra", "searchpath")), node)
        for item in node.items if isinstance(node, SequenceNode) else ():
            if isinstance(item, ScalarNode) and (text := self._evaluate(item) if "${" in item.text else item.text):
                self.repository.folders += search_folders(text) if isinstance(text, str) else []


def _added(edit: Override, root: DefaultsEntry) -> DefaultsEntry:
    """Up to Hydra 1.3, `+db=mysql` starts at the root's own folder and package."""
    if (root.folder or root.header) and follows_1_4():
        root = DefaultsEntry.of_path("", None, root.at, None)
    choice = choice_of(edit.value)
    return DefaultsEntry(edit.key, None if choice is False else choice, edit.package, edit.at, root)


def _unknown_group(entry: DefaultsEntry, known: dict[str, Choice]) -> str | None:
    return next((name for name in re.findall(_GROUP, entry.written) if name not in known), None)
