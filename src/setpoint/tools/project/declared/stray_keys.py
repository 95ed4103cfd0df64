"""Which of the keys that a declaration lacks are mistakes."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.report import Finding
from setpoint.engine.forms import CALL_KEY, given_value
from setpoint.engine.mistakes.hints import Hint, unknown_field
from setpoint.schema.sections import Call
from setpoint.tools.project.declared.code import Code, is_quoted_in
from setpoint.tools.project.declared.known_values import is_set_beside, key_place
from setpoint.tools.project.declared.libraries import Keys
from setpoint.tools.project.declared.probes import GivenKey, Probe, near_field
from setpoint.tools.project.declared.words import has_word

_PICK_A_SUBCLASS = ("type", "_target_", "class_path", "_name")
_OF_OLD_KEYS = ("renamed-key", "removed-key")


class StrayKeys:
    def __init__(self, code: Code, probe: Probe) -> None:
        self._code, self._probe, self._library = code, probe, probe.handoff.library
        self._keys = probe.handoff.keys

    def findings(self, *, is_certain: bool) -> Iterator[Finding]:
        """Where it is only likely that the mapping is for the declaration, a near miss is all that is said."""
        probe = self._probe
        refuses = is_certain and self._keys is not Keys.TAKEN
        refused = {each.at: each for each in probe.findings if refuses and each.code == "unknown-key"}
        for key in probe.strays:
            error = refused.pop(key.at, None)
            if error and not self._may_be_used(key):
                yield self._explained(error, key)
            elif near_miss := self._near_miss(key, is_certain=is_certain):
                yield near_miss
        if not self._library.is_engine:
            yield from filter(None, (self._other_spelling(key, refuses=refuses) for key in probe.known))
        elif is_certain:
            yield from refused.values()  # those inside a union that no member fits
            yield from (each for each in probe.findings if each.code in _OF_OLD_KEYS)

    def _explained(self, error: Finding, key: GivenKey) -> Finding:
        """Only a slip, which no source has, says what it was `meant_for`."""
        if near := near_field(key.section, key.name):
            hint = Hint(f"did you mean `{near}`?", (near,))
        else:
            hint = unknown_field(self._probe.catalog, key.section, key.path[:-1], key.name)
        at = key_place(key.at, hint.meant[-1] if hint.meant else "")
        error = error.replace(at=at, help=hint.text, notes=key.notes())
        if near and not self._code.mentions(key.name):
            return error.replace(meant_for=hint.meant)
        if self._is_ignored(key):
            return error.replace(severity="warning", notes=[*key.notes(), f"{self._library.name} ignores it"])
        return error

    def _is_ignored(self, key: GivenKey) -> bool:
        return self._keys is Keys.IGNORED and not key.section.owner.forbids_extras

    def _may_be_used(self, key: GivenKey) -> bool:
        """Whether something other than the section may take this key."""
        probe, name = self._probe, key.name
        if self._library.is_engine:  # an instance that the call is given may have a subclass in it
            return not probe.handoff.options.isdisjoint(("default", "presets")) and self._is_of_subclass(key)
        if name in self._library.own_keys:
            return True
        if not isinstance(key.section, Call) and probe.values.is_referred_to(key.path, key.at):
            return True
        if name in key.section.computed and f"{CALL_KEY}:" in key.at.source.text:
            return True  # Megatron-LM saves the fields with `init=False` too, and passes over them when it reads
        if self._code.removes(name) or is_quoted_in(probe.handoff.texts, name) or self._is_of_subclass(key):
            return True
        if self._keys is Keys.PICKED:
            return self._code.quotes(name)
        return self._is_ignored(key) and self._code.mentions(name)

    def _is_of_subclass(self, key: GivenKey) -> bool:
        """A library may be set up to pick a subclass, by a key that names it or by the keys that it has."""
        if isinstance(key.section, Call):
            return False
        if any(name in key.mapping.entries and name not in key.section.fields for name in _PICK_A_SUBCLASS):
            return True
        declared = key.section.owner.definitions[:1] if len(key.path) > 1 else ()
        heirs = (self._code.index.lineage(heir).classes for cls in declared for heir in self._code.subclasses(cls))
        return any(key.name in cls.fields for classes in heirs for cls in classes)

    def _near_miss(self, key: GivenKey, *, is_certain: bool) -> Finding | None:
        """It is an error where the call would lack an argument that it needs."""
        section, meant = key.section, near_field(key.section, key.name)
        if meant is None or is_set_beside(key.at, meant, key.mapping.keys):
            return None
        if any(has_word(text, key.name) for text in key.homes) or self._code.mentions(key.name):
            return None
        noun = "argument" if isinstance(section, Call) else "field"
        message = f"`{section.name}` declares no {noun} `{shortened(key.name)}`, and no source has that name"
        found = _did_you_mean(key, meant, message)
        if is_certain and isinstance(section, Call) and meant in section.required:
            return found.replace(severity="error", meant_for=(meant,))
        return found

    def _other_spelling(self, key: GivenKey, *, refuses: bool) -> Finding | None:
        """Only to setpoint is `Batch-Size` a way to write `batch_size`, unless the program respells its keys."""
        written = str(given_value(key.at))
        if key.at is key.node or written in (key.name, *key.field.aliases):
            return None
        found = _did_you_mean(key, key.name, f"`{key.section.name}` has `{key.name}`, but no `{shortened(written)}`")
        if refuses and not (key.section.is_open or self._may_be_respelt(key)):
            return found.replace(severity="error")
        return None if written.replace("-", "_") == key.name or self._code.mentions(written) else found

    def _may_be_respelt(self, key: GivenKey) -> bool:
        """Or ignored. A call's arguments are never respelt."""
        if self._keys is Keys.PICKED or self._is_ignored(key):
            return True
        if isinstance(key.section, Call):
            return False
        has_dashes = "-" in str(given_value(key.at))
        if has_dashes and any(self._code.programs_with('.replace("-", "_")', ".replace('-', '_')")):
            return True
        return any(".lower()" in text or ".upper()" in text for text in self._probe.handoff.texts)


def _did_you_mean(key: GivenKey, meant: str, message: str) -> Finding:
    at = key_place(key.at, meant)
    return Finding("unknown-key", "warning", message, at, f"did you mean `{meant}`?", key.notes(meant))
