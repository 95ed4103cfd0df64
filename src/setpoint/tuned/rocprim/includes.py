"""Finds what a name means in a header and in those that it includes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from setpoint.diagnostics.model import ConfigError
from setpoint.diagnostics.spans import Source
from setpoint.tuned.rocprim.syntax import (
    TEXT,
    NotUnderstood,
    declarations,
    expression,
    field,
    parse,
    parts,
    read_text,
    text_of,
)
from setpoint.tuned.rocprim.terms import Parameter, Term, parameters, term

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_FILES = 500
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*"([^"\r\n]+)"')
_INTRODUCER = re.compile(r"(?:struct|class|enum|using|define|constexpr[\w: \t]*)\s+$")


class Struct(NamedTuple):
    """`parameters` is None if it is not a template."""

    parameters: tuple[Parameter, ...] | None


class Enum(NamedTuple):
    """Each enumerator, with the text of its value, which may be empty."""

    members: dict[str, str]


class AliasDefinition(NamedTuple):
    """A macro, a constant or a `using`. Only a `using` can have parameters."""

    value: Term
    parameters: tuple[Parameter, ...] | None = None


Definition = Struct | Enum | AliasDefinition


class IncludedHeaders:
    """Reads and parses a header only when a name needs it, since parsing them all would be slow."""

    def __init__(self, header: Source) -> None:
        self._sources = [header]
        # How many of the sources have had their includes followed. A text lies in no folder, so it has none.
        self._searched = int(header.name == TEXT)
        self._seen = {os.path.realpath(header.name)}
        self._found: dict[str, Definition | None] = {}
        self._structs: dict[str, Node | None] = {}

    def find(self, word: str) -> Definition | None:
        """The nearest definition. Raises NotUnderstood if there is one that is not understood."""
        if word not in self._found:
            found = (_definition(text, word) for text in self.texts(word))
            self._found[word] = next((one for one in found if one is not None), None)
        return self._found[word]

    def struct(self, word: str) -> Node | None:
        """The nearest definition of a struct, with its `template<...>` if it has one."""
        if word not in self._structs:
            defined = re.compile(rf"struct\s+{re.escape(word)}\s*[{{:/]")
            nodes = (node for text in filter(defined.search, self.texts(word)) for node in _index(text).get(word, []))
            self._structs[word] = next((node for node in nodes if _declared(node).type == "struct_specifier"), None)
        return self._structs[word]

    def enumerators(self, enum: str) -> list[str]:
        """The members of an enum. Empty if it is not found or not understood."""
        with suppress(NotUnderstood):
            if isinstance(found := self.find(enum), Enum):
                return list(found.members)
        return []

    def texts(self, word: str) -> Iterator[str]:
        """The texts of the headers that mention the word, the nearest first."""
        return (source.text for source in self._nearest_first() if word in source.text)

    def _nearest_first(self) -> Iterator[Source]:
        index = 0
        while True:
            while index == len(self._sources) and self._searched < len(self._sources):
                self._follow(self._sources[self._searched])
                self._searched += 1
            if index == len(self._sources):
                return
            yield self._sources[index]
            index += 1

    def _follow(self, source: Source) -> None:
        folder = os.path.dirname(os.path.realpath(source.name))
        for written in _INCLUDE.findall(source.text):
            # Headers that were copied out of their tree lie in one folder.
            paths = [os.path.join(folder, written), os.path.join(folder, os.path.basename(written))]
            if root := folder.rpartition(os.sep + written.partition("/")[0] + os.sep)[0]:
                paths.insert(1, os.path.join(root, written))  # `rocprim/block/...` starts at the include folder
            path = next(map(os.path.realpath, filter(os.path.isfile, paths)), None)
            if path and path not in self._seen and len(self._seen) < _MAX_FILES:
                self._seen.add(path)
                with suppress(ConfigError):  # what it would have defined is then reported as not found
                    self._sources.append(read_text(path))


@lru_cache(maxsize=256)  # the headers of one version include the same files
def _definition(text: str, word: str) -> Definition | None:
    uses = re.finditer(rf"{re.escape(word)}\b", text)
    if not any(map(_INTRODUCER.search, {text[max(0, use.start() - 40) : use.start()] for use in uses})):
        return None
    found = [_read_definition(node) for node in _index(text).get(word, [])]
    if any(other != found[0] for other in found):
        raise NotUnderstood(f"`{word}` has several definitions")
    return found[0] if found else None


@lru_cache(maxsize=16)
def _index(text: str) -> dict[str, list[Node]]:
    index: dict[str, list[Node]] = {}
    for node, _ in declarations(parse(text)):
        inner = _declared(node)
        if inner.type == "declaration" and "constexpr" in map(text_of, inner.children):
            declarator = inner.child_by_field_name("declarator")
            named = declarator and declarator.child_by_field_name("declarator")
        elif inner.type in ("preproc_def", "alias_declaration") or (
            inner.type.endswith("_specifier") and inner.child_by_field_name("body")
        ):
            named = inner.child_by_field_name("name")
        else:
            continue
        if named:
            index.setdefault(text_of(named), []).append(node)
    return index


def _declared(node: Node) -> Node:
    return parts(node)[-1] if node.type == "template_declaration" else node


def _read_definition(node: Node) -> Definition:
    inner = _declared(node)
    is_template = node.type == "template_declaration"
    # What a struct holds does not matter, and macros in there often defeat the grammar.
    is_struct = inner.type in ("struct_specifier", "class_specifier")
    has_error = (is_template and field(node, "parameters").has_error) if is_struct else node.has_error
    if has_error:
        raise NotUnderstood("a definition that it needs has a syntax error")
    own = parameters(node) if is_template else None
    if is_struct:
        return Struct(own)
    if inner.type == "enum_specifier":
        members = {}
        for member in parts(field(inner, "body")):
            value = member.child_by_field_name("value")
            if member.type != "enumerator":
                raise NotUnderstood(f"the members of `{text_of(field(inner, 'name'))}` depend on an `#if`")
            members[text_of(field(member, "name"))] = text_of(value) if value else ""
        return Enum(members)
    if inner.type == "preproc_def":
        return AliasDefinition(_macro(inner))
    value = field(inner, "type") if inner.type == "alias_declaration" else field(field(inner, "declarator"), "value")
    return AliasDefinition(term(value), own)


def _macro(node: Node) -> Term:
    value = expression(text_of(field(node, "value")))
    # A macro is pasted in as text, so a bare `1 + 2` has no value of its own.
    if value.type in ("binary_expression", "conditional_expression"):
        raise NotUnderstood(f"the macro `{text_of(field(node, 'name'))}` is not a single value")
    return term(value)
