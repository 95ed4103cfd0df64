"""The keyword arguments that a class or a function takes, as far as its source makes that certain."""

from __future__ import annotations

import ast
import collections.abc
import re
from dataclasses import dataclass, field

from setpoint.pysource.classes import Class
from setpoint.pysource.fields import OPAQUE, FieldDeclaration, parameter_fields
from setpoint.pysource.forwarding import forwarding_of
from setpoint.pysource.index import SourceIndex
from setpoint.pysource.modules import Definition, FunctionDefinition
from setpoint.pysource.syntax import last_name

EMPTY_BASES = {"object", "ABC", "Generic", "Protocol", *collections.abc.__all__}
# Any other decorator may change the arguments.
_KEEPS_ARGUMENTS = re.compile(
    r"(?i)register|export|doc|^(?:dataclass|removed|final|override|total_ordering|staticmethod|classmethod|lru_cache|cache"
    r"|no_grad|typechecked|beartype|jaxtyped|experimental|deprecated|set_module|runtime_checkable|contextmanager)$"
)


@dataclass
class Signature:
    """What a call may pass by name.

    Attributes:
        parameters: Each one, with the definition that declares it.
        is_closed: Whether any other name is a mistake.
        computed: The fields with `init=False`.
    """

    parameters: dict[str, tuple[FieldDeclaration, Definition]] = field(default_factory=dict)
    is_closed: bool = False
    computed: set[str] = field(default_factory=set)


def signature_of(index: SourceIndex, callee: Definition) -> Signature | None:
    """None if something that the source does not show may stand between the call and the parameters."""
    if isinstance(callee, Class):
        return _of_class(index, callee)
    assert isinstance(callee, FunctionDefinition)
    if not _is_plain(callee):
        return None
    is_bound = "classmethod" in map(last_name, callee.decorators)
    return Signature(_parameters(callee, int(is_bound)), callee.arguments.kwarg is None)


def keeps_arguments(decorator: ast.expr) -> bool:
    return _KEEPS_ARGUMENTS.search(last_name(decorator)) is not None


def _is_plain(definition: Definition) -> bool:
    return all(map(keeps_arguments, definition.decorators))


def _parameters(function: FunctionDefinition, skipped: int) -> dict[str, tuple[FieldDeclaration, Definition]]:
    skipped = max(skipped, len(function.arguments.posonlyargs))
    return {each.name: (each, function) for each in parameter_fields(function.arguments, skipped)}


def _of_class(index: SourceIndex, cls: Class) -> Signature | None:
    order, is_whole = _method_order(index, cls)
    if any("__new__" in each.members or _intercepts_calls(index, each) for each in order):
        return None
    signature, withheld = Signature(), set[str]()
    may_generate = any(each.metaclass or "__init_subclass__" in each.members for each in order)
    while order:
        owner, *order = order
        constructor = owner.constructor
        if constructor and not _is_plain(constructor):  # only the names hold, and it may take others
            for name, (each, home) in _parameters(constructor, 1).items():
                signature.parameters.setdefault(name, (FieldDeclaration(name, each.lines, None, OPAQUE), home))
        if not _is_plain(owner) or (constructor and not _is_plain(constructor)):
            return signature if signature.parameters else None
        if _is_torch_module(owner):
            break
        if "__init__" not in owner.members:
            if _makes_constructor(owner):
                signature.parameters = _dataclass_fields([owner, *order]) | signature.parameters
                signature.is_closed = is_whole
                declared = (each for base in (owner, *order) for each in base.fields.values())
                signature.computed = {each.name for each in declared if not each.settable}
                return signature
            if may_generate and owner.fields:
                return signature if signature.parameters else None
            continue
        if constructor is None or owner.module.has_rivals(constructor.qualname):
            return signature if signature.parameters else None
        own = {name: entry for name, entry in _parameters(constructor, 1).items() if name not in withheld}
        signature.parameters = own | signature.parameters
        if constructor.arguments.kwarg is None:
            signature.is_closed = True
            return signature
        node = constructor.parsed()
        if not isinstance(node, ast.FunctionDef) or (step := forwarding_of(node, owner.name)) is None:
            return signature
        for name in step.taken:
            signature.parameters.setdefault(
                name, (FieldDeclaration(name, constructor.lines, None, ast.Constant(None)), owner)
            )
        withheld |= step.passed
        if step.parent is not None:
            if not isinstance(parent := index.origin(step.parent, owner.module), Class) or parent not in order:
                return signature
            order = order[order.index(parent) :]
    else:
        if not is_whole:
            return signature if signature.parameters else None
    signature.is_closed = True
    return signature


def _method_order(index: SourceIndex, cls: Class) -> tuple[list[Class], bool]:
    """The classes in which a method is looked for, up to the first that is not known, and whether that is all."""
    lineage = index.lineage(cls)
    bases = {
        each: [index.origin(base, each.module, each.scope, each.line) for base in each.bases]
        for each in lineage.classes
    }
    if all(isinstance(base, Class) or base in EMPTY_BASES for found in bases.values() for base in found):
        return list(lineage.classes), True
    order = [cls]
    while len(found := bases.get(order[-1], [])) > 0 and isinstance(found[0], Class) and found[0] not in order:
        if len(found) > 1 and found[0].constructor is None:
            break
        order.append(found[0])
        if len(found) > 1:  # the next may be either a base of this one, or the one beside it
            break
    return order, False


def _intercepts_calls(index: SourceIndex, cls: Class) -> bool:
    metaclass = index.origin(cls.metaclass, cls.module) if cls.metaclass else "type"
    if isinstance(metaclass, Class):
        lineage = index.lineage(metaclass)
        return not lineage.complete or any("__call__" in each.members for each in lineage.classes)
    return not isinstance(metaclass, str)


def _is_torch_module(cls: Class) -> bool:
    """It declares `**kwargs` only to refuse them, unless a subclass sets `call_super_init`."""
    return cls.name == "Module" and "call_super_init" in cls.members


def _makes_constructor(cls: Class) -> bool:
    marks = [decorator for decorator in cls.decorators if last_name(decorator) == "dataclass"]
    return bool(marks) and not any(keyword.arg == "init" for keyword in getattr(marks[0], "keywords", []))


def _dataclass_fields(order: list[Class]) -> dict[str, tuple[FieldDeclaration, Definition]]:
    decorated = [cls for cls in reversed(order) if cls.decorators]
    fields: dict[str, tuple[FieldDeclaration, Definition]] = {
        name: (each, cls) for cls in decorated for name, each in cls.fields.items()
    }
    return {name: entry for name, entry in fields.items() if entry[0].settable}
