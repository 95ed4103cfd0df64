"""What one `class` statement declares, and what it says about its fields."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from setpoint.pysource.comments import field_comment
from setpoint.pysource.docstrings import clean_docstring, parse_docstring
from setpoint.pysource.fields import Attribute, FieldDeclaration, attribute_field, parameter_fields
from setpoint.pysource.literals import StringLiteral, leading_string
from setpoint.pysource.modules import Definition, FunctionDefinition, Module
from setpoint.pysource.syntax import line_range


@dataclass(frozen=True)
class Mention:
    """One place where a class documents a name.

    Attributes:
        name: The documented name.
        part: Which part of the class's docs has it. Only a repeat within one part is a duplicate.
        text: The description.
        lines: Where it is, from its first line to the end of the string that holds it.
        type: The type stated beside the name.
        default: The default stated beside the name.
    """

    name: str
    part: str
    text: str
    lines: range
    type: str | None = None
    default: str | None = None


class Class(Definition):
    """A class's own declarations, without those that it inherits."""

    def __init__(self, node: ast.ClassDef, module: Module, scope: str) -> None:
        super().__init__(node, module, scope)
        self.header = range(node.lineno, max(node.lineno + 1, node.body[0].lineno))
        self.bases = node.bases
        self.options = {keyword.arg: keyword.value for keyword in node.keywords}  # as in `total=False`
        self.metaclass = self.options.get("metaclass")
        self.attributes: list[Attribute] = []
        self.members: set[str] = set()
        for suite in _suites(node):
            self._read(suite)

    def _read(self, suite: list[ast.stmt]) -> None:
        for index, statement in enumerate(suite):
            match statement:
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                    self.members.add(name)
                    continue
                case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=value):
                    declared: list[tuple[str, ast.expr | None]] = [(name, annotation)]
                case ast.Assign(targets=targets, value=value):
                    declared = [(target.id, None) for target in targets if isinstance(target, ast.Name)]
                    unpacked = (part for target in targets for part in getattr(target, "elts", []))
                    self.members.update(part.id for part in unpacked if isinstance(part, ast.Name))
                case _:
                    continue
            docstring = leading_string(suite[index + 1 : index + 2], self.module.source)
            for name, hint in declared:
                self.members.add(name)
                self.attributes.append(Attribute(name, line_range(statement), hint, value, docstring, suite[0].lineno))

    @property
    def inner_scope(self) -> str:
        return f"{self.qualname}."

    @property
    def has_docstring(self) -> bool:
        return bool(self.docstring and self.docstring.text.strip())

    @cached_property
    def constructor(self) -> FunctionDefinition | None:
        """Its own `__init__`."""
        for method in reversed(self.module.definitions.get(f"{self.inner_scope}__init__", [])):
            if isinstance(method, FunctionDefinition) and method.line in self.lines:
                return method
        return None

    @cached_property
    def methods(self) -> list[FunctionDefinition]:
        named = (self.module.definitions.get(self.inner_scope + name, []) for name in sorted(self.members))
        return [
            each
            for found in named
            for each in found
            if isinstance(each, FunctionDefinition) and each.line in self.lines
        ]

    @cached_property
    def parameters(self) -> dict[str, FieldDeclaration] | None:
        """The named parameters of its own `__init__`, or None if it has no such method."""
        if self.constructor is None:
            return None
        return {field.name: field for field in parameter_fields(self.constructor.arguments)}

    @cached_property
    def fields(self) -> dict[str, FieldDeclaration]:
        """The fields that its body declares."""
        return {field.name: field for field in map(attribute_field, self.attributes) if field}

    @cached_property
    def constants(self) -> dict[str, ast.expr]:
        """The values of the attributes that are not fields."""
        return {each.name: each.value for each in self.attributes if each.value and not attribute_field(each)}

    @cached_property
    def attribute_docs(self) -> dict[str, str]:
        """The text of the string under each attribute that has one. Of two for one name, the later counts."""
        in_source_order = sorted(self.attributes, key=lambda attribute: attribute.lines.start)
        return {each.name: clean_docstring(each.docstring.text) for each in in_source_order if each.docstring}

    @cached_property
    def comments(self) -> dict[str, str]:
        """The comment that describes each field that has one."""
        found = {name: field_comment(self.module.source, field.lines) for name, field in self.fields.items()}
        return {name: text for name, text in found.items() if text}

    @cached_property
    def mentions(self) -> list[Mention]:
        """Everything that documents a name: strings under attributes, `help` options, and docstring entries."""
        found = []
        for attribute in self.attributes:
            if (string := attribute.docstring) and string.text.strip():
                # The branches of an `if` may each declare the field, so each is a part of its own.
                found.append(
                    Mention(attribute.name, f"strings from line {attribute.branch}", string.text, string.lines)
                )
        for field in self.fields.values():
            if field.help:
                text = field.help.value if isinstance(field.help, ast.Constant) else ""
                found.append(Mention(field.name, "help", str(text), line_range(field.help)))
        if self.docstring:
            found += _docstring_mentions(self.docstring, "class")
        if self.constructor and self.constructor.docstring:
            found += _docstring_mentions(self.constructor.docstring, "init")
        return sorted(found, key=lambda mention: mention.lines.start)

    @cached_property
    def loosely_described(self) -> set[str]:
        """The names that a docstring gives with a type in brackets, even in an entry too irregular to be read."""
        docstrings = [each.docstring for each in (self, self.constructor) if each and each.docstring]
        pattern = r"(?m)(?:^|\),) *+(\w++)(?: :)? \("
        return {name for docstring in docstrings for name in re.findall(pattern, docstring.text)}

    # Method bodies are not kept, so the properties below search the class's text.

    @cached_property
    def _text(self) -> str:
        return "\n".join(self.module.source.line(line) or "" for line in range(self.line, self.lines.stop))

    @cached_property
    def assigned(self) -> set[str]:
        """The attributes that its methods set."""
        pattern = r"""\bself\.(\w+)(?=(?:, *self\.\w+)*\s*(?::[^=\n]+)?=(?!=))|setattr(?:__)?\(\s*self,\s*["'](\w+)"""
        return {plain or quoted for plain, quoted in re.findall(pattern, self._text)}

    @cached_property
    def method_parameters(self) -> set[str]:
        """The words in the signatures of its methods."""
        return set(re.findall(r"\w+", " ".join(re.findall(r"\bdef \w+\((.*?)\)\s*(?:->|:)", self._text, re.DOTALL))))

    @cached_property
    def tested(self) -> set[str]:
        """The words in the conditions of its methods."""
        methods = self._text.partition("def ")[2]
        return set(re.findall(r"\w+", " ".join(re.findall(r"\b(?:if|elif) (.*)", methods))))

    @cached_property
    def stores_any_keyword(self) -> bool:
        """Whether its constructor makes an attribute of whatever it is given."""
        constructor = r"def __(?:post_)?init__\([^)]*\*\*(\w+)(?:(?!\bdef ).)*?\1\.items\(\)(?:(?!\bdef ).)*?setattr\("
        return re.search(constructor, self._text, re.DOTALL) is not None

    @cached_property
    def keywords(self) -> set[str]:
        """The names that its methods look up in a mapping, as in `kwargs.pop("name")`."""
        return set(re.findall(r"""(?:\.(?:get|pop|setdefault)\(\s*|\w\[)["'](\w+)["']""", self._text))


def classes_in(module: Module) -> list[Class]:
    """Every class of a file in the order of the source, those inside functions and other classes included."""
    classes = [each for named in module.definitions.values() for each in named if isinstance(each, Class)]
    return sorted(classes, key=lambda cls: cls.line)


def _suites(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Each run of statements in a class's own scope: its body, and the branches of any `if` or `try` in it."""
    for part in ("body", "orelse", "finalbody"):
        if suite := getattr(node, part, None):
            yield suite
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _suites(child)


def _docstring_mentions(docstring: StringLiteral, owner: str) -> Iterator[Mention]:
    line_numbers = docstring.line_numbers()
    for entry in parse_docstring(docstring.text).entries:
        if not entry.name.startswith("*"):
            lines = range(line_numbers[entry.line], docstring.lines.stop)
            yield Mention(entry.name, f"{owner} {entry.kind}", entry.description, lines, entry.type, entry.default)
