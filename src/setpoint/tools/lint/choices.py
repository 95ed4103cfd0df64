"""Whether the choices that a description lists are those of the field's `Literal`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from setpoint.pysource.classes import Mention
from setpoint.pysource.index import SourceIndex, Value
from setpoint.pysource.modules import Import, Module
from setpoint.pysource.syntax import last_name, parse_expression, unquoted

_QUOTED = r"""`*(?:"[\w.+-]+"|'[\w.+-]+')`*"""
_ITEM = rf"(?:{_QUOTED}|`+[\w.+-]+`+|\bNone\b)"
_WORD = r"[\w.+-]+"
_ASIDE = r"\s*\([^()]*\)"  # as in `'mean' (the default)`
_JOINT = r"(?:,\s*(?:or\s+|and\s+)?|\s+(?:or|and)\s+|\s*\|\s*)"
_CONDITION = r"(?i:if|when|unless|for|in|on|with|without|before|until|since|formerly|previously|otherwise)\b"
_SUBJECT = rf"^(?!{_CONDITION})[^.;,:]+[,:]\s+"  # the opening words, as in `The pooling, either ...`
# The list must be a sentence of its own or follow the subject, or else it may be about something else.
_LISTING = re.compile(
    rf"(?:^|[.;]\s+|\n *(?=[A-Z])|{_SUBJECT})"
    r"(?i:(?:(?:it\s+)?(?:must|can|should)\s+be(?:\s+(?:one\s+of|either))?|one\s+of|either"
    r"|choose\s+(?:from|between)|(?:(?:valid|possible|available|supported|allowed)\s+)?(?:values|options|choices)"
    r"(?:\s+are)?))\s*+:?\s*+"
    rf"(?:[\[{{(]?(?P<marked>{_ITEM}(?:{_ASIDE})?(?:{_JOINT}{_ITEM}(?:{_ASIDE})?)+)[\]}})]?"
    rf"|[\[{{](?P<bare>{_WORD}(?:,\s*{_WORD})+)[\]}}])\s*(?:$|[.;])"
)
# A choice that starts a line, and is explained on it.
_ENTRY = re.compile(rf"^( *(?:[-*] +)?)({_QUOTED})(?:{_ASIDE})?(?::| +-+ )", re.MULTILINE)
_NOTHING = {"none", "null"}
_WRAPPERS = ("Annotated", "Final", "InitVar", "Required", "NotRequired", "ReadOnly")


def stale_choices(mention: Mention, annotation: ast.expr, module: Module, index: SourceIndex) -> str | None:
    """What is wrong, as a clause. A documented type must list every choice, while prose may name only some."""
    declared = _choices(annotation, module, index)
    if not declared:
        return None
    accepted = set(map(_plain, declared))
    typed = _choices(_documented_type(mention.type or ""), None, index)
    listed = [*map(str, typed or ())]
    for items in _lists_in(mention.text.strip()):
        values = [item.strip("`\"'") for item in items]
        others = [item for item in items if item.strip("`") != "None"]
        is_text_or_none = len(others) < len(items) and all(re.fullmatch(_QUOTED, item) for item in others)
        has_a_choice = not accepted.isdisjoint(map(_plain, values))
        if is_text_or_none or has_a_choice:  # or else it lists something other than values
            listed += values
    if wrong := [each for each in listed if _plain(each) not in accepted | _NOTHING]:
        return f"is documented to take `{wrong[0]}`, but its choices are {', '.join(f'`{each}`' for each in declared)}"
    if typed and (left_out := [each for each in declared if _plain(each) not in map(_plain, listed)]):
        return f"takes `{left_out[0]}`, but its documented choices leave that out"
    return None


def _documented_type(text: str) -> ast.expr | None:
    """`'a', 'b' or None` is read as `{'a', 'b', None}`."""
    if re.fullmatch(rf"{_ITEM}(?:{_JOINT}{_ITEM})+", text):
        return parse_expression(f"{{{', '.join(re.findall(_ITEM, text))}}}")
    return parse_expression(re.sub(r",? or ", " | ", text))


def _lists_in(text: str) -> Iterator[list[str]]:
    """The items of each, as they are written."""
    for found in _LISTING.finditer(text):
        if found["bare"]:
            yield re.findall(_WORD, found["bare"])
        else:
            yield re.findall(_ITEM, re.sub(_ASIDE, "", found["marked"]))
    if entries := _ENTRY.findall(text):
        outermost = entries[0][0]  # an entry that starts otherwise belongs to the one above it
        yield [choice for start, choice in entries if start == outermost]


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
    name = _form_of(node, module)
    if isinstance(node, ast.Set) or name == "Literal":
        items = node.elts if isinstance(node, ast.Set) else arguments
        return _joined([_literal_item(item, module, index, depth) for item in items])
    if isinstance(node, ast.Constant) and node.value is None:
        return []
    if module and isinstance(found := index.find(node, module), Value):
        return _choices(found.node, found.module, index, depth + 1)
    if isinstance(node, ast.BinOp):
        arguments = [node.left, node.right]
    elif name in _WRAPPERS:
        arguments = arguments[:1]
    elif name not in ("Optional", "Union"):
        return None
    return _joined([_choices(argument, module, index, depth + 1) for argument in arguments])


def _form_of(node: ast.expr, module: Module | None) -> str:
    """`Optional` for `Optional[...]`, under whatever name it was imported."""
    if not isinstance(node, ast.Subscript):
        return ""
    binding = module.binding(last_name(node)) if module and isinstance(node.value, ast.Name) else None
    return binding.parts[-1] if isinstance(binding, Import) and binding.parts else last_name(node)


def _literal_item(item: ast.expr, module: Module | None, index: SourceIndex, depth: int) -> list[object] | None:
    if not isinstance(item, ast.Constant):  # another `Literal`, or an alias of one
        return _choices(item, module, index, depth + 1)
    if item.value is ...:
        return None
    return [] if item.value is None else [item.value]


def _joined(parts: list[list[object] | None]) -> list[object] | None:
    return None if None in parts else [value for part in parts for value in part or ()]
