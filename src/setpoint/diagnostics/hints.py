"""Words for messages: near misses, lists and shortened quotes."""

from __future__ import annotations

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


def is_misspelling(word: str, name: str) -> bool:
    """For where a wrong guess would refuse good input: `batch_size` is no slip for `patch_size`."""
    from difflib import SequenceMatcher

    ours, theirs = fold(word).split("_"), fold(name).split("_")
    if "".join(ours) == "".join(theirs):
        return True
    differing = [(one, other) for one, other in zip(ours, theirs, strict=False) if one != other]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    [(one, other)] = differing
    is_near = one[:1] == other[:1] and SequenceMatcher(None, one, other).ratio() >= _NEARLY
    return is_near or sorted(one) == sorted(other)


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
