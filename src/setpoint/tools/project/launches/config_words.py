"""The words of a command that name a config file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from setpoint.argv.words import Word

_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".py")
_NAMES_A_CONFIG = re.compile(r"(?i)conf|cfg|recipe|deepspeed|yaml|hparams|^-+(?:c|opt|base)$")
_IS_WRITTEN = re.compile(r"(?i)out|save|dump|export|dest|target|write|name")


class ConfigWord(NamedTuple):
    """`flag` is the flag or the key that it is the value of, and is empty for a word of its own."""

    word: Word
    flag: str


def config_words(words: list[Word]) -> Iterator[ConfigWord]:
    """A word of its own counts up to the first flag. JSON and Python files may be data or programs."""
    before, has_flags = "", False
    for word in words:
        name, equals, _ = word.text.partition("=")
        flag = name if equals else before
        before = name if name.startswith("-") and not equals else ""
        has_flags |= name.startswith("-")
        if not word.text.lower().endswith(_SUFFIXES):
            continue
        if flag and _NAMES_A_CONFIG.search(flag) and not _IS_WRITTEN.search(flag):
            yield ConfigWord(word.part(len(name) + 1) if equals else word, flag)
        elif not (flag or has_flags):
            yield ConfigWord(word, "")
