"""What Sphinx puts into a page before it tests it: included files, and the docstrings that autodoc shows."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from setpoint.tools.examples.live_objects import member, namespace, string_attribute
from setpoint.tools.examples.model import Omission, Passage
from setpoint.tools.examples.passages import DocstringCollector, shown_path
from setpoint.tools.examples.sphinx_conf import SphinxProject
from setpoint.tools.markup import read_options, regions, split_lines, unquoted

_NAMES = (
    r"(?:py:)?(?:current)?module|include|autosummary"
    r"|auto(?:module|class|exception|function|decorator|method|property|attribute|data)"
)
_DIRECTIVE = re.compile(rf" *\.\. +({_NAMES})::(.*)")
_MAX_INCLUDES = 1000


@dataclass(frozen=True)
class _Directive:
    index: int
    name: str
    argument: str
    options: dict[str, str]


class Inserter:
    """Fills in the pages of one project.

    `find` gives the module's name and the object for a dotted name, or None. `read` gives a page, or None.
    """

    def __init__(
        self,
        project: SphinxProject,
        docstrings: DocstringCollector,
        find: Callable[[str], tuple[str, object] | None],
        read: Callable[[str], Passage | None],
    ) -> None:
        self.project, self.docstrings, self.find, self.read = project, docstrings, find, read
        self.omissions: list[Omission] = []
        self._module = ""
        self._includes = 0

    def filled(self, page: Passage, inside: tuple[str, ...] = ()) -> Passage:
        """`inside` are the files that include this one."""
        inserts: list[tuple[int, Passage]] = []
        for directive in _directives(page):
            if directive.name == "include":
                found = self._included(page, directive, (*inside, page.path))
            else:
                found = self._documented(page, directive)
            inserts += [(directive.index, replace(each, conf=page.conf)) for each in found]
        return replace(page, inserts=tuple(inserts))

    def _omit(self, page: Passage, directive: _Directive, reason: str) -> None:
        self.omissions.append(Omission(page.path, page.lines[directive.index], reason))

    def _included(self, page: Passage, directive: _Directive, inside: tuple[str, ...]) -> Iterator[Passage]:
        name, options = directive.argument, directive.options
        if name.startswith("<") or options.keys() & {"literal", "code"}:
            return
        folder = self.project.folder if name.startswith("/") else os.path.dirname(page.path)
        path = shown_path(os.path.join(folder, name.lstrip("/")))
        self._includes += 1
        other = None if path in inside or self._includes > _MAX_INCLUDES else self.read(path)
        part = other and _part(other, {key: unquoted(value) for key, value in options.items()})
        if part is None:
            self._omit(page, directive, "it is in a file, or a part of one, that cannot be included")
        else:
            yield self.filled(replace(part, markup=page.markup, conf=page.conf), inside)

    def _documented(self, page: Passage, directive: _Directive) -> Iterator[Passage]:
        name = directive.argument.partition("(")[0].strip().replace("::", ".")
        if directive.name.endswith("module"):
            self._module = "" if name == "None" else name
        if directive.name == "autosummary":
            if "toctree" in directive.options:
                self._omit(page, directive, "it is in a page that `autosummary` writes: make its module a target")
        elif directive.name.startswith("auto"):
            names = [name, f"{self._module}.{name}"] if "." in name else [f"{self._module}.{name}", name]
            for each in names[::-1] if directive.name == "automodule" else names:
                if found := self.find(each):
                    yield from self._docstrings(each, *found, self._options(directive))
                    return
            self._omit(page, directive, "it is in the docstring of something that cannot be imported")

    def _options(self, directive: _Directive) -> dict[str, Any]:
        values = self.project.values
        options = {"member-order": values.get("autodoc_member_order"), **values.get("autodoc_default_options", {})}
        options |= directive.options
        return {name: value for name, value in options.items() if value is not False and f"no-{name}" not in options}

    def _docstrings(self, name: str, module: str, value: object, options: dict[str, Any]) -> Iterator[Passage]:
        content = options.get("class-doc-from", self.project.values.get("autoclass_content"))
        yield from self.docstrings.of_object(name, module, value)
        if inspect.isclass(value) and content in ("both", "init"):
            yield from self.docstrings.of_object(f"{name}.__init__", module, member(value, "__init__"))
        if "members" in options and (inspect.isclass(value) or inspect.ismodule(value)) and name.count(".") < 20:
            for key in _members(value, options):
                yield from self._docstrings(f"{name}.{key}", module, member(value, key), options | {"members": ""})


def _members(owner: object, options: dict[str, Any]) -> list[str]:
    def listed(option: str) -> list[str]:
        return re.findall(r"\w+", options[option]) if isinstance(options.get(option), str) else []

    own = namespace(owner)
    if inspect.ismodule(owner):
        defined = [key for key, value in own.items() if string_attribute(value, "__module__") == owner.__name__]
        public = own.get("__all__", [key for key in defined if not key.startswith("_")])
    else:
        public = [key for key in (dir(owner) if "inherited-members" in options else own) if not key.startswith("_")]
    keys = [*(listed("members") or public)]
    for option, pattern in (("special-members", r"__\w+__"), ("private-members", r"_(?!_\w+__$)\w+")):
        if option in options:
            keys += listed(option) or [key for key in own if re.fullmatch(pattern, key)]
    keys = [key for key in keys if key not in listed("exclude-members") and not inspect.ismodule(member(owner, key))]
    return keys if options.get("member-order") == "bysource" else sorted(keys)


def _directives(page: Passage) -> Iterator[_Directive]:
    lines = split_lines(page.text, page.markup)
    for region in regions(lines, page.markup):
        if region.head is not None and re.fullmatch(_NAMES, region.directive):
            yield _Directive(region.head, region.directive, region.argument, region.options)
        elif region.is_rst:
            for index in region.body:
                if found := _DIRECTIVE.match(lines[index]):
                    options, _ = read_options(lines, index + 1, region.body.stop, 0)
                    yield _Directive(index, found[1], found[2].strip(), options)


def _part(page: Passage, options: dict[str, str]) -> Passage | None:
    """What the options of `include` leave of a page. None if they do not fit it."""
    try:
        kept = slice(*(int(options[key]) if key in options else None for key in ("start-line", "end-line")))
        text, lines = "\n".join(page.text.split("\n")[kept]), page.lines[kept]
        start = text.index(after := options.get("start-after", "")) + len(after)
        end = text.index(options["end-before"], start) if "end-before" in options else len(text)
    except ValueError:
        return None
    return replace(page, text=text[start:end], lines=lines[text.count("\n", 0, start) : text.count("\n", 0, end) + 1])
