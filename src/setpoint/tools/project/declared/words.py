"""The words of some texts, and the slips of a finger that turn one name into another."""

from __future__ import annotations

import re
import string
from collections.abc import Collection, Iterable, Iterator

_KEPT = (string.ascii_letters + string.digits + "_").encode()
_TO_WORDS = bytes(code if code in _KEPT or code > 127 else ord(" ") for code in range(256))
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LONGEST = 60  # characters; no longer name is typed by hand


def words_of(texts: Iterable[str]) -> set[str]:
    found: set[bytes] = set()
    for text in texts:
        found.update(text.encode(errors="replace").translate(_TO_WORDS).split())
    return {word.decode(errors="replace") for word in found}


def has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"{re.escape(word)}(?<!\w{re.escape(word)})(?!\w)", text) is not None


def is_slip(new: str, known: str) -> bool:
    """Whether one name is the other with a letter swapped, doubled, changed, added or left out, or in another case.

    Names form families, such as `top1` and `top5`, `q_proj` and `k_proj`, or `iou` and `giou`. So a digit never counts,
    and in a short word only a swap or a doubled letter does.
    """
    if new == known or abs(len(new) - len(known)) > 2:
        return False
    ours, theirs = _squashed(new), _squashed(known)
    if len(set(ours) ^ set(theirs)) > 2 or re.findall(r"\d+", new) != re.findall(r"\d+", known):
        return False
    if ours == theirs:
        return len(ours) > 2
    short, long = sorted((ours, theirs), key=len)
    at = next((index for index, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if short == long[:at] + long[at : at + 2][::-1] + long[at + 2 :]:
        return len(long) > 2
    if len(long) - len(short) > 1 or short[at + (len(short) == len(long)) :] != long[at + 1 :]:
        return False
    if len(short) < len(long) and long[at] == long[at - 1 : at]:
        return len(short) > 2
    start, length = _word_around(new if long is ours else known, at)
    return length >= (6 if at == start else 4)


def is_near(new: str, known: str) -> bool:
    """A slip, or the same name with its last word cut short or written out: `max_len` and `max_length`."""
    if is_slip(new, known):
        return True
    short, long = sorted((new, known), key=len)
    rest = long[len(short) :]
    is_cut = long.startswith(short) and rest.isalpha() and rest.islower() and short[-3:].isalpha()
    return is_cut and len(short) > 4


def nearest(new: str, names: Iterable[str]) -> str | None:
    start, end = new[:2].lower(), new[-2:].lower()  # one slip cannot change both
    near = [name for name in names if name[:2].lower() == start or name[-2:].lower() == end or len(name) < 5]
    return next((name for test in (is_slip, is_near) for name in near if test(new, name)), None)


def slips_among(new: str, names: Collection[str]) -> Iterator[str]:
    """As `is_slip` for each name, but as quick for a million of them as for ten. It finds no other case."""
    if len(new) > _LONGEST:
        return
    letters = "_" + (string.ascii_uppercase if new.isupper() else string.ascii_lowercase)
    for at in range(len(new) + 1):
        head, tail = new[:at], new[at:]
        edits = [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        edits += [head + letter + rest for letter in letters for rest in (tail, tail[1:])]
        yield from (edit for edit in edits if edit in names and is_slip(new, edit))


def _squashed(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _word_around(name: str, at: int) -> tuple[int, int]:
    """The start and the length of the word that has this letter, counted without separators."""
    start = 0
    for part in _PARTS.findall(name):
        if at < start + len(part):
            return start, len(part)
        start += len(part)
    return at, 0
