"""Words for messages: near misses, lists and shortened quotes."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

NOT_UTF_16 = "Python cannot read a source that is saved as UTF-16; save it as UTF-8"
_MAX_CANDIDATES = 5000  # keeps a hint cheap in a mapping of a million keys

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


def suggest(word: str, candidates: Iterable[str], plural: str = "choices") -> str | None:
    """A help line: the near miss if there is one, else the candidates."""
    names = list(candidates)
    if match := closest(word, names):
        return f"did you mean `{match}`?"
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
