"""What the project's source declares about one key or flag."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from setpoint.diagnostics.spans import Span
from setpoint.engine.forms import children_of, given_value
from setpoint.engine.result import Result
from setpoint.formats.nodes import KeyPath, MappingNode, Node
from setpoint.pysource.caches import source_cache
from setpoint.pysource.classes import Class, classes_in
from setpoint.pysource.descriptions import describe
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import call_at, last_name
from setpoint.schema.queries import follow, is_secret, sections_of
from setpoint.schema.sections import Field, Section, Variants
from setpoint.schema.shapes import OMITTED, REQUIRED, UNTYPED, Leaf, Shape
from setpoint.secrets.credentials import forms_in
from setpoint.secrets.scrubber import masked
from setpoint.tools.project.declared.code import Code
from setpoint.tools.project.declared.review import SourceReview

_LONGEST_CALL = 60  # lines
_OF_ACTIONS: dict[str, tuple[str, object]] = {  # the type and the default that each gives
    **dict.fromkeys(("store", "append", "extend"), ("str", None)),
    "store_true": ("bool", False),
    "store_false": ("bool", True),
    "BooleanOptionalAction": ("bool", None),
    "count": ("int", None),
}
_SHOWN_DEFAULT = re.compile(r"\s*[(\[]?[Dd]efault\w*:? ?(?:is |to )?%\(default\)\w[)\]]?")


class Declared(NamedTuple):
    """A field, a parameter or an `add_argument`.

    Attributes:
        at: Its line.
        owner: The name of its class or function, if it has one.
        description: Without credentials.
        type: As it is shown, or empty.
        default: Its value, REQUIRED, or OMITTED if the source does not spell it out.
        choices: The values to offer.
        is_secret: By a mark.
        action: argparse's name for what a flag does.
        names: What a key or a flag for it may end in.
    """

    at: Span
    owner: str = ""
    description: str = ""
    type: str = ""
    default: Any = OMITTED
    choices: tuple[Any, ...] = ()
    is_secret: bool = False
    action: str = "store"
    names: Sequence[str] = ()


def place_of_field(section: Section, field: Field) -> Span:
    place: Span = section.owner.places.get(field.name, section.owner.at)
    return place


@source_cache(64)
def _descriptions(owner: object) -> Mapping[str, str]:
    return describe(owner).fields


def declared_field(section: Section, field: Field) -> Declared:
    at, homes = place_of_field(section, field), section.owner.definitions
    description = (field.help or "").replace("%%", "%") or _descriptions(section.owner).get(field.name, "")
    home = next((each.name for each in homes if each.module.source is at.source and at.line in each.lines), None)
    return Declared(
        at,
        home or section.name,
        scrubbed(description or ("" if homes else _comment_above(at))),
        "" if field.shape is UNTYPED else field.shape.name,
        field.default,
        choices_of(field.shape),
        is_secret(field.shape),
        names=bare_names([field.name, *field.aliases, *field.flags]),
    )


def _comment_above(at: Span) -> str:
    """As yacs's defaults have."""
    above = ((at.source.line(line) or "").strip() for line in range(at.line - 1, 0, -1))
    comments = list(takewhile(lambda line: line.startswith("#") and any(map(str.isalpha, line)), above))
    return " ".join(line.lstrip("# ") for line in reversed(comments))


def scrubbed(description: str) -> str:
    """It may have a real token for an example."""
    return masked(description, forms_in(description))


def is_same(one: Span | None, other: Span | None) -> bool:
    """Whether two declarations are one."""
    if one is None or other is None:
        return False
    return one.line == other.line and os.path.abspath(one.source.name) == os.path.abspath(other.source.name)


def field_in(schema: Section, path: KeyPath) -> tuple[Section, Field] | None:
    parent = follow(schema, path[:-1]) if path else None
    sections = (each for section in (sections_of(parent[1]) if parent else ()) for each in _with_inline(section))
    return next(((section, field) for section in sections for field in section.matches(path[-1])), None)


def choices_of(shape: Shape) -> tuple[Any, ...]:
    leaves = [option for option in shape.alternatives() if isinstance(option, Leaf)]
    choices = [leaf.format(choice) for leaf in leaves for choice in leaf.choices]
    return (*choices, *((True, False) if any(leaf.cls is bool for leaf in leaves) else ()))


class ConfigShapes:
    """The shapes at each key of one load. `root` is its declaration, where that is not the one that it is linked to."""

    def __init__(self, review: SourceReview, result: Result, root: Section | None = None) -> None:
        self._review, self._result = review, result
        linked = review.linked.get(result)
        self.root = root or (linked.handoff.section if linked else None)

    def field_at(self, path: KeyPath) -> tuple[Section, Field] | None:
        sections = self.sections_at(path[:-1]) if path else []
        return next(((section, field) for section in sections for field in section.matches(path[-1])), None)

    def place_at(self, path: KeyPath) -> Span | None:
        found = self.field_at(path)
        return place_of_field(*found) if found else None

    def sections_at(self, path: KeyPath) -> list[Section]:
        """The likeliest first."""
        sections = (section for shape in self.shapes_at(path) for section in sections_of(shape))
        with_inline = (each for section in sections for each in _with_inline(section))
        return [section for section in dict.fromkeys(with_inline) if section.owner]

    def shapes_at(self, path: KeyPath) -> list[Shape]:
        """A mapping that names a class has that one's parameters, and a class in Hydra's store counts too."""
        shapes: list[Shape] = [self.root] if self.root else []
        node: Node | None = self._result.merged.visible_root
        calls: dict[KeyPath, list[Shape]] = {}
        for depth in range(len(path) + 1):
            here = path[:depth]
            if depth:
                node = children_of(node).get(here[-1]) if node else None
                shapes = [child[1] for shape in shapes if (child := shape.offered_child(here[-1]))]
            if isinstance(node, MappingNode):
                shapes = [_chosen(shape, node) for shape in shapes]
                calls |= self._calls(node, here) if depth else {}
            shapes = [*self._stored(here), *shapes, *calls.get(here, ())]
        return shapes

    def _calls(self, node: MappingNode, path: KeyPath) -> dict[KeyPath, list[Shape]]:
        named = self._review.callees.named_by(self._result, node, path)
        return {named.path: list(filter(None, map(self._review.code.schemas.call, named.callees)))} if named else {}

    def _stored(self, path: KeyPath) -> list[Section]:
        """The store's own section has no defaults and no descriptions."""
        stored = self._result.merged.selection.sections.get(path)
        definitions = stored.owner.definitions[:1] if stored and stored.owner else ()
        return list(filter(None, map(self._review.code.schemas.schema, definitions)))


def _with_inline(section: Section) -> list[Section]:
    return [section, *(sections_of(section.inline.shape) if section.inline else ())]


def _chosen(shape: Shape, node: MappingNode) -> Shape:
    """The member of a union that the mapping's tag names."""
    for option in shape.alternatives():
        if isinstance(option, Variants) and (member := option.member(given_value(node.entries.get(option.tag)))):
            return member
    return shape


def declared_at(code: Code, at: Span) -> Declared:
    """What a flag's line declares: a field of a class, or an argument of a parser."""
    module = code.index.module(at.source.name)
    if module is None:
        return Declared(at)
    if call := _argument_call(module, at.line):
        return _of_argument(code, module, call, at)
    found = next(filter(None, (_field_on_line(code, cls, at.line) for cls in classes_in(module))), None)
    return declared_field(*found) if found else Declared(at)


def declaration_around(code: Code, path: str, line: int) -> Declared | None:
    """The field or the `add_argument` that has this line."""
    module = code.index.module(path)
    if module is None:
        return None
    for name, field in (each for cls in classes_in(module) for each in cls.fields.items()):
        if line in field.lines:
            declared = declared_at(code, Span(module.source, field.lines.start))
            return declared._replace(names=declared.names or [name])
    for start in range(line, max(line - _LONGEST_CALL, 0), -1):
        call = _argument_call(module, start)
        if call and start + (call.end_lineno or 1) > line:
            return _of_argument(code, module, call, Span(module.source, start))
    return None


def bare_names(flags: Iterable[str]) -> list[str]:
    return [flag.lstrip("-").rpartition(".")[2].replace("-", "_") for flag in flags if flag]


def _field_on_line(code: Code, cls: Class, line: int) -> tuple[Section, Field] | None:
    names = [name for name, field in cls.fields.items() if field.lines.start == line]
    section = code.schemas.classes.section(cls) if names else None
    return (section, section.fields[names[0]]) if section and names[0] in section.fields else None


def _argument_call(module: Module, line: int) -> ast.Call | None:
    start = (module.source.line(line) or "").find("add_argument")
    lines = (module.source.line(number) or "" for number in range(line, line + _LONGEST_CALL))
    return call_at("\n".join(lines), start) if start >= 0 else None


def _of_argument(code: Code, module: Module, call: ast.Call, at: Span) -> Declared:
    nodes = {keyword.arg: keyword.value for keyword in call.keywords}
    values = {name: code.schemas.constants.value(node, module) for name, node in nodes.items()}
    description, action, choices = values.get("help"), values.get("action"), values.get("choices")
    action = last_name(nodes["action"]) if action is OMITTED else action or "store"
    kind, default = _OF_ACTIONS.get(str(action), ("", None))
    kind = ast.unparse(nodes["type"]) if "type" in nodes else kind
    choices = tuple(choices) if isinstance(choices, list | tuple) else ()
    return Declared(
        at,
        description=scrubbed(_SHOWN_DEFAULT.sub("", description).replace("%%", "%"))
        if isinstance(description, str)
        else "",
        type="{" + ",".join(map(str, choices)) + "}" if choices else kind,
        default=REQUIRED if values.get("required") is True else values.get("default", default),
        choices=choices,
        action=str(action),
        names=bare_names(str(getattr(each, "value", "")) for each in (*call.args, nodes.get("dest"))),
    )
