"""Applies a command's overrides to a Hydra tree, and keeps the findings that Hydra itself would stop at."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache

from setpoint.argv.words import Token, Word
from setpoint.diagnostics.report import Finding
from setpoint.dialects.hydra.store import SourceStore
from setpoint.engine.loader import Loader
from setpoint.engine.merged import Merged
from setpoint.formats.nodes import KeyPath, MappingNode, Node, is_within
from setpoint.schema.shapes import Leaf
from setpoint.tools.project.launches.engine_findings import Checked, at_words
from setpoint.tools.project.root_choice import node_at
from setpoint.tools.project.written_keys import WrittenKeys
from setpoint.tools.shell.scripts import LaunchCommand
from setpoint.tools.shell.text import OPEN

_SWEEP = re.compile(r"""[^\[{"'$]*,|\w+\(|.*[\]}"'],[\[{"']""")
_PLAIN_VALUE = r"""(?:[\w./:+?-]++|'[\w./:-]*+'|"[\w./:-]*+")"""
_PLAIN_EDIT = re.compile(rf"\+{{0,2}}\w[\w.]*+=(?:{_PLAIN_VALUE}|\[{_PLAIN_VALUE}(?:, ?{_PLAIN_VALUE})*+\])")
_NOT_COMPOSED = "of a Hydra program whose tree does not compose with what is known"


class ProgramTree:
    """A tree with one root, as one program sees it."""

    def __init__(self, folder: str, root: str, loader: Loader, store: SourceStore, written: WrittenKeys) -> None:
        self.folder, self.root, self.loader, self.store, self.written = folder, root, loader, store, written
        self.has_group, self.plain_root = cache(self._has_group), cache(self._plain_root)

    def file_of(self, name: str, further: Iterable[str] = ()) -> str | None:
        """That of a root or an option, by its path from the top."""
        folders = (self.folder, *further, *self.store.folders)
        return next(filter(os.path.isfile, (os.path.join(each, f"{name}.yaml") for each in folders)), None)

    def _has_group(self, key: str) -> bool:
        name = key.lstrip("+~").partition("@")[0]
        folders = (os.path.join(each, name) for each in (self.folder, *self.store.folders))
        return "@" in key or "/" in key or self.store.is_group(name) or any(map(os.path.isdir, folders))

    def _plain_root(self, choices: tuple[str, ...]) -> Node | None:
        """The config with these options, if it composes and no class has a say in it."""
        merged = self.loader.merge(self.loader.parse(choices))
        return None if merged.report.errors or merged.selection.sections else merged.root


class OverrideCheck:
    """For one command. `flags` go to the dialect as they are."""

    def __init__(self, launch: LaunchCommand, tree: ProgramTree, overrides: list[Word], flags: list[Word]) -> None:
        self._launch, self._tree = launch, tree
        self._words = list(flags)
        self._open_values = [word for word in flags if OPEN in word.text]
        self._is_whole = True  # no open word may pick an option or add a key
        for word in overrides:
            self._add(Token(word))

    def _add(self, token: Token) -> None:
        value = token.value.text if token.value else ""
        is_open = bool(_SWEEP.match(value)) or self._launch.script.leaves_open(value, has_lists=True)
        if OPEN in token.name or (is_open and self._tree.has_group(token.name)):
            self._is_whole &= self._launch.is_passed_on(token.word)
        elif is_open:
            self._words.append(Word(f"{token.name}=???", token.word.span))
            self._open_values.append(token.word)
        elif token.value or token.text.startswith("~"):
            self._words.append(token.word)

    def checked(self) -> Checked:
        if self._is_plainly_right():
            return Checked([])
        request = self._tree.loader.parse(self._words)
        request.layers.clear()
        merged = self._tree.loader.merge(request)
        malformed = {each.at for each in request.findings}
        found = at_words(merged.report.findings, self._words, self._open_values)
        found = [each for each in found if self._counts(each, merged, is_malformed=each.at in malformed)]
        is_composed = bool(found) or not (merged.report.incomplete or merged.report.aborted)
        return Checked(found, redactor=merged.notes.redactor, unchecked=None if is_composed else _NOT_COMPOSED)

    def _is_plainly_right(self) -> bool:
        """Most commands only change values that are there, and add keys that are not. They can share one merge."""
        tokens = list(map(Token, self._words))
        choices = [token for token in tokens if token.is_flag or self._tree.has_group(token.name)]
        edits = [token for token in tokens if token not in choices]
        keys = [token.name.lstrip("+") for token in edits if token.name.startswith("+")]
        if len(set(keys)) < len(keys) or not all(_PLAIN_EDIT.fullmatch(token.text) for token in edits):
            return False
        root = self._tree.plain_root(tuple(token.text for token in choices))
        return root is not None and all(_suits(token.name, root) for token in edits)

    def _counts(self, finding: Finding, merged: Merged, *, is_malformed: bool) -> bool:
        """setpoint refuses some slips that Hydra takes, such as a word in the place of a bool or a section."""
        script, key = self._launch.script, self._key_at(finding)
        if is_malformed:
            return not script.is_page
        if is_within(key, merged.selection.unread):  # what the program stores there may have any key
            return False
        match finding.code:
            case "unknown-key":  # after an open option, only if no file of the tree has a key of that name
                is_placeholder = any(script.leaves_open(part.lower()) for part in key)
                return not is_placeholder and (self._is_whole or not any(map(self._tree.written.has, key[-1:])))
            case "missing-option":
                return not script.is_page or "did you mean" in (finding.help or "")
            case "bad-command":  # a `+` or a `~` that does not suit the value which is there
                return self._is_whole and merged.root is not None and node_at(merged.root, key) is not None
            case "invalid-value":
                return _has_plain_type(merged, key)
        return self._is_whole and finding.code in ("unknown-group", "bad-defaults")

    def _key_at(self, finding: Finding) -> KeyPath:
        word = next(word for word in self._words if at_words([finding], [word], []))
        return tuple(re.findall(r"\w[\w-]*", word.text.partition("=")[0]))


def _suits(name: str, root: Node) -> bool:
    node = root
    for key in name.lstrip("+").split("."):
        if not isinstance(node, MappingNode):
            return False
        if key not in node.entries:
            return name.startswith("+")
        node = node.entries[key]
    return not isinstance(node, MappingNode) and not re.match(r"\+\w", name)


def _has_plain_type(merged: Merged, key: KeyPath) -> bool:
    """By a class in the ConfigStore."""
    section = merged.selection.sections.get(key[:-1])
    field = section.fields.get(key[-1]) if section and key else None
    return field is not None and all(isinstance(option, Leaf) for option in field.shape.alternatives())
