"""A config template with its arguments, such as `reduce_config<256, 4>`: its members and its constructor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from setpoint.tuned.rocprim.expressions import ConstantEvaluator, not_understood
from setpoint.tuned.rocprim.syntax import NotUnderstood, field, parts, text_of
from setpoint.tuned.rocprim.terms import NameTerm, Operation, Term, name, parameters, term

if TYPE_CHECKING:
    from tree_sitter import Node


class Instance:
    """Its methods raise NotUnderstood. `count` is called for each step, and raises if there are too many."""

    def __init__(self, what: Term, evaluator: ConstantEvaluator, count: Callable[[], None]) -> None:
        count()
        match what:
            case NameTerm("conditional_t", (test, yes, no)) | NameTerm(
                "type", None, NameTerm("conditional", (test, yes, no))
            ):
                what = yes if evaluator.number(test) else no
        if not isinstance(what, NameTerm) or (declaration := evaluator.includes.struct(what.word)) is None:
            raise not_understood(what)
        self._evaluator, self._count, self._word = evaluator, count, what.word
        is_template = declaration.type == "template_declaration"
        self._struct = parts(declaration)[-1] if is_template else declaration
        self._members = list(_members(field(self._struct, "body")))
        self._arguments: dict[str, Term] = {}
        given = what.arguments or ()
        for index, parameter in enumerate(parameters(declaration) if is_template else ()):
            if index < len(given):
                self._arguments[parameter.name] = given[index]
            elif parameter.default is not None:
                self._arguments[parameter.name] = self.resolved(parameter.default)
            else:
                raise not_understood(what)

    def resolved(self, what: Term) -> Term:
        """The term with this template's parameters and members replaced by what they stand for."""
        if isinstance(what, int):
            return what
        if isinstance(what, Operation):
            return what._replace(operands=tuple(map(self.resolved, what.operands)))
        if not isinstance(what, NameTerm):
            return what._replace(arguments=tuple(map(self.resolved, what.arguments)))
        if what.arguments is not None:
            return what._replace(arguments=self._all(what.arguments))
        if what.scope is None:
            return what if (found := self._member(what.word)) is None else found
        if (owner := self._member(what.scope.word, only_types=True)) is None:
            return what._replace(scope=what.scope._replace(arguments=self._all(what.scope.arguments)))
        if (found := Instance(owner, self._evaluator, self._count)._member(what.word)) is None:
            raise not_understood(what)
        return found

    def initializer(self) -> tuple[str, Node, Instance]:
        """The struct that its constructor fills, the braces that it gives it, and the instance that they belong to."""
        constructors = [one for one in self._members if one.type == "function_definition"]
        lists = [parts(part) for one in constructors for part in parts(one) if part.type == "field_initializer_list"]
        if len(lists) == 1 == len(lists[0]):
            struct, braces = parts(lists[0][0])[0], parts(lists[0][0])[-1]
            return text_of(struct).rpartition("::")[2].strip(), braces, self
        bases = [base for clause in parts(self._struct) if clause.type == "base_class_clause" for base in parts(clause)]
        if constructors or not bases:
            raise NotUnderstood(f"the constructor of `{self._word}` is not understood")
        return Instance(self.resolved(name(bases[-1])), self._evaluator, self._count).initializer()

    def _all(self, arguments: tuple[Term, ...] | None) -> tuple[Term, ...] | None:
        return arguments and tuple(map(self.resolved, arguments))

    def _member(self, word: str, *, only_types: bool = False) -> Term | None:
        if word in self._arguments:
            self._count()
            return self._arguments[word]
        for member in self._members:
            is_type = member.type == "alias_declaration"
            own, value = ("name", "type") if is_type else ("declarator", "default_value")
            if (is_type or not only_types) and (named := member.child_by_field_name(own)) and text_of(named) == word:
                self._count()
                return self.resolved(term(field(member, value)))
        return None


def _members(body: Node) -> Iterator[Node]:
    """rocPRIM hides them from its documentation behind an `#ifndef`."""
    for member in parts(body):
        if member.type == "preproc_ifdef" and "DOXYGEN" in text_of(field(member, "name")):
            yield from parts(member)
        else:
            yield member
