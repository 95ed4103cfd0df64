"""The secrets of one config that nobody declared."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Protocol

from setpoint.secrets import credentials
from setpoint.secrets.credential_lines import in_lines
from setpoint.secrets.credentials import POSSIBLE, SHORTEST_FORM, SURE, UNMISTAKABLE, is_credential, rank_at, rank_of
from setpoint.secrets.scrubber import LEFT_OUT, Key, Scrubber, Stretch, joined, masked, places_of


class KeyedText(Protocol):
    """A text that some layer gave to a key."""

    @property
    def path(self) -> Key: ...

    @property
    def text(self) -> str: ...

    @property
    def is_written(self) -> bool:
        """Whether it is as a file or a flag has it, and so may refer to variables."""

    @property
    def variable(self) -> str | None:
        """The variable that it is the value of."""


class ComputedText(Protocol):
    """A value that was worked out from other keys."""

    path: Key
    value: object
    inputs: list[Key]

    @property
    def template(self) -> str: ...


class CredentialFinder:
    """Judges a value by its key and its form, and by the credentials that it has been told of.

    Args:
        public: The keys that are said to be no secret.

    Attributes:
        texts: The credentials that can be masked in any message.
        at: The credentials that a key was given, in any layer.
    """

    def __init__(self, public: Collection[Key] = ()) -> None:
        self.public = public
        self.texts: set[str] = set()
        self.at: dict[Key, set[str]] = {}

    def copy(self) -> CredentialFinder:
        other = CredentialFinder(self.public)
        other.texts = set(self.texts)
        other.at = {path: set(texts) for path, texts in self.at.items()}
        other.variables = dict(self.variables)
        return other

    @cached_property
    def variables(self) -> dict[str, str]:
        """A variable that holds each credential, by its value."""
        return credentials.in_environment()

    @cached_property
    def _known(self) -> Scrubber:
        """A variable that the config does not read counts only if no other value can be the same by chance."""
        ambient = [text for text in self.variables if len(text) >= UNMISTAKABLE and credentials.is_distinctive(text)]
        return Scrubber([*self.texts, *ambient])

    def add(self, path: Key, text: str) -> None:
        if not text or text == LEFT_OUT:
            return
        self.at.setdefault(path, set()).add(text)
        if credentials.is_distinctive(text):
            self.texts.add(text)
            self._known.add(text)

    def is_public(self, path: Key) -> bool:
        return any(path[: len(key)] == key for key in self.public)

    # Learning the credentials of a config

    def note(self, texts: Iterable[KeyedText], flag_ranks: Mapping[Key, int]) -> None:
        """Take in the credentials among the texts of one tree, which come in its order.

        Args:
            flag_ranks: How surely one of the flags of a key names a credential.
        """
        flag: KeyedText | None = None
        for given in texts:
            rank = flag_ranks.get(given.path) if flag_ranks else None
            may_be_one = len(given.text) >= SHORTEST_FORM or rank_at(given.path) or rank or flag or given.variable
            if may_be_one and not self.is_public(given.path):
                self._note(given)
                if (flag and _is_secret_operand(given, flag)) or (rank and is_credential(rank, given.text)):
                    self.add(given.path, given.text)
            is_item = bool(given.path) and given.path[-1].isdigit()
            flag = given if given.text.startswith("--") or (is_item and _is_dotted_name(given.text)) else None

    def _note(self, given: KeyedText) -> None:
        for start, end in self.within(given.path, given.text):
            self.add(given.path, given.text[start:end])
        if not given.is_written:
            return
        names = credentials.variables_in(given.text)
        if given.variable and rank_of(given.variable):
            names.append(given.variable)
        for name in names:
            value = os.environ.get(name, "")
            if is_credential(max(rank_of(name), rank_at(given.path)), value):
                self.add(given.path, value)
                self.variables[value] = name

    def follow(self, computed: Iterable[ComputedText]) -> None:
        """A text that a credential went into holds it, or else may be another form of it."""
        users: dict[Key, list[ComputedText]] = {}
        for user in computed:
            if isinstance(user.value, str) and not self.is_public(user.path):
                for path in user.inputs:
                    users.setdefault(path, []).append(user)

        pending = [(path, text) for path, texts in self.at.items() for text in texts]
        while pending:
            path, text = pending.pop()
            for user in users.get(path, ()):
                part = _trace_of(text, user)
                if part and part not in self.at.setdefault(user.path, set()):
                    self.at[user.path].add(part)
                    pending.append((user.path, part))

    # Finding them

    def within(self, path: Key, text: str, *, by_name: bool = True) -> list[Stretch]:
        """Where the value of a key holds credentials, in order."""
        if self.public and self.is_public(path):
            return []
        if text in self.texts:  # a copy, such as a reference leaves in an instance
            return [(0, len(text))]
        if len(text) < SHORTEST_FORM and not rank_at(path) and path not in self.at:  # most values
            return []
        if by_name and is_credential(rank_at(path), text):
            return [(0, len(text))]
        is_json = text.startswith("{") and text[1:].lstrip().startswith(("'", '"'))
        found = list(in_lines(text, public=self._public_names()) if is_json else credentials.forms_in(text))
        if len(text) >= UNMISTAKABLE:
            found += places_of([LEFT_OUT], text)
            found += self._known.places(text, UNMISTAKABLE)
        if not found and path in self.at:  # a short password may also be the name of the user
            found += places_of(self.at[path], text)
        return joined(found)

    def within_number(self, path: Key, number: int) -> list[Stretch]:
        """A password of digits is read as a number."""
        if 1000 <= number < 10**40 and path and "passw" in path[-1].lower():
            return self.within(path, str(number))
        return []

    def shown(self, path: Key, text: str) -> str:
        return masked(text, self.within(path, text))

    def fills_gap(self, path: Key, saved: str, earlier: str) -> bool:
        """Whether an earlier layer's text is the one that was saved, with its credentials still in it."""
        if LEFT_OUT in earlier:
            return False
        if saved == LEFT_OUT and "${" in earlier:
            return True
        return self.shown(path, earlier) == self.shown(path, saved)

    def scrub(self, text: str) -> str:
        """For a message."""
        return masked(text, [*credentials.forms_in(text, self._public_names()), *self._known.places(text)])

    def in_line(self, line: str) -> list[Stretch]:
        """For a line of a file."""
        return joined([*in_lines(line, public=self._public_names()), *self._known.places(line)])

    def _public_names(self) -> list[str]:
        return [key[-1] for key in self.public]


def _is_dotted_name(text: str) -> bool:
    return "." in text and text.replace(".", "_").isidentifier()


def _is_secret_operand(word: KeyedText, flag: KeyedText) -> bool:
    """In a list of a command's words, as `[--api-key, VALUE]` or yacs's `[WANDB.API_KEY, VALUE]`."""
    is_next_item = word.path[:-1] == flag.path[:-1] and word.path[-1].isdigit()
    rank = rank_of(flag.text)
    if not flag.text.startswith("--"):
        # It may be a list of names, as `[embed.token, layer4]` or `[db.password, db.user]`.
        is_one_case = (flag.text + word.text).islower() or (flag.text + word.text).isupper()
        if rank < SURE or (is_one_case and _is_dotted_name(word.text)):
            rank = min(rank, POSSIBLE)
    return is_next_item and not word.text.startswith("-") and is_credential(rank, word.text)


def _trace_of(credential: str, user: ComputedText) -> str:
    value = str(user.value)
    if credential in value:
        return credential
    if ":" in user.template:  # a resolver has changed it
        return value
    return ""  # it was overridden
