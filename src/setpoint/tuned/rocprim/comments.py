"""Places the names of a header's `// CONFIG:` comments, which are those of rocPRIM's tuner, among its values.

A comment need not follow the order of the braces. It may leave values out, and hold keys that the code lacks. The
compiler ignores it, so it may also be stale. A name therefore takes the place that has its value in most branches.
A name that finds none, beside a value that has no name, is what an edit of those branches leaves behind.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from setpoint.tuned.parameters import TunerView, fitting
from setpoint.tuned.rocprim.aggregates import RowValue
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, Enumerator, cpp_spellings
from setpoint.tuned.rocprim.includes import IncludedHeaders
from setpoint.tuned.rocprim.pickers import Branch
from setpoint.tuned.rocprim.syntax import NotUnderstood, expression
from setpoint.tuned.rocprim.terms import term

Place = tuple[int, ...]

_KERNEL_CONFIG = ("block_size", "items_per_thread")  # what rocPRIM writes in inner braces, as in `{256, 4}`
_PAIR = re.compile(r"""["'](\w+)["']\s*:\s*(?:["']([^"']*)["']|([^,}\s]+))""")


class Comments:
    """The comments of all the branches that have values.

    Attributes:
        places: The place in the braces that each name stands for.
    """

    def __init__(self, branches: Sequence[Branch], selectors: Collection[str], includes: IncludedHeaders) -> None:
        self._evaluator = ConstantEvaluator(includes)  # its own, since a comment's unknown names earn no warning
        self._evaluated: dict[str, Any] = {}
        self._branches = branches
        self._pairs = {branch.comment: _pairs(branch.comment, selectors) for branch in branches}
        self._written = {leaf.place: leaf for branch in branches for leaf in branch.values if leaf.is_written}
        self._uses = Counter(name for branch in branches for name in self._pairs[branch.comment])
        self._fields = {name: _fields_named(name, self._written) for name in self._uses}
        self.places = self._placed()

    @property
    def are_complete(self) -> bool:
        """Whether every branch has a comment that agrees with its code."""
        return all(self._pairs[branch.comment] and not self._is_stale(branch) for branch in self._branches)

    def contradict(self, name: str, place: Place) -> bool:
        """Whether the header gives this name, in any spelling, to another value than the one at the place."""
        if (usual := _usual_places(name, self._written)) and place not in usual:
            return True
        spellings = fitting(name, self.places)
        return bool(spellings) and not any(self._always_agrees(spelling, place) for spelling in spellings)

    def view(self, branch: Branch, names: Mapping[Place, str]) -> TunerView:
        """`names` has the dotted name of each of the branch's values."""
        values = {names[leaf.place]: leaf.value for leaf in branch.values}
        pairs, spellings = self._pairs[branch.comment], cpp_spellings(values)
        if self._is_stale(branch):
            return TunerView(spellings, unplaced=list(pairs), is_stale=True)
        commented = {name: names[self.places[name]] for name in pairs if name in self.places}
        for name, parameter in commented.items():
            if isinstance(values[parameter], Enumerator) and "::" in pairs[name]:
                spellings[parameter] = pairs[name]  # the tuner's own list of choices spells it so
        return TunerView(spellings, commented, [name for name in pairs if name not in commented])

    def _placed(self) -> dict[str, Place]:
        """No place has two names. Among places that agree equally often, the names keep their order."""
        candidates = {name: fields or list(self._written) for name, fields in self._fields.items()}
        agreements: Counter[tuple[str, Place]] = Counter()
        for branch in self._branches:
            for name, text in self._pairs[branch.comment].items():
                value = self._value(text)
                equal = (leaf.place for leaf in branch.values if leaf.value == value)
                agreements.update((name, place) for place in equal if place in candidates[name])
        shares = {(name, place): count / self._uses[name] for (name, place), count in agreements.items()}
        places: dict[str, Place] = {}
        for name, place in sorted(shares, key=lambda pair: (-shares[pair], len(candidates[pair[0]]))):
            if shares[name, place] >= 0.5 and name not in places and place not in places.values():
                places[name] = place
        return places

    def _is_stale(self, branch: Branch) -> bool:
        for name in self._pairs[branch.comment]:
            if name in self.places and not self._agrees(branch, name, self.places[name]):
                return True
            if name not in self.places and (self._fields[name] or self._may_be_edited(branch, name)):
                return True
        return False

    def _may_be_edited(self, branch: Branch, name: str) -> bool:
        """Whether the branch writes a value that has no name, and is of this name's kind: a number or an enumerator."""
        value = self._value(self._pairs[branch.comment][name])
        nameless = (leaf for leaf in branch.values if leaf.is_written and leaf.place not in self.places.values())
        return value is not None and any(isinstance(leaf.value, int) == isinstance(value, int) for leaf in nameless)

    def _always_agrees(self, name: str, place: Place) -> bool:
        trusted = (one for one in self._branches if name in self._pairs[one.comment] and not self._is_stale(one))
        return all(self._agrees(branch, name, place) for branch in trusted)

    def _agrees(self, branch: Branch, name: str, place: Place) -> bool:
        value = self._value(self._pairs[branch.comment][name])
        return any(leaf.place == place and leaf.value == value for leaf in branch.values)

    def _value(self, text: str) -> Any:
        """A comment holds C++, such as `(1<<17)+70000`, or Python's `True`. None stands for anything else."""
        if text not in self._evaluated:
            self._evaluated[text] = {"True": True, "False": False}.get(text)
            if self._evaluated[text] is None:
                with suppress(NotUnderstood):
                    self._evaluated[text] = self._evaluator.value(term(expression(text)))
        return self._evaluated[text]


def _pairs(comment: str, selectors: Collection[str]) -> dict[str, str]:
    """Each name with the text of its value. A formatter may have wrapped the comment."""
    _, tag, rest = comment.rpartition("CONFIG:")
    text = " ".join(line.strip().removeprefix("//") for line in rest.splitlines()) if tag else ""
    found = _PAIR.findall(text.partition("}")[0])
    return {name: (quoted or bare).strip() for name, quoted, bare in found if name not in selectors}


def _fields_named(name: str, written: Mapping[Place, RowValue]) -> list[Place]:
    """A name that is a field's can stand for no other."""
    fields = {".".join(leaf.path): place for place, leaf in written.items() if leaf.path}
    return [fields[field] for field in fitting(name, fields)] or _usual_places(name, written)


def _usual_places(name: str, written: Mapping[Place, RowValue]) -> list[Place]:
    """Where the fields are unknown, a block's size still opens its braces, and the items of a thread follow it."""
    unknown = [place for place, leaf in written.items() if not leaf.path]
    if all(len(place) == 1 for place in unknown):
        return []
    indexes = [_KERNEL_CONFIG.index(field) for field in fitting(name, _KERNEL_CONFIG)]
    return [place for place in unknown if place[-1] in indexes]
