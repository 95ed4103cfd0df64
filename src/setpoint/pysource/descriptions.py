"""The summary and field descriptions of a live class or function."""

import functools
import inspect
import sys
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.pysource.class_source import ClassSource, find_source
from setpoint.pysource.classes import Class
from setpoint.pysource.declaration import Declaration
from setpoint.pysource.docstrings import parse_docstring
from setpoint.pysource.modules import Definition

# Where dataclasses, attrs, pydantic and TypedDict list a class's fields.
_FIELD_LISTS = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__", "__required_keys__")


@dataclass(frozen=True)
class Docs:
    """What a class or function says about itself.

    Attributes:
        summary: The docstring's first paragraph on one line, or "".
        fields: The description of each documented name, which need not be a field that exists.
        comments: Of one class, the comments on its fields. They count only where nothing else describes a field.
    """

    summary: str
    fields: Mapping[str, str]
    comments: Mapping[str, str] = field(default_factory=dict)


def describe(owner: object) -> Docs:
    """Read the docs of a class, with what it inherits, or of a function, a method, a partial or a callable object."""
    summary = ""
    fields: dict[str, str] = {}
    comments: dict[str, str] = {}
    for docs in _layers(owner):
        comments = {**docs.comments, **comments}
        summary = summary or docs.summary
        for name, description in docs.fields.items():
            if description:
                fields.setdefault(name, _unescape(description))
    return Docs(_unescape(summary), fields | {name: text for name, text in comments.items() if name not in fields})


def _unescape(text: str) -> str:
    # Text that was written for argparse has its percent signs doubled.
    return text.replace("%%", "%")


def _layers(owner: object) -> Iterator[Docs]:
    """Everything that documents `owner`, in order of precedence."""
    owner = typing.get_origin(owner) or owner
    if isinstance(owner, functools.partial):
        yield _read(vars(owner).get("__doc__"))
        yield from _layers(owner.func)
    elif isinstance(owner, type):
        yield from _class_layers(owner)
    elif isinstance(owner, Declaration):
        for definition in owner.definitions:
            yield from _source_layers(definition)
    elif inspect.isroutine(owner):
        yield _read(inspect.getdoc(owner))
    elif callable(owner):
        if inspect.isfunction(call := type(owner).__call__):
            yield _read(call.__doc__)
        yield from _class_layers(type(owner))
    elif own_text := getattr(owner, "__dict__", {}).get("__doc__"):  # a parser's command has its description there
        yield _read(own_text)


def _class_layers(cls: type) -> Iterator[Docs]:
    if _package(cls) == "builtins" and _is_standard(cls):
        return
    yield from _own_layers(cls)
    is_schema = any(hasattr(cls, field_list) for field_list in _FIELD_LISTS)
    for base in cls.__mro__[1:]:
        if _has_fields(base) or (_package(base) == _package(cls) and not _is_standard(base)):
            yield from _own_layers(base)
        elif not is_schema and not _is_standard(base):
            # Another package's base may well take the arguments, but its summary is about that package.
            yield from (Docs("", docs.fields) for docs in _own_layers(base))


def _own_layers(cls: type) -> Iterator[Docs]:
    if _package(cls) == "pydantic":  # `RootModel` has a field, but its docs are about pydantic
        return
    source = find_source(cls)
    if source:
        yield Docs("", source.definition.attribute_docs, source.definition.comments)
    yield _read(_written_docstring(cls), getattr(vars(cls).get("__init__"), "__doc__", None))
    if "__required_keys__" in vars(cls):
        # A TypedDict's MRO leaves out its bases, and before Python 3.12 only the source may name them.
        yield from _typed_dict_layers(vars(cls).get("__orig_bases__") or (list(source.bases()) if source else []), cls)


def _typed_dict_layers(bases: Sequence[object], child: type) -> Iterator[Docs]:
    # Unlike in an MRO, a TypedDict's later bases override its earlier ones.
    for base in reversed(bases):
        base = typing.get_origin(base) or base
        if isinstance(base, ClassSource):
            yield from _source_layers(base.definition)
            yield from _typed_dict_layers(list(base.bases()), child)
        elif isinstance(base, type) and "__required_keys__" in vars(base) and base is not child:
            yield from _own_layers(base)


def _source_layers(definition: Definition) -> Iterator[Docs]:
    if isinstance(definition, Class):
        yield Docs("", definition.attribute_docs, definition.comments)
    methods = definition.methods if isinstance(definition, Class) else ()
    init = next((method.docstring for method in methods if method.name == "__init__"), None)
    yield _read(definition.docstring and definition.docstring.text, init and init.text)


def _read(docstring: object, init_docstring: object = None) -> Docs:
    parsed, init = (parse_docstring(text if isinstance(text, str) else "") for text in (docstring, init_docstring))
    fields: dict[str, str] = {}
    # A parameter's entry wins: an attribute of the same name may be something that is derived from it.
    for entry in sorted(parsed.entries + init.entries, key=lambda entry: entry.kind != "parameter"):
        if entry.description:
            fields.setdefault(entry.name.lstrip("*"), entry.description)
    return Docs(parsed.summary, fields)


def _written_docstring(cls: type) -> str:
    """The class's own docstring, but not the signature that is generated for a dataclass or named tuple."""
    docstring = vars(cls).get("__doc__")
    if not isinstance(docstring, str):
        return ""
    is_signature = docstring.startswith(f"{cls.__name__}(") and docstring.endswith(")")
    return "" if is_signature else docstring


def _has_fields(cls: type) -> bool:
    return any(vars(cls).get(field_list) for field_list in _FIELD_LISTS)


def _package(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def _is_standard(cls: type) -> bool:
    # The name of the module is not enough: a class made by `exec` claims to be from `builtins`.
    module = sys.modules.get(cls.__module__)
    return _package(cls) in sys.stdlib_module_names and getattr(module, cls.__name__, None) is cls
