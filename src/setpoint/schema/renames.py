"""Keys that a schema used to have, and what became of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from setpoint.diagnostics.hints import closest, fold, listed
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.queries import markers_of, sections_of
from setpoint.schema.sections import Field, Section, Variants
from setpoint.schema.shapes import REMOVED, Shape
from setpoint.values.markers import Renamed, old_path


class Rule(NamedTuple):
    """Both paths start at the section that has the rule. A removed key has no `new`."""

    old: KeyPath
    new: KeyPath | None
    reason: str = ""


class Route(NamedTuple):
    """Where a key leads today. All paths start at the root."""

    path: KeyPath
    shape: Shape | None  # None if nothing has that path
    rules: list[Rule]  # those that applied on the way


class _Claim(NamedTuple):
    rule: Rule
    home: Section
    field: Field
    written: str


def folded(path: KeyPath) -> KeyPath:
    return tuple(map(fold, path))


def starts_with(path: KeyPath, prefix: KeyPath) -> bool:
    return folded(path[: len(prefix)]) == folded(prefix)


def is_live(shape: Shape, path: KeyPath) -> bool:
    """Whether the path names something today. A section that takes any key does not count for that."""
    if not path:
        return True
    for section in sections_of(shape):
        if any(is_live(field.shape, path[1:]) for field in section.matches(path[0])):
            return True
        if section.inline and any(is_live(inner, path) for inner in sections_of(section.inline.shape)):
            return True
    others = (option.child(path[0]) for option in shape.alternatives() if not isinstance(option, Section | Variants))
    return any(found and is_live(found[1], path[1:]) for found in others)


def _claims(section: Section, path: KeyPath = (), within: tuple[Section, ...] = ()) -> Iterator[_Claim]:
    """The old names of this section's fields, and of those in the sections below it."""
    if section in within:
        return
    for field in section.fields.values():
        inner = path if field is section.inline else (*path, field.name)
        if field is not section.inline:
            for marker in markers_of(field.shape, Renamed):
                yield _Claim(Rule(old_path(marker.old), inner), section, field, marker.old)
        for below in sections_of(field.shape):
            yield from _claims(below, inner, (*within, section))


def _removals(section: Section) -> Iterator[Rule]:
    """A subclass may bring a key back."""
    reasons: dict[str, str] = {}
    for owner in reversed(getattr(section.owner, "__mro__", [section.owner])):
        reasons |= getattr(owner, "__dict__", {}).get("__setpoint_removed__", {})
    yield from (Rule(old_path(key), None, why) for key, why in reasons.items() if not is_live(section, old_path(key)))
    if section.inline:
        for inner in sections_of(section.inline.shape):
            yield from (rule for rule in _removals(inner) if not is_live(section, rule.old))


def _own_rules(section: Section) -> list[Rule]:
    """In the order in which they apply: sections first, so that other keys find them under their new names."""
    if section.rules is None:
        rivals: dict[KeyPath, list[_Claim]] = {}
        for claim in _claims(section):
            if not is_live(section, claim.rule.old):
                rivals.setdefault(folded(claim.rule.old), []).append(claim)
        removals = list(_removals(section))
        for rule in removals:
            rivals.pop(folded(rule.old), None)
        claims = list(filter(None, map(_nearest, rivals.values())))
        claims.sort(key=lambda claim: (not sections_of(claim.field.shape), len(claim.rule.new or ())))
        rules: list[Rule] = []
        for rule in [*(claim.rule for claim in claims), *removals]:
            for earlier in rules:
                if earlier.new and len(rule.old) > len(earlier.old) and starts_with(rule.old, earlier.old):
                    rule = rule._replace(old=earlier.new + rule.old[len(earlier.old) :])
            if not is_live(section, rule.old):
                rules.append(rule)
        section.rules = rules
    return section.rules


def _nearest(claims: list[_Claim]) -> _Claim | None:
    """Of the fields that claim one key, the least deep has it, if there is only one."""
    depth = min(len(claim.rule.new or ()) for claim in claims)
    nearest = {claim.rule.new: claim for claim in claims if len(claim.rule.new or ()) == depth}
    return next(iter(nearest.values())) if len(nearest) == 1 else None


def rules_of(shape: Shape) -> list[Rule]:
    """For a union, the rules that hold whichever member is chosen."""
    if isinstance(shape, Section):
        return _own_rules(shape)
    rules = list(dict.fromkeys(rule for section in sections_of(shape) for rule in _own_rules(section)))
    return [
        rule
        for rule in rules
        if not is_live(shape, rule.old)
        and all(other.new == rule.new for other in rules if folded(other.old) == folded(rule.old))
    ]


def route(shape: Shape, path: KeyPath) -> Route:
    taken: list[Rule] = []
    done: KeyPath = ()
    while path:
        for rule in rules_of(shape):
            if starts_with(path, rule.old):
                taken.append(Rule(done + rule.old, rule.new and done + rule.new, rule.reason))
                if rule.new is None:
                    return Route(done + path, REMOVED, taken)
                path = rule.new + path[len(rule.old) :]
        child = shape.offered_child(path[0])
        if child is None:
            return Route(done + path, None, taken)
        spelling, shape = child
        done, path = (*done, spelling), path[1:]
    return Route(done, shape, taken)


def check_renames(sections: Iterable[Section]) -> None:
    """Raise TypeError for an old name that could never be used, or that would hide a field."""
    sections = list(sections)
    views: dict[tuple[Field, str], list[tuple[Section, _Claim]]] = {}
    for section in sections:
        for claim in _claims(section):
            views.setdefault((claim.field, claim.written), []).append((section, claim))
        for key in getattr(section.owner, "__dict__", {}).get("__setpoint_removed__", {}):
            if is_live(section, old_path(key)):
                raise TypeError(f"`{section.name}` declares `{key}` as removed, but still has it")
    for seen in views.values():
        seen.sort(key=lambda view: len(view[1].rule.new or ()))
        if problem := _problem(seen):
            claim = seen[0][1]
            raise TypeError(f'`{claim.home.name}.{claim.field.name}` has Renamed("{claim.written}"), but {problem}')


def _problem(seen: list[tuple[Section, _Claim]]) -> str | None:
    """`seen` is one old name from each section that encloses its field, innermost first."""
    old = seen[0][1].rule.old
    # A path that starts with a live name can only be meant from there, unless that name is the field's own.
    pinned = [
        (section, claim)
        for section, claim in seen
        if (len(old) > 1 or section is claim.home)
        and is_live(section, old[:1])
        and folded(old) != folded(claim.rule.new or ())
    ]
    problem = None
    for section, claim in pinned[:1] or seen:
        if is_live(section, old):
            problem = f"`{section.name}` still has `{dotted(old)}`"
        elif any(folded(rule.old) == folded(old) for rule in _removals(section)):
            problem = f"`{section.name}` declares `{dotted(old)}` as removed"
        else:
            rivals = [other for other in _claims(section) if folded(other.rule.old) == folded(old)]
            if (winner := _nearest(rivals)) and winner.rule.new == claim.rule.new:
                return None
            names = " or ".join(dict.fromkeys(f"`{dotted(other.rule.new or ())}`" for other in rivals))
            problem = f"in `{section.name}` that could mean {names}"
    return problem


def old_name_hint(root: Shape, path: KeyPath, key: str) -> tuple[str, KeyPath | None] | None:
    """The help for an unknown key that is nearly an old one, and the field that was probably meant."""
    near: dict[str, Rule] = {}
    below: list[str] = []
    for end in range(len(path) + 1):
        shape, rest = route(root, path[:end]).shape, path[end:]
        if shape is None:
            continue
        for rule in rules_of(shape):
            if starts_with(rule.old, rest) and len(rule.old) == len(rest) + 1:
                near[rule.old[-1]] = rule._replace(new=rule.new and path[:end] + rule.new)
            elif starts_with(rule.old, (*rest, key)):
                below.append(dotted(rule.old[len(rest) :]))
    if below:
        return f"that section is gone; of its keys, only {listed(below)} can still be given", None
    if not (name := closest(key, near, 0.8)):
        return None
    if (new := near[name].new) is None:
        return f"`{name}` was removed: {near[name].reason}", None
    return f"did you mean `{dotted(new)}`, which was `{name}`?", new
