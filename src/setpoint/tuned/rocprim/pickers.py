"""One picker function: its target, and the `if constexpr` branches in its body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from setpoint.diagnostics.spans import Source, Span
from setpoint.tuned.rocprim.aggregates import BRACED, Aggregates, RowValue
from setpoint.tuned.rocprim.conditions import ConditionTranslator
from setpoint.tuned.rocprim.expressions import ConstantEvaluator, not_understood
from setpoint.tuned.rocprim.patterns import Pattern, UnreadableRow
from setpoint.tuned.rocprim.syntax import NotUnderstood, field, parts, place_of, quoted, text_of
from setpoint.tuned.rocprim.targets import GpuTarget, target
from setpoint.tuned.rocprim.terms import PACK, CallTerm, NameTerm, name, parameters, term

if TYPE_CHECKING:
    from tree_sitter import Node

SUFFIX = "_config_picker"


@dataclass
class Branch:
    """`values` is empty if the branch returns the untuned formula."""

    at: Span
    text: str
    comment: str
    pattern: Pattern
    values: list[RowValue]


def function_name(declaration: Node) -> str:
    """The name of the function template that this defines. It is empty for any other declaration."""
    inner = parts(declaration)[-1] if declaration.type == "template_declaration" else None
    declarator = inner.child_by_field_name("declarator") if inner and inner.type == "function_definition" else None
    named = declarator and declarator.child_by_field_name("declarator")
    return text_of(named) if named else ""


def _comment_above(statement: Node) -> str:
    """All the comments since the last statement. That of an `else if` may stand before its `else`."""
    lines = []
    before = statement.prev_sibling
    while before and before.type in ("comment", "else"):
        if before.type == "comment":
            lines.append(text_of(before))
        else:
            before = before.parent or before
        before = before.prev_sibling
    return "\n".join(reversed(lines))


class Picker:
    """Raises NotUnderstood if its signature is not understood.

    Attributes:
        target: None if it has no `enable_if`, and so serves every target.
        parameters: Those of its template, without a pack.
        steps: Its branches, in the order in which they are tried.
        delegate: The target whose picker it calls, if that is all that it does.
    """

    def __init__(self, declaration: Node, source: Source, evaluator: ConstantEvaluator, aggregates: Aggregates) -> None:
        self.at = place_of(declaration, source)
        self.name = function_name(declaration)
        self._declared = parameters(declaration, packs=True)
        self.parameters = tuple(one for one in self._declared if not one.name.endswith(PACK))
        function = parts(declaration)[-1]
        self.target, self.struct = self._signature(function)
        self.steps: list[Branch | UnreadableRow] = []
        self.delegate: GpuTarget | None = None
        self._aggregates = aggregates
        types = {one.name: one.name for one in self.parameters[1:] if not one.type}
        numbers = {one.name: one.name for one in self.parameters[1:] if one.type}
        self._conditions = ConditionTranslator(evaluator, types, numbers)
        self._walk(parts(field(function, "body")))

    def agrees_with(self, other: Picker) -> bool:
        """Whether both take the same selectors. A pack takes any that are left."""
        pairs = zip(self.parameters[1:], other.parameters[1:], strict=False)
        shorter = min(self, other, key=lambda picker: len(picker.parameters))
        is_long_enough = len(self.parameters) == len(other.parameters) or shorter.parameters != shorter._declared
        return is_long_enough and all(ours == theirs for ours, theirs in pairs)

    def _signature(self, function: Node) -> tuple[GpuTarget | None, str]:
        """The target, and the struct that it returns, which is empty for `auto`."""
        trailing = [part for part in parts(field(function, "declarator")) if part.type == "trailing_return_type"]
        returned = parts(trailing[0])[0] if trailing else field(function, "type")
        if text_of(returned) == "auto":
            return None, ""
        match result := term(returned):
            case NameTerm(struct, None) if struct != "type":
                return None, struct
            case NameTerm("enable_if_t", (guard, NameTerm(struct))) | NameTerm(
                "type", None, NameTerm("enable_if", (guard, NameTerm(struct)))
            ):
                match guard:
                    case NameTerm("value", None, NameTerm("is_same", (own, other))) | NameTerm(
                        "is_same_v", (own, other)
                    ):
                        if self.parameters and str(own) == self.parameters[0].name:
                            return target(other), struct
        raise not_understood(result)

    def _walk(self, statements: Sequence[Node]) -> None:
        pending = list(reversed(statements))
        while pending:
            node = pending.pop()
            if node.type == "compound_statement":
                pending += reversed(parts(node))
                continue
            self._step(node)
            if node.type == "return_statement":
                return
            # A branch that is understood returns, so its `else` is merely what comes next.
            if node.type == "if_statement" and (otherwise := node.child_by_field_name("alternative")):
                pending += reversed(parts(otherwise))

    def _step(self, node: Node) -> None:
        at, pattern = place_of(node, self.at.source), None
        try:
            if node.type == "if_statement":
                condition = field(node, "condition")
                if len(parts(condition)) != 1:
                    raise NotUnderstood(f"{quoted(condition)} is not understood")
                pattern = Pattern(self._conditions.alternatives(term(parts(condition)[0])))
                last = field(node, "consequence")
                body = parts(last) if last.type == "compound_statement" else [last]
            else:
                last, body = node, [node]
            if len(body) != 1 or body[0].type != "return_statement" or len(parts(body[0])) != 1:
                raise NotUnderstood(f"{quoted(last)} is not a plain `return`")
            values = self._returned(parts(body[0])[0], is_alone=pattern is None and not self.steps)
        except NotUnderstood as error:
            self.steps.append(UnreadableRow(at, str(error), pattern=pattern))
            return
        text = (node.text or b"")[: last.end_byte - node.start_byte].decode(errors="replace")
        self.steps.append(Branch(at, text, _comment_above(node), pattern or Pattern([{}]), values))

    def _returned(self, value: Node, *, is_alone: bool) -> list[RowValue]:
        if value.type in BRACED:
            return self._aggregates.read(self.struct or name(field(value, "type")).word, value)
        match result := term(value):
            case CallTerm(NameTerm(word), ()) if word.endswith("_base"):
                return []
            case CallTerm(NameTerm(self.name, (other, *rest)), ()) if is_alone:
                if list(map(str, rest)) == [one.name for one in self._declared[1:]]:
                    self.delegate = target(other)
                    return []
        raise not_understood(result)
