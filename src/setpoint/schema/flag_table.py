"""A schema's aliases and positional fields, by the keys that they set. This loads only for a schema that has some."""

from __future__ import annotations

from collections.abc import Iterator

from setpoint.diagnostics.hints import closest, listed
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.queries import all_fields, is_bool, sections_of
from setpoint.schema.sections import Field, Section
from setpoint.schema.shapes import OMITTED, REQUIRED, Items, Shape

_CLOSE = 0.8  # a similarity, which `bss` has to `bs`


class Slot:
    """The place of one positional field among the bare words.

    Attributes:
        name: What help and messages call it.
        fewest: How many words it needs, if it gets any.
        most: How many words it can take, or None for any number.
    """

    def __init__(self, path: KeyPath, shape: Shape, *, is_required: bool) -> None:
        self.path = path
        self.shape = shape
        self.is_required = is_required
        self.name = dotted(path).upper()
        self.fewest, self.most = word_counts(shape)

    @property
    def usage(self) -> str:
        words = [self.name] * self.fewest
        if self.most != self.fewest:
            words.append("...")
        text = " ".join(words)
        return text if self.is_required else f"[{text}]"


def word_counts(shape: Shape) -> tuple[int, int | None]:
    """The fewest and the most words that spell a value. None is any number."""
    counts = [_own_counts(option) for option in shape.alternatives()]
    fewest = min(fewest for fewest, _ in counts)
    limits = [most for _, most in counts if most is not None]
    return fewest, max(limits) if len(limits) == len(counts) else None


def _own_counts(shape: Shape) -> tuple[int, int | None]:
    if not isinstance(shape, Items):
        return 1, 1
    if shape.fixed is None:
        return 1, None
    if shape.repeats is not None:
        return max(1, len(shape.fixed) - 1), None
    return max(1, len(shape.fixed) - len(shape.defaults)), len(shape.fixed)


class FlagTable:
    """Raises TypeError for declarations that contradict each other.

    Attributes:
        keys: The keys that have each alias. There are several where two sections have a field of one name.
        slots: The positional fields, in the order of their declarations.
    """

    def __init__(self, root: Shape) -> None:
        self._fields = list(all_fields(root))
        self.keys: dict[str, list[KeyPath]] = {}
        self._spellings: dict[str, str] = {}
        for path, field in self._fields:
            for flag in field.flags:
                self._add(flag, path, field)
        # An argparse parser has judged its own flags, by rules that allow more.
        is_declared = all(callable(section.owner) or section.parts for section in sections_of(root))
        if is_declared:
            self._check_aliases()
        self.slots = _slots(root, (), (), is_required=True, is_checked=is_declared)

    def _add(self, flag: str, path: KeyPath, field: Field) -> None:
        own = [f"--{dotted(path)}"]
        if any(map(is_bool, field.shape.alternatives())):
            own.append(f"--no-{dotted(path)}")
        if _spelling(flag) in map(_spelling, own):
            return
        keys = self.keys.setdefault(self._spellings.setdefault(_spelling(flag), flag), [])
        if path not in keys:
            keys.append(path)

    def _check_aliases(self) -> None:
        named = {
            _spelling(f"--{dotted((*path[:-1], name))}"): path
            for path, field in self._fields
            for name in (field.name, *field.aliases)
        }
        for flag, keys in self.keys.items():
            if len({key[-1] for key in keys}) > 1:
                raise TypeError(f"`{flag}` is an alias of {listed(map(dotted, keys))}; give it to one of them")
            claim = f"the alias `{flag}` of `{dotted(keys[0])}`"
            if flag == "--help":
                raise TypeError(f"{claim} would hide the program's help; choose another")
            hidden = named.get(_spelling(flag))
            if hidden and [hidden] != keys:
                raise TypeError(f"{claim} would hide the field `{dotted(hidden)}`; choose another")

    @property
    def file_flag(self) -> str:
        """The flag that names a config file. It has two spellings, since the schema may take one."""
        is_taken = "--config" in self.keys or any(path == ("config",) for path, _ in self._fields)
        return "--cfg" if is_taken else "--config"

    def keys_of(self, flag: str) -> list[KeyPath]:
        """None at all if it is no alias."""
        return self.keys.get(self._spellings.get(_spelling(flag), ""), [])

    def flags_of(self, path: KeyPath) -> list[str]:
        """The aliases that set this key and no other."""
        return [flag for flag, keys in self.keys.items() if keys == [path]]

    def slot_of(self, path: KeyPath) -> Slot | None:
        return next((slot for slot in self.slots if slot.path == path), None)

    def alias_like(self, key: str) -> str | None:
        """The alias that a misspelt key resembles, apart from its dashes."""
        by_name = {flag.lstrip("-"): flag for flag in self.keys}
        return by_name.get(closest(key, by_name, _CLOSE) or "")


def _spelling(flag: str) -> str:
    """As in a key, `-` and `_` are the same. Unlike there, case counts: `-v` is not `-V`."""
    return flag[:2] + flag[2:].replace("-", "_")


def _slots(
    shape: Shape, path: KeyPath, within: tuple[Section, ...], *, is_required: bool, is_checked: bool
) -> list[Slot]:
    """The words are placed before a union's member is known, so its members must agree on their places."""
    members = [
        list(_section_slots(section, path, within, is_required=is_required, is_checked=is_checked))
        for section in sections_of(shape)
        if section not in within
    ]
    longest = max(members, key=len, default=[])
    for slots in members:
        for slot, other in zip(longest, slots, strict=False):
            if is_checked and (slot.path, slot.fewest, slot.most) != (other.path, other.fewest, other.most):
                both = f"`{dotted(slot.path)}` ({slot.shape.name}) and `{dotted(other.path)}` ({other.shape.name})"
                raise TypeError(
                    f"the members of `{shape.name}` have {both} as the same positional argument;"
                    " give them one name and length, or make the members subcommands"
                )
            slot.is_required &= other.is_required
        for slot in longest[len(slots) :]:
            slot.is_required = False
    return longest


def _section_slots(
    section: Section, path: KeyPath, within: tuple[Section, ...], *, is_required: bool, is_checked: bool
) -> Iterator[Slot]:
    for field in section.fields.values():
        inner = path if field is section.inline else (*path, field.name)
        if field.is_positional and field is not section.inline:
            yield Slot(inner, field.shape, is_required=is_required and field.default is REQUIRED)
        has_no_instance = field.default is REQUIRED or field.default is OMITTED
        yield from _slots(
            field.shape, inner, (*within, section), is_required=is_required and has_no_instance, is_checked=is_checked
        )
