"""The rules, for one class."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from setpoint.diagnostics.codes import LintCode
from setpoint.diagnostics.hints import closest, shortened
from setpoint.diagnostics.model import Detail, Diagnostic, Origin
from setpoint.pysource.classes import Class, Mention
from setpoint.pysource.fields import FieldDeclaration
from setpoint.pysource.index import Lineage, SourceIndex
from setpoint.pysource.modules import Module
from setpoint.pysource.syntax import last_name
from setpoint.tools.ignore_comments import IGNORE_COMMENT, silences
from setpoint.tools.lint import defaults, kinds
from setpoint.tools.lint.choices import stale_choices
from setpoint.tools.lint.dotted_defaults import other_name
from setpoint.tools.lint.schemas import fields_of, is_config_class, section_classes
from setpoint.tools.lint.settings import LintSettings
from setpoint.tools.lint.subclasses import ignored_assignments

_PLACEHOLDERS: tuple[object, ...] = (-1, 0, "", "auto", [], (), {})
_DOCS_DECORATOR = re.compile(r"(?i)(?:^|_)docs?(?:$|_)|docstring")


def in_reading_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sorted by position, and without the repeats that arise when several classes inherit a mistake."""

    def position(diagnostic: Diagnostic) -> tuple[str, int, int]:
        at = diagnostic.origin or Origin("")
        return at.source, at.line or 0, at.column or 0

    return sorted(dict.fromkeys(diagnostics), key=position)


class ClassCheck:
    """Compares one class with its docs. `values` are defaults that are known from the running program."""

    def __init__(
        self, lineage: Lineage, index: SourceIndex, settings: LintSettings, values: Mapping[str, object] | None = None
    ) -> None:
        self.cls = lineage.classes[0]
        self.lineage = lineage
        self.index = index
        self.settings = settings
        self.values = values or {}
        self.fields = fields_of(lineage)
        self.documented = {mention.name for cls in lineage.classes for mention in cls.mentions}
        self.is_config = values is not None or is_config_class(self.cls, index)

    def findings(self) -> Iterator[Diagnostic]:
        # Another class may well describe its attributes and not its constructor.
        listed = {each.name for each in self.cls.mentions if each.part.endswith("parameter")}
        if self.settings.strict or (self.documented if self.is_config else listed) & self.fields.keys():
            yield from self.undocumented(inherited=self.settings.strict)
        yield from self.incorrect()

    def undocumented(self, *, inherited: bool, sections: Collection[str] = ()) -> Iterator[Diagnostic]:
        """`sections` are the fields that the running program shows to have a documented class as their type."""
        for name, (field, owner) in self.fields.items():
            if name in self.documented or (owner is not self.cls and not inherited) or _generates_docs(owner):
                continue
            if any(name in cls.comments for cls in self.lineage.classes):
                continue
            if self.settings.strict or not (name in sections or self._needs_no_entry(field, owner)):
                message = f"`{owner.name}.{name}` is not documented"
                help = "describe it in the class's docstring, or in a string under the field"
                yield from self._finding("undocumented-field", message, name, field.lines, help, owner)

    def _needs_no_entry(self, field: FieldDeclaration, owner: Class) -> bool:
        if field.name.startswith("_") or not field.settable or field.name in owner.loosely_described:
            return True
        return any(cls.has_docstring or cls.mentions for cls in section_classes(field, owner, self.index))

    def incorrect(self) -> Iterator[Diagnostic]:
        first: dict[tuple[str, str], Mention] = {}
        for mention in self.cls.mentions:
            if not self.is_config and not mention.part.endswith("parameter"):
                continue
            if (earlier := first.setdefault((mention.name, mention.part), mention)) is not mention:
                message = f"`{self.cls.name}.{mention.name}` is documented twice"
                help = f"merge this with the description on line {earlier.lines.start}"
                yield from self._finding("duplicate-documented-field", message, mention.name, mention.lines, help)
            elif mention.name in self.fields:
                yield from self._default(mention, *self.fields[mention.name])
                yield from self._type(mention, *self.fields[mention.name])
            elif self.lineage.complete and not self._is_other_member(mention):
                near = closest(mention.name, [name for name in self.fields if name not in self.documented])
                if self._may_take_any_name() and not (near or self.settings.strict):
                    continue
                message = f"`{self.cls.name}` documents `{mention.name}`, but has no such field"
                help = f"did you mean `{near}`?" if near else "remove the entry, or add the field"
                yield from self._finding("unknown-documented-field", message, mention.name, mention.lines, help)

    def ignored_defaults(self) -> Iterator[Diagnostic]:
        for attribute, declarer, remedy in ignored_assignments(self.lineage):
            message = (
                f"Python ignores the default that `{self.cls.name}` gives `{attribute.name}`,"
                f" and takes the field from `{declarer.name}`"
            )
            yield from self._finding("ignored-default", message, attribute.name, attribute.lines, remedy)

    def _may_take_any_name(self) -> bool:
        passes_on = not self.is_config and self.cls.constructor and self.cls.constructor.variadics
        return bool(passes_on) or self.cls.stores_any_keyword

    def _is_other_member(self, mention: Mention) -> bool:
        name = mention.name
        if mention.part.startswith(("strings", "help")) or name == "None":  # numpydoc's way to say that there is none
            return True
        if self.cls.constructor and name in self.cls.constructor.variadics:
            return True
        maker = next(
            (cls for cls in self.lineage.classes if cls.fields or cls.constructor or "__new__" in cls.members), None
        )
        if maker and not maker.fields and not maker.constructor:  # its `__new__` may take anything
            return True
        if not self.is_config and any(name in cls.method_parameters for cls in self.lineage.classes):
            return True  # a module's docstring often describes its `forward`
        if f"_{name}" in self.fields:  # attrs takes a private field under its name without the underscore
            return True
        return not self.settings.strict and any(
            name in cls.members or name in cls.assigned or name in cls.keywords or name in (cls.parameters or ())
            for cls in self.lineage.classes
        )

    def _default(self, mention: Mention, field: FieldDeclaration, owner: Class) -> Iterator[Diagnostic]:
        statements = defaults.stated_defaults(mention)
        if not statements:
            return
        names = [other_name(text, field.default, owner.module, self.index) for text in statements if field.default]
        if names and all(names):
            truth = f"its default is `{shortened(names[0] or '')}`"
        elif field.default is None and field.name not in self.values:
            if any(defaults.stated_value(text, self.index) in (defaults.UNKNOWN, None) for text in statements):
                return
            truth = "it has no default"
        else:
            actual = self.values.get(field.name, defaults.UNKNOWN)
            if actual is defaults.UNKNOWN and field.default:
                actual = defaults.evaluate(field.default, owner.module, self.index)
            if actual is defaults.UNKNOWN or self._is_computed(field.name, actual):
                return
            if isinstance(actual, str) and not actual.isprintable():  # a docstring's layout swallows a tab or a newline
                return
            if not all(defaults.contradicts(text, actual, self.index) for text in statements):
                return
            truth = f"its default is `{shortened(actual if isinstance(actual, defaults.EnumMember) else repr(actual))}`"
        stated = shortened(" ".join(statements[0].split()))
        message = f"`{self.cls.name}.{field.name}` is documented to default to `{stated}`, but {truth}"
        yield from self._finding("wrong-documented-default", message, field.name, mention.lines, _remedy(field, owner))

    def _is_computed(self, name: str, default: object) -> bool:
        """Whether the default is a placeholder for a value computed later. The docs may state that value instead."""
        if default is None or default in (..., "deprecated", "warn"):  # the words mark a default that will change
            return True
        is_placeholder = not isinstance(default, bool | float) and default in _PLACEHOLDERS
        if is_placeholder and not self.is_config:
            return name in self.cls.tested
        return is_placeholder and any(cls.parameters is None and name in cls.assigned for cls in self.lineage.classes)

    def _type(self, mention: Mention, field: FieldDeclaration, owner: Class) -> Iterator[Diagnostic]:
        annotation = field.annotation
        if mention.type and annotation and kinds.conflicts(mention.type, annotation, owner.module, self.index):
            stated, declared = shortened(mention.type), shortened(ast.unparse(annotation))
            message = f"`{self.cls.name}.{field.name}` is documented as `{stated}`, but declared as `{declared}`"
        elif annotation and (stale := stale_choices(mention, annotation, owner.module, self.index)):
            message = f"`{self.cls.name}.{field.name}` {stale}"
        else:
            return
        yield from self._finding("wrong-documented-type", message, field.name, mention.lines, _remedy(field, owner))

    def _finding(
        self, code: LintCode, message: str, name: str, lines: range, help: str, cls: Class | None = None
    ) -> Iterator[Diagnostic]:
        cls = cls or self.cls
        field, owner = self.fields.get(name, (None, None))
        comment_lines = [*cls.header, *lines, *(field.lines if field and owner is cls else ())]
        if not self.settings.reports(code) or _is_ignored(code, cls.module, comment_lines):
            return
        source = cls.module.source
        origin, excerpt = Origin(source.name), None
        if (text := source.line(lines.start)) is not None:
            word = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) or re.search(r"\S.*|$", text)
            assert word
            origin, excerpt = Origin(source.name, lines.start, word.start() + 1), (text, word.start(), len(word[0]))
        yield Diagnostic(code, "error", message, origin, _detail=Detail(excerpt, help=help))


def _generates_docs(cls: Class) -> bool:
    """Whether its docstring is completed at import, as by Hugging Face's `@auto_docstring`."""
    return "__doc__" in cls.members or any(_DOCS_DECORATOR.search(last_name(each)) for each in cls.decorators)


def _is_ignored(code: str, module: Module, lines: list[int]) -> bool:
    """Whether one of the lines has a `# setpoint: ignore` comment that names this code, or names none."""
    # Finding the comments tokenizes the whole file, so the line's text is searched first.
    marked = (line for line in lines if IGNORE_COMMENT.search(module.source.line(line) or ""))
    return any(silences(module.comments.get(line, ""), code) for line in marked)


def _remedy(field: FieldDeclaration, owner: Class) -> str:
    source = owner.module.source
    return f"correct the description, or the field at {Origin(source.name, field.lines.start if source.text else None)}"
