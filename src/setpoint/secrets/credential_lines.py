"""Finds the credentials in lines of files, of any language, and in the words of a command."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from setpoint.secrets.credentials import SURE, forms_in, is_code, is_credential, rank_of
from setpoint.secrets.scrubber import MASK, Stretch, masked

# A name, and what may stand between it and its value. In a notebook, each quote has a backslash.
_NAME = r"""(?<![\w.-])(?P<name>[\w.-]{3,80}+)(?P<closed>\\?["']\]?)?"""
_SIGN = r"""(?P<sign>:[ \t]*[\w\[\]|., ]{1,60}? = |[ \t]*+(?::=|=(?!=)|:)[ \t]*+|[ \t]++|,[ \t]*+)"""
_BARE = r"""[^\s,;'"`(){}\[\]\\]++(?:[,;][^\s,;'"`(){}\[\]\\=:]++(?![=:]))*+"""  # a comma may be part of it
_VALUE = rf"""(?:[rb]?(?P<quote>\\?["'])(?P<quoted>[^\r\n]{{0,4000}}?)(?P=quote)|(?P<bare>{_BARE}))"""
_LONG = 200
_TYPES = ("str", "bytes", "string", "int", "bool", "float", "object", "list", "dict")


def in_lines(text: str, *, public: Collection[str] = (), secret: Collection[str] = ()) -> Iterator[Stretch]:
    """`public` and `secret` are the last parts of keys that are known to be so."""
    declared = set(map(_folded, secret))
    yield from forms_in(text, public)
    assignment = re.compile(_NAME + _SIGN + _VALUE)
    done = 0
    for name in re.finditer(r"(?<![\w.-])[\w.-]{3,80}+", text):
        rank = SURE if declared and _folded(name[0]) in declared else rank_of(name[0])
        if not rank or name.start() < done or name[0].rpartition(".")[2] in public:
            continue
        if not (match := assignment.match(text, name.start())):
            continue
        group = "quoted" if match["quote"] else "bare"
        if _gives_text(match) and is_credential(rank, match[group]):
            yield match.span(group)
        if len(match[0]) > _LONG:  # to start again at each name in it would take quadratic time
            done = match.end()


def _folded(name: str) -> str:
    return name.rpartition(".")[2].strip("-").replace("-", "_").lower()


def _gives_text(match: re.Match[str]) -> bool:
    """Whether the name gets this very text, and not the value of some code."""
    name, sign, bare = match["name"], match["sign"], match["bare"]
    before = match.string[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
    after = match.string[match.end() : match.end() + 80]
    if sign.isspace():
        return name.startswith("--") and not (bare or "").startswith("-") and not is_code(bare or "")
    if sign.startswith(","):  # `getenv("HF_TOKEN", "...")`
        return bool(match["quote"]) and before.endswith(('getenv("', 'environ.get("', 'environ.setdefault("'))
    if not bare:
        return True
    if after.startswith(("(", "[")) or bare.startswith("?"):  # a call, or a shell's `${HF_TOKEN:?is not set}`
        return False
    if bare.isdigit():
        return len(bare) > 3 and not match["closed"]  # with quotes, it is a word of a vocabulary
    if not is_code(bare):
        return True
    is_whole_line = re.fullmatch(r"[\s+-]*(export )?", before) and re.match(r"[ \t]*(#|\r|\n|\Z)", after)
    if not is_whole_line or "." in bare:
        return False
    if sign == "=":
        return name.isupper()  # a shell's variable
    return sign.strip() == ":" and bare.islower() and bare not in _TYPES and not bare.endswith(":")  # YAML


def without_operands(words: list[str], secrets: Collection[str]) -> list[str]:
    """A command's words, without each of these values, whatever flag has it: `-p X`, `-vpX`, `--pass=X`."""

    def shown(word: str) -> str:
        letters = re.match(r"-[^-][A-Za-z]{0,20}", word)
        shorts = (word[:end] for end in range(2, letters.end() + 1)) if letters else ()
        heads = ("", word[: word.find("=") + 1], *shorts)
        return next((head + MASK for head in heads if word[len(head) :] in secrets), word)

    return list(map(shown, words))


def credentials_in(words: list[str]) -> Iterator[tuple[str, str]]:
    """The name and the value of each `--hub_token VALUE` and `HUB_TOKEN=VALUE` among the words of a shell's text."""
    for before, word in pairwise(["", *words]):
        name, sign, value = word.partition("=")
        if not sign:
            name, value = before if before.startswith("--") and "=" not in before else "", word
        value = value.strip("\"'\\")
        if name and not value.startswith(("-", "$")) and is_credential(rank_of(name), value):
            yield name, value


def masked_words(words: list[str]) -> list[str]:
    """A command's words, without the value of each `--hub_token VALUE` and `hub_token=VALUE`."""
    shown = []
    for before, word in pairwise(["", *words]):
        name, sign, value = word.partition("=")
        is_operand = before.startswith("--") and "=" not in before and not word.startswith("-")
        if is_operand and is_credential(rank_of(before), word):
            shown.append(MASK)
        elif sign and " " not in name and is_credential(rank_of(name), value):
            shown.append(f"{name}={MASK}")
        else:
            shown.append(masked(word, in_lines(word) if ":" in word else forms_in(word)))
    return shown
