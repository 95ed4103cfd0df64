"""A field as the source declares it: in a class's body, or as a parameter of `__init__`."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from setpoint.pysource.literals import StringLiteral
from setpoint.pysource.syntax import last_name, line_range, unquoted

_SPECIFIERS = {"field", "Field", "ib", "attrib"}
_HELP_KEYS = ("help", "description", "doc")

# The default of a field that may have one which the source does not show.
OPAQUE = ast.Name("<opaque>")


@dataclass(frozen=True, slots=True)
class Attribute:
    """A name that a class's body annotates or assigns.

    Attributes:
        name: The name.
        lines: The lines of the statement.
        annotation: Its type, if it has one.
        value: What is assigned, if anything is.
        docstring: The string under the statement, which Python discards and only the source has.
        branch: The first line of the body, or of the branch of an `if` or `try`, that holds the statement.
    """

    name: str
    lines: range
    annotation: ast.expr | None
    value: ast.expr | None
    docstring: StringLiteral | None
    branch: int


@dataclass(frozen=True)
class FieldDeclaration:
    """One declared setting.

    Attributes:
        name: The field's name.
        lines: The lines of its declaration.
        annotation: Its type, if it has one.
        default: The expression that gives its default, or None if it is required.
        help: The description inside the declaration, as in `field(metadata={"help": ...})`.
        settable: False for `init=False`.
        options: The keywords of its specifier, such as `alias`, and the entries of its `metadata` that setpoint reads.
    """

    name: str
    lines: range
    annotation: ast.expr | None
    default: ast.expr | None
    help: ast.expr | None = None
    settable: bool = True
    options: Mapping[object, ast.expr] = field(default_factory=dict, compare=False)


def attribute_field(attribute: Attribute) -> FieldDeclaration | None:
    """The field that an attribute declares, by an annotation or by a call such as `attr.ib()`."""
    name, annotation, value = attribute.name, attribute.annotation, attribute.value
    if annotation is None:
        is_field = is_specifier(value)
    else:
        is_field = last_name(unquoted(annotation)) not in ("ClassVar", "KW_ONLY") and not name.startswith("__")
    return _field(name, attribute.lines, annotation, value) if is_field else None


def parameter_fields(given: ast.arguments, skipped: int = 1) -> Iterator[FieldDeclaration]:
    """The named parameters of a function. By default, those after `self`."""
    positional = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    for parameter, default in list(zip([*positional, *given.kwonlyargs], defaults, strict=True))[skipped:]:
        yield _field(parameter.arg, line_range(parameter), parameter.annotation, default)


def is_specifier(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Call) and last_name(value) in _SPECIFIERS


def _field(name: str, lines: range, annotation: ast.expr | None, value: ast.expr | None) -> FieldDeclaration:
    calls = [value] if isinstance(value, ast.Call) else []
    if isinstance(annotation, ast.Subscript) and last_name(annotation) == "Annotated":
        calls += [marker for marker in getattr(annotation.slice, "elts", [])[1:] if isinstance(marker, ast.Call)]
    options: dict[object, ast.expr] = {}
    for call in calls:
        options |= _options(call)
    default = _specified_default(options) if value is None or is_specifier(value) else value
    settable = getattr(options.get("init"), "value", True) is not False
    help = next((options[key] for key in _HELP_KEYS if key in options), None)
    return FieldDeclaration(
        name, lines, annotation, default if settable else default or OPAQUE, help, settable, options
    )


def _options(call: ast.Call) -> dict[object, ast.expr]:
    """The keywords of a field specifier, with those of its `metadata` that setpoint reads."""
    options: dict[object, ast.expr] = {keyword.arg: keyword.value for keyword in call.keywords}
    if call.args and last_name(call) in {*_SPECIFIERS, "Doc"}:
        options["doc" if last_name(call) == "Doc" else "default"] = call.args[0]
    match options.get("metadata"):
        case ast.Dict(keys=keys, values=values):
            metadata = {getattr(key, "value", None): value for key, value in zip(keys, values, strict=True)}
        case ast.Call(keywords=keywords):
            metadata = {keyword.arg: keyword.value for keyword in keywords}
        case _:
            metadata = {}
    return options | {
        key: metadata[key] for key in (*_HELP_KEYS, "choices", "aliases", "omegaconf_ignore") if key in metadata
    }


def _specified_default(options: dict[object, ast.expr]) -> ast.expr | None:
    if factory := options.get("default_factory") or options.get("factory"):
        return factory.body if isinstance(factory, ast.Lambda) else ast.Call(factory, [], [])
    default = options.get("default", OPAQUE if None in options else None)
    return None if getattr(default, "value", None) is Ellipsis else default
