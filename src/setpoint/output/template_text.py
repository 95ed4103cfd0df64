"""A config file with every key, its description and its default.

Loading it changes nothing: a key is commented out unless its line is known to give the default back.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from setpoint.diagnostics.hints import shortened
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.templates import MISSING
from setpoint.output import explanation, yaml_text
from setpoint.output.descriptions import FieldDescription, own_default
from setpoint.output.exclusions import Exclusions
from setpoint.pysource.descriptions import describe
from setpoint.schema.catalog import Catalog
from setpoint.schema.defaults import is_constant, is_rewritten
from setpoint.schema.encoder import Encoder, Opaque, section_for, stored_values
from setpoint.schema.members import member_section
from setpoint.schema.queries import is_secret, markers_of, sections_of
from setpoint.schema.readers.para_dicts import Described
from setpoint.schema.sections import Field, Section, Variants
from setpoint.schema.shapes import (
    OMITTED,
    OTHERS_KEY,
    REQUIRED,
    UNTYPED,
    Items,
    Keyed,
    Sentinel,
    Shape,
    Targeted,
    is_tyro_missing,
    unmarked,
)
from setpoint.secrets.finder import CredentialFinder
from setpoint.values.bases import Tagged, TargetBase
from setpoint.values.markers import TunedBase
from setpoint.values.trees import contains

Lines = list[str]

_WIDTH = 100


class Judge(Protocol):
    """What only the readers know."""

    def is_special(self, key: str) -> bool: ...
    def varies_by_process(self, field: Field) -> bool: ...
    def same(self, one: Any, other: Any) -> bool: ...
    def keeps_default(self, text: str, field: Field) -> bool: ...


def template_text(catalog: Catalog, judge: Judge, exclude: Iterable[str] = ()) -> str:
    """Raises ValueError if `exclude` names a key that is not there."""
    exclusions = Exclusions(exclude)
    text = _text(_Writer(catalog, judge, exclusions), catalog.root)
    exclusions.check()
    return text


def _text(writer: _Writer, root: Shape) -> str:
    if isinstance(root, Items) and (items := [item for item in root.item.alternatives() if type(item) is Described]):
        blocks = [writer.spliced(Field("", item), REQUIRED, secret=False) for item in items]
        return "\n".join("\n".join(["-", *_indented(lines or ["{}"]), ""]) for lines in blocks)
    summary = _prose(describe(root.owner).summary) if isinstance(root, Section) else []
    lines = writer.spliced(Field("", root), REQUIRED, secret=False)
    return "\n".join([*summary, *[""] * bool(summary and lines), *(lines or ["{}"])]) + "\n"


class _Writer:
    def __init__(self, catalog: Catalog, judge: Judge, exclusions: Exclusions) -> None:
        self.catalog = catalog
        self.judge = judge
        self.exclusions = exclusions
        self.finder = CredentialFinder()
        self.within: list[Section] = []

    def spliced(self, field: Field, default: Any, secret: bool) -> Lines:
        """The keys of the top level, or of an inline field: there is no key above them."""
        shape = field.shape
        lines, shown = self._contents(field, default, secret)
        if lines is not None:
            if not isinstance(default, Sentinel) and not self._keeps(["x:", *_indented(lines)], "x", shape, default):
                lines = _commented(lines)
        elif isinstance(default, dict) and default and not secret:
            plain = Encoder(self.catalog, finder=self.finder).encode(default, shape)
            lines = _commented([line for key, item in plain.items() for line in self._pair(key, item)])
        else:
            choosing = [option for option in shape.alternatives() if isinstance(option, Variants | Targeted)]
            heads = [option.tag if isinstance(option, Variants) else option.key for option in choosing]
            lines = self._pair(heads[0], Opaque()) if heads and default is REQUIRED else []
        examples = self._examples(shape, shown, secret, lambda example: ["", *example])
        return lines if examples == _commented(["", *lines]) else lines + examples

    def _section(self, section: Section, given: dict[str, Any], secret: bool, *, optional: bool = False) -> Lines:
        """`given` holds values that stand in for the fields' own. With `optional`, the others are commented out."""
        docs = describe(section.owner).fields
        lines: Lines = []
        self.within.append(section)
        for name, field in section.fields.items():
            if name == OTHERS_KEY:  # only a saved config has it
                continue
            about = (field.help or "").replace("%%", "%") or docs.get(field.stored or name) or docs.get(name, "")
            with self.exclusions.inside(None if field is section.inline else name) as is_excluded:
                block = self._field(section, field, given, about, secret or is_secret(field.shape), optional)
            if is_excluded:  # only now, so that a key inside it may be named too
                continue
            lines += [""] * bool(lines and block and len(self.within) == 1) + block
        self.within.pop()
        return lines

    def _field(
        self, section: Section, field: Field, given: dict[str, Any], about: str, secret: bool, optional: bool
    ) -> Lines:
        default = given[field.name] if field.name in given else own_default(field, self.catalog)
        if is_tyro_missing(default):
            default = REQUIRED
        by_class = bool(section_for(field.factory, field.shape, self.catalog))
        fresh = bool(field.factory) and not by_class and not self._is_steady(field)
        if fresh and field.name not in given and not self.judge.same(default, own_default(field, self.catalog)):
            default = OMITTED
        left_out = fresh or (optional and field.name not in given) or self.judge.varies_by_process(field)
        if field is section.inline:
            lines = self.spliced(field, default, secret)
            return _prose(about) + (_commented(lines) if left_out else lines)
        key, plain = self._key(field.name), self._plain(default, field.shape, secret, (field.name,))
        if isinstance(section, Described):
            plain = self.exclusions.pruned(plain, field.shape)
        contents, shown = self._contents(field, default, secret)
        if contents is None:
            lines = self._pair(field.name, plain)
        else:
            lines = [f"{key}:", *_indented(contents)] if contents else [f"{key}: {{}}"]
        if isinstance(default, Sentinel):
            live = default is REQUIRED or contents is not None
        elif isinstance(section, Described):
            live = not contains(plain, Opaque)
        else:
            hidden = contents is None and contains(plain, Opaque)
            live = not (hidden or is_rewritten(section, field)) and self._keeps(lines, field.name, field.shape, default)
        tuned = bool(markers_of(field.shape, TunedBase))
        left_out |= tuned  # a value in a file would beat the table's
        facts = [shown.name if shown and field.shape is UNTYPED else field.shape.name]
        if fresh:
            facts.append("default: computed at each launch")
        elif contents is None and default is not OMITTED:
            facts.append("required" if default is REQUIRED else "secret" if secret else f"default: {_brief(plain)}")
        facts += ["tuned for the device"] * tuned + FieldDescription((), field, "", default).demands()
        about = about or (describe(shown.owner).summary if shown else "")
        examples = self._examples(field.shape, shown, secret, lambda example: [f"{key}:", *_indented(example)])
        return [
            *_prose(about),
            *_prose(f"({'; '.join(facts)})"),
            *(lines if live and not left_out else _commented(lines)),
            *examples,
        ]

    def _contents(self, field: Field, default: Any, secret: bool) -> tuple[Lines | None, Section | None]:
        """If the default is a section or a target, the lines of its keys, and that section."""
        shape = field.shape
        if isinstance(default, TargetBase):
            return self._target(default, shape, secret)
        bare = unmarked(shape)
        if not isinstance(default, Sentinel):
            section = section_for(type(default), shape, self.catalog)
            if section is None or self.within.count(section) > 2:  # an instance may hold itself
                return None, None
            return self._section(section, stored_values(default, section), secret, optional=True), section
        section = section_for(field.factory, shape, self.catalog)
        section = section or (bare if field.default is REQUIRED and isinstance(bare, Section) else None)
        if section is None or section in self.within:
            return None, None
        return self._section(section, {}, secret), section

    def _target(self, target: Any, shape: Shape, secret: bool) -> tuple[Lines | None, Section | None]:
        call = self.catalog.call(target._callable)
        if secret or self.within.count(call) > 2:
            return None, None
        whole = any(isinstance(o, Targeted) and o.registry and o.registry._whole_node for o in shape.alternatives())
        plain = self._plain(target, shape, secret)
        if whole or not isinstance(plain, dict):  # its keys are not its parameters
            return None, None
        lines: Lines = []
        for key, item in plain.items():
            if key not in call.fields:
                lines += _commented(self._pair(key, item)) if contains(item, Opaque) else self._pair(key, item)
        return lines + self._section(call, target._arguments, secret, optional=True), call

    def _examples(self, shape: Shape, shown: Section | None, secret: bool, keyed: Callable[[Lines], Lines]) -> Lines:
        """The sections that the default does not show, each commented out as a whole."""
        examples = filter(None, self._others(shape, shown, secret, ()))
        return [line for example in examples for line in _commented(keyed(example))]

    def _others(self, shape: Shape, shown: Section | None, secret: bool, outer: tuple[Shape, ...]) -> Iterator[Lines]:
        secret = secret or is_secret(shape)
        for option in shape.alternatives():
            if option in outer:  # an alias may hold itself
                continue
            if isinstance(option, Items) and option.fixed is None:
                for example in filter(None, self._others(option.item, None, secret, (*outer, option))):
                    yield ["-", *_indented(example)]
            elif isinstance(option, Keyed):
                for example in filter(None, self._others(option.value, None, secret, (*outer, option))):
                    yield ["NAME:", *_indented(example)]
            elif isinstance(option, Targeted) and option.registry:
                for name in option.registry._members:
                    member = member_section(option.registry, name, self.catalog)
                    if all(member.owner is not other.owner for other in (*self.within, shown) if other):
                        yield self._section(member, {}, secret)
            elif isinstance(option, Targeted) and shown is None:
                yield self._pair(option.key, Opaque())
            for section in sections_of(option):
                if section is not shown and section not in self.within and section.fields:
                    yield self._section(section, _tag(option, section), secret)

    def _is_steady(self, field: Field) -> bool:
        if not is_constant(field.factory, self.catalog):
            return False
        return self.judge.same(own_default(field, self.catalog), own_default(field, self.catalog))

    def _keeps(self, lines: Lines, name: str, shape: Shape, default: Any) -> bool:
        return self.judge.keeps_default("\n".join(lines), Field(name, shape, default))

    def _plain(self, default: Any, shape: Shape, secret: bool, path: tuple[str, ...] = ()) -> Any:
        if isinstance(default, Sentinel):
            return Opaque()
        try:
            return Encoder(self.catalog, [()] if secret else (), finder=self.finder).encode(default, shape, path)
        except Exception:  # it holds itself, or the program's own format does not take it
            return Opaque(f"<{type(default).__name__}>")

    def _key(self, key: Any) -> str:
        return "!!str " * (isinstance(key, str) and self.judge.is_special(key)) + yaml_text.scalar(key)

    def _pair(self, key: Any, plain: Any) -> Lines:
        return self._value(f"{self._key(key)}:", plain)

    def _value(self, head: str, plain: Any) -> Lines:
        """Mappings are laid out here, since a key such as `_base_` needs a tag to stay an ordinary one."""
        if isinstance(plain, Opaque):
            return [f"{head} {MISSING}"]
        if isinstance(plain, dict) and plain:
            lines = [line for key, item in plain.items() for line in self._pair(key, item)]
        elif isinstance(plain, list) and contains(plain, dict):
            lines = [line for item in plain for line in self._value("-", item)]
        else:
            first, *rest = yaml_text.document({"x": _written(plain)}).removesuffix("\n").split("\n")
            return [head + first.removeprefix("x:"), *rest]
        return [f"- {lines[0]}", *_indented(lines[1:])] if head == "-" else [head, *_indented(lines)]


def _tag(option: Shape, section: Section) -> dict[str, Any]:
    if not isinstance(option, Variants):
        return {}
    return {option.tag: next(choice for choice, member in option.members if member is section)}


def _written(plain: Any) -> Any:
    """A secret or an unwritable value becomes `???`, so uncommenting its line gives an error, not a wrong value."""
    if isinstance(plain, Tagged):
        return Tagged(plain.tag, _written(plain.value))
    if isinstance(plain, dict):
        return {key: _written(item) for key, item in plain.items()}
    if isinstance(plain, list):
        return list(map(_written, plain))
    if isinstance(plain, Opaque):
        return MISSING
    return plain if isinstance(plain, str) and FOLDER_REFERENCE in plain else yaml_text.literal(plain)


def _brief(plain: Any) -> str:
    return shortened(explanation.shown(plain), 60)


def _prose(text: str) -> Lines:
    lines: Lines = []
    for line in text.strip().splitlines():
        lines += textwrap.wrap(yaml_text.one_line(line), _WIDTH, break_long_words=False, break_on_hyphens=False) or [""]
    return _commented(lines)


def _commented(lines: Lines) -> Lines:
    return [f"# {line}" if line else "#" for line in lines]


def _indented(lines: Lines) -> Lines:
    return [f"  {line}" if line else "" for line in lines]
