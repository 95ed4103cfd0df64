"""Whether the choices that a description lists are those of the field's `Literal`."""

from __future__ import annotations

import ast
import re

from setpoint.pysource.classes import Mention
from setpoint.pysource.index import SourceIndex, Value
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name, parse_expression, unquoted

_ITEM = r"""`+["']?[\w.+-]+["']?`+|"[\w.+-]+"|'[\w.+-]+'"""
# The list must open its sentence and end it, or else it may be about something else.
_LISTING = re.compile(
    r"(?i:(?:^|[.;]\s+)(?:(?:it\s+)?(?:must|can|should)\s+be(?:\s+(?:one\s+of|either))?|one\s+of|either"
    r"|choose\s+(?:from|between)|(?:(?:valid|possible|available|supported|allowed)\s+)?(?:values|options|choices)"
    r"(?:\s+are)?))\s*:?\s*[\[{(]?"
    rf"(?P<items>(?:{_ITEM})(?:(?:,\s*(?:or\s+|and\s+)?|\s+(?:or|and)\s+)(?:{_ITEM}))+)[\]}})]?\s*(?:$|[.;])"
)


def stale_choices(mention: Mention, annotation: ast.expr, module: Module, index: SourceIndex) -> str | None:
    """What is wrong, as a clause. A documented type must list every choice, while prose may name only some."""
    declared = _choices(annotation, module, index)
    if not declared:
        return None
    accepted = set(map(_plain, declared))
    typed = _choices(parse_expression(re.sub(r",? or ", " | ", mention.type or "")), None, index)
    listed = [*map(str, typed or ())]
    for found in _LISTING.finditer(mention.text.strip()):
        items = [item.strip("`\"'") for item in re.findall(_ITEM, found["items"])]
        if accepted.intersection(map(_plain, items)):  # or else it lists something other than values
            listed += items
    if wrong := [each for each in listed if _plain(each) not in accepted | {"none", "null"}]:
        return f"is documented to take `{wrong[0]}`, but its choices are {', '.join(f'`{each}`' for each in declared)}"
    if typed and (left_out := [each for each in declared if _plain(each) not in map(_plain, listed)]):
        return f"takes `{left_out[0]}`, but its documented choices leave that out"
    return None


def _plain(choice: object) -> object:
    """A number's value, or else the text in lower case."""
    node = parse_expression(str(choice))
    return node.value if isinstance(node, ast.Constant) and type(node.value) in (int, float) else str(choice).lower()


def _choices(node: ast.expr | None, module: Module | None, index: SourceIndex, depth: int = 0) -> list[object] | None:
    """None unless the type is nothing but choices. `module` is None for a documented type."""
    node = unquoted(node) if module else node
    if node is None or depth > 8:
        return None
    arguments = getattr(node.slice, "elts", [node.slice]) if isinstance(node, ast.Subscript) else []
    if isinstance(node, ast.Set) or (arguments and last_name(node) == "Literal"):
        items = node.elts if isinstance(node, ast.Set) else arguments
        return _joined([_literal_item(item, module, index, depth) for item in items])
    if isinstance(node, ast.Constant) and node.value is None:
        return []
    if module and isinstance(found := index.find(node, module), Value):
        return _choices(found.node, found.module, index, depth + 1)
    if isinstance(node, ast.BinOp):
        arguments = [node.left, node.right]
    elif last_name(node) == "Annotated":
        arguments = arguments[:1]
    elif last_name(node) not in ("Optional", "Union"):
        return None
    return _joined([_choices(argument, module, index, depth + 1) for argument in arguments])


def _literal_item(item: ast.expr, module: Module | None, index: SourceIndex, depth: int) -> list[object] | None:
    if not isinstance(item, ast.Constant):  # another `Literal`, or an alias of one
        return _choices(item, module, index, depth + 1)
    if item.value is ...:
        return None
    return [] if item.value is None else [item.value]


def _joined(parts: list[list[object] | None]) -> list[object] | None:
    return None if None in parts else [value for part in parts for value in part or ()]
