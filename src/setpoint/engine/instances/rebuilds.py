"""Refuses to change an instance where its fields cannot stand in for the arguments that it was built from."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.spans import DEFAULT
from setpoint.engine.forms import is_from_instance
from setpoint.engine.instances.probes import Probes, Values
from setpoint.engine.merged import Rebuilt
from setpoint.engine.navigation import Cursor, Navigator
from setpoint.formats.nodes import KeyPath, Node, ValueNode, dotted
from setpoint.schema.comparison import equal
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED


class Rebuild:
    """For one section that started as an instance.

    It is made before the section is built, and tries the class on the earlier values then. A class that acts on its
    values, as by setting a variable, thus gets the real ones last.

    Args:
        values: What its class is about to get.
        copy: Gives a value that a class may change at will.
        referred: The keys of the config that references have read.
    """

    def __init__(
        self,
        navigator: Navigator,
        start: Rebuilt,
        draft: Draft,
        values: Values,
        copy: Callable[[Any], Any],
        referred: Collection[KeyPath],
    ) -> None:
        self._navigator = navigator
        self._start = start
        self._draft = draft
        self._values = copy(values)
        self._referred = [key[len(draft.path) :] for key in referred if key[: len(draft.path)] == draft.path]
        self._unstored = [name for name, field in start.section.fields.items() if not field.stored and name in values]
        self._probes = Probes(start, navigator.catalog, {name: values[name] for name in self._unstored}, copy)
        # Many classes have an optional `InitVar` that is hardly ever given, such as an old name of a field.
        if self._unstored and all(values[name] is None for name in self._unstored) and self._probes.is_reproduced:
            self._unstored = []
        self._doubted = {name for name in start.section.fields if self._is_doubted(name)}
        inherited = [keys for keys in self._probes.fields if self._inherits(keys)]
        self._derived = self._probes.derivations(inherited)
        self._changed_twice = self._changed_in(self._probes.again) if self._doubted else []
        self._changed_by_unstored = self._assigned_among(inherited) if self._unstored else []

    def check(self, built: Any) -> bool:
        """False once a doubt is reported. `built` is FAILED if the class has rejected the values."""
        start, name = self._start, self._start.section.name
        lost: list[KeyPath] = [(key,) for key in self._unstored if key not in self._draft.node.entries]
        if lost and start.changed is None and not equal(built, start.instance, self._navigator.catalog):
            return self._refuse(lost, "is an `InitVar`, which an instance does not keep")
        if self._changed_by_unstored and (start.changed is not None or not lost):
            return self._refuse(self._changed_by_unstored, f"may have been changed by an `InitVar` of `{name}`")
        if self._doubted and self._probes.again is FAILED:  # then only the real values can tell
            self._changed_twice = self._changed_in(built)
        if self._changed_twice:
            return self._refuse(self._changed_twice, f"was already changed by `{name}`, and would be changed again")
        if stale := self._stale(built):
            problem = f"may have been derived by `{name}` from a value that has now changed"
            if any(self._derived[keys] is not None for keys in stale):
                return self._refuse(stale, problem)
            words = " ".join(f"{dotted((*self._draft.path, *keys))}=null" for keys in stale)
            return self._refuse(stale, problem, f"to derive it anew, pass `{words}`; to keep it, give it too")
        if outdated := self._outdated_references(built):
            problem = f"is referred to, but `{name}` now gives it another value than the reference has seen"
            return self._refuse(outdated, problem, "set the key that refers to it")
        return True

    # The doubts

    def _changed_in(self, again: Any) -> list[KeyPath]:
        """The inherited values that a second pass through the class changes."""
        changed = self._probes.differences(self._start.instance, again)
        return [keys for keys in changed if self._inherits_part_of(keys) and not self._probes.is_overwritten(keys)]

    def _assigned_among(self, inherited: list[KeyPath]) -> list[KeyPath]:
        assigned = [keys for keys in inherited if self._probes.fields[keys].stored in self._probes.assigned]
        return [keys for keys in assigned if not self._probes.is_overwritten(keys)]

    def _stale(self, built: Any) -> list[KeyPath]:
        """The inherited values that the class gives by itself too, and would now give otherwise."""
        probes, section = self._probes, self._draft.section
        if not self._derived:
            return []
        together = probes.built(section, self._values, self._derived)
        if together is FAILED and built is FAILED:
            return []
        if not any(self._differs(keys, built, together) for keys in self._derived):
            return []
        # Each may follow from the others, so that the class cannot have derived them all.
        alone = {keys: probes.built(section, self._values, {keys: old}) for keys, old in self._derived.items()}
        if built is FAILED:
            return [keys for keys, anew in alone.items() if anew is not FAILED] or list(alone)
        return [keys for keys, anew in alone.items() if self._differs(keys, built, anew)]

    def _differs(self, keys: KeyPath, built: Any, anew: Any) -> bool:
        probes = self._probes
        return (
            built is FAILED
            or anew is FAILED
            or not probes.is_alike(probes.value(built, keys), probes.value(anew, keys))
        )

    def _outdated_references(self, built: Any) -> list[KeyPath]:
        changed = self._probes.differences(self._start.instance, built) if self._referred else []
        seen = [keys for keys in self._referred if keys and any(at[: len(keys)] == keys[: len(at)] for at in changed)]
        return [keys for keys in seen if is_from_instance(self._navigator.node_at((*self._draft.path, *keys)))]

    # What the config still takes from the instance

    def _is_doubted(self, name: str) -> bool:
        """Whether the class may get what it has made of the argument, in place of the argument."""
        start, node = self._start, self._draft.node.entries.get(name)
        if node is None or (start.changed is not None and name not in start.changed):
            return False
        return node is not start.arguments.get(name)

    def _node(self, keys: KeyPath) -> Node | None:
        """For a key that only the class adds, the container around it."""
        if keys[0] not in self._doubted:
            return None
        place = Cursor(self._draft.path, self._draft.node, self._draft.section)
        for key in keys:
            child = self._navigator.child(place, key)
            if child is None:
                break
            place = child
        return place.node

    def _inherits(self, keys: KeyPath) -> bool:
        node, earlier = self._node(keys), self._probes.value(self._start.instance, keys)
        return isinstance(node, ValueNode) and node.trusted and equal(node.value, earlier, self._navigator.catalog)

    def _inherits_part_of(self, keys: KeyPath) -> bool:
        node = self._node(keys)
        return node is not None and any(map(is_from_instance, self._navigator.nodes_within(node)))

    def _refuse(self, keys: list[KeyPath], problem: str, remedy: str = "give it too") -> bool:
        path, source = self._draft.path, self._start.at.source
        first, *others = (dotted((*path, *inner)) for inner in keys)
        section = f"`{dotted(path)}`" if path else "the config"
        notes = [f"{section} starts from an instance in {source.name}"]
        if others:
            notes.append(f"the same holds for {listed(others)}")
        if source is not DEFAULT:
            remedy += "; or give the arguments as a mapping, in place of the instance"
        elif self._start.changed is None:
            remedy += f"; or have a `default_factory` call `{self._start.section.name}` and change nothing afterwards"
        self._navigator.report.error("changed-instance", f"`{first}` {problem}", self._draft.node, remedy, notes)
        return False
