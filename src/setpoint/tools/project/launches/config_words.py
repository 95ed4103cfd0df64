"""The words of a command that name a config file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.argv.words import Token, Word
from setpoint.formats.edits import has_config_suffix

_NAMES_A_CONFIG = re.compile(r"(?i)conf|cfg|recipe|deepspeed|yaml|hparams|^-+(?:c|opt|base)$")
_IS_WRITTEN = re.compile(r"(?i)out|save|dump|export|dest|target|write|name")


class ConfigWord(NamedTuple):
    """`flag` is the flag or the key that it is the value of, and is empty for a word of its own."""

    word: Word
    flag: str


def config_words(words: list[Word]) -> Iterator[ConfigWord]:
    """A word of its own counts up to the first flag. JSON and Python files may be data or programs."""
    before, has_flags = "", False
    for token in map(Token, words):
        flag, word = (token.name, token.value) if token.value else (before, token.word)
        before = token.text if token.text.startswith("-") and token.value is None else ""
        has_flags |= token.text.startswith("-")
        if not (has_config_suffix(word.text) or word.text.endswith(".py")):
            continue
        if flag and _NAMES_A_CONFIG.search(flag) and not _IS_WRITTEN.search(flag):
            yield ConfigWord(word, flag)
        elif not (flag or has_flags):
            yield ConfigWord(word, "")
