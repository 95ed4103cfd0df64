"""The command of a sweep, and its placeholders."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence

from setpoint.secrets.mask import Mask

# `{{name}}` is the text `{name}`, and `${name}` is left for the program.
_PLACEHOLDER = re.compile(r"\{(\{[\w./@+-]+\})\}|(?<!\$)\{(\+*[^\W\d][\w./@-]*)\}")
_SECRET = re.compile("\0(\\d+)\0")  # no word of a command can hold that character


def placeholders(command: Iterable[str]) -> list[str]:
    return [match[2] for word in command for match in _PLACEHOLDER.finditer(word) if match[2]]


def expanded(command: Iterable[str], lists: Mapping[str, list[str]], value_of: Callable[[str], str]) -> list[str]:
    """One of `lists` gives several words where it stands alone, and inside a word is quoted for a shell."""

    def text(match: re.Match[str]) -> str:
        return match[1] or (shlex.join(lists[match[2]]) if match[2] in lists else value_of(match[2]))

    alone = {f"{{{name}}}": words for name, words in lists.items()}
    return [part for word in command for part in (alone[word] if word in alone else [_PLACEHOLDER.sub(text, word)])]


def without_secrets(command: Iterable[str], mask: Mask) -> tuple[str, ...]:
    """The words with a mark in the place of each secret."""
    if not mask.texts:
        return tuple(command)
    secret = re.compile("|".join(map(re.escape, mask.texts)))
    return tuple(secret.sub(lambda match: f"\0{mask.texts.index(match[0])}\0", word) for word in command)


def with_secrets(command: Sequence[str], mask: Mask) -> list[str]:
    return [_SECRET.sub(lambda match: mask.texts[int(match[1])], word) for word in command]
