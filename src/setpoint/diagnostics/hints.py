"""Words for messages: near misses, lists and shortened quotes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice

NOT_UTF_16 = "Python cannot read a source that is saved as UTF-16; save it as UTF-8"
_MAX_CANDIDATES = 5000  # keeps a hint cheap in a mapping of a million keys
_MOST_SUGGESTED = 3
_NEARLY = 0.8  # a similarity

_LONGEST_CREDENTIAL = 1000


def fold(name: str) -> str:
    """The form in which two spellings of one key are equal."""
    return name.lower().replace("-", "_")


def closest(word: str, candidates: Iterable[str], cutoff: float = 0.65) -> str | None:
    from difflib import get_close_matches

    folded = {fold(candidate): candidate for candidate in islice(candidates, _MAX_CANDIDATES)}
    wanted = fold(word[:200])
    if matches := get_close_matches(wanted, folded, 1, cutoff):
        return folded[matches[0]]
    # Similarity underrates an abbreviation, and two swapped letters of a short name.
    rest = [name for name in folded if (len(wanted) > 2 and name.startswith(wanted)) or sorted(name) == sorted(wanted)]
    return folded[rest[0]] if len(rest) == 1 else None


def did_you_mean(word: str, names: list[str]) -> str | None:
    """The names that start with the word come before one that is only similar, unless that one is nearly the word."""
    from difflib import SequenceMatcher

    wanted, match = fold(word[:200]), closest(word, names)
    starting = [name for name in names[:_MAX_CANDIDATES] if len(wanted) > 1 and fold(name).startswith(wanted)]
    meant = sorted(starting, key=len)[:_MOST_SUGGESTED]
    if match and (not meant or SequenceMatcher(None, wanted, fold(match)).ratio() >= _NEARLY):
        meant = [match] if match in starting else [match, *meant]
    return f"did you mean {listed(meant, 'or')}?" if meant else None


def is_misspelling(new: str, known: str, shortest: int = 5) -> bool:
    """Whether two names differ by one wrong, missing, extra or swapped letter in one of their words, or by a plural.

    Names often form a family, such as `top1` and `top5`, `q_proj` and `k_proj`, or `iou` and `giou`. So a digit and a
    word's first letter never count, and neither does a letter of a word that has fewer than `shortest`.
    """
    if len(new) > 1 and fold(new).replace("_", "") == fold(known).replace("_", ""):
        return re.findall(r"\d+", new) == re.findall(r"\d+", known)
    if abs(len(new) - len(known)) > 2:
        return False
    ours, theirs = (re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+|.", key) for key in (new, known))
    different = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(different) != 1 or not "".join(different[0]).isalpha():
        return False
    short, long = sorted(different[0], key=len)
    at = next((index for index, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(long) >= min(4, shortest) and short == long[:at] + long[at : at + 2][::-1] + long[at + 2 :]:
        return True
    is_one_letter = short[at + (len(short) == len(long)) :] == long[at + 1 :]
    return len(long) >= shortest and at > 0 and (is_one_letter or long == f"{short}es")


def suggest(word: str, candidates: Iterable[str], plural: str = "choices") -> str | None:
    """A help line: the near miss if there is one, else the candidates."""
    names = list(candidates)
    if question := did_you_mean(word, names):
        return question
    return f"the {plural} are {listed(names)}" if names else None


def listed(names: Iterable[object], last: str = "and", most: int = 10) -> str:
    every = list(names)
    words = [f"`{name}`" for name in every[:most]]
    if len(every) > most:
        words.append(f"{len(every) - most} more")
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, most: int = 60) -> str:
    if len(text) > most:  # the start of a credential could no longer be told for one
        from setpoint.secrets.credentials import forms_in
        from setpoint.secrets.scrubber import masked

        text = masked(text, forms_in(text[:_LONGEST_CREDENTIAL]))
    return text if len(text) <= most else text[: most - 3] + "..."
