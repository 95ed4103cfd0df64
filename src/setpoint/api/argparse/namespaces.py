"""A Namespace as a source of settings: what a parser's flags said, and what the program did to it since."""

from __future__ import annotations

from argparse import Action, Namespace
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from setpoint.api.argparse.flat_fields import Setting, report_shared_names, settings_of
from setpoint.api.argparse.hidden_records import PREFIX, records_of, without_records
from setpoint.api.argparse.replay import Replay
from setpoint.api.program import Options, Program
from setpoint.argv.request import Request
from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import DEFAULT, DEFAULTS, FLAGS, Source, Span
from setpoint.engine.loader import Loader
from setpoint.engine.result import Result
from setpoint.formats import nodes
from setpoint.formats.edits import REPLACE, Edit
from setpoint.formats.nodes import KeyPath, ValueNode, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.encoder import section_for, stored_values
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.sections import Draft
from setpoint.schema.shapes import FAILED, OMITTED, UNTYPED

_ABSENT = "absent:"
PARSERS_DEFAULT = Source("the parser's default", DEFAULTS)


class ParseRecord:
    """What one parse saw.

    Its text is what a pickled Namespace still needs: a `path=attribute` for each setting that has an unusual name, and
    an `absent:path` for each section that is None though its defaults show.
    """

    settings: dict[KeyPath, Setting]
    schema: Any
    options: Options
    names: dict[KeyPath, str]  # the attribute that holds each setting
    replay: Replay
    actions: Sequence[Action] = ()  # the parser's, until a flag is used: its defaults may yet change
    defaults: dict[str, object]  # of those actions, as they were at first
    files: tuple[str, ...] = ()
    below: tuple[Edit, ...] = ()  # the parser's own defaults
    above: tuple[Edit, ...] = ()
    findings: tuple[Finding, ...] = ()
    seen: dict[str, str]  # the repr of each attribute, which also shows a change made in place
    absent: tuple[KeyPath, ...] = ()
    is_open = False  # its parse has not ended

    def __init__(self, unusual_names: str = "") -> None:
        self.unusual_names = unusual_names

    def __str__(self) -> str:
        return " ".join([self.unusual_names, *(_ABSENT + dotted(path) for path in self.absent)]).strip()

    def changed(self, **attributes: Any) -> ParseRecord:
        other = ParseRecord()
        vars(other).update(vars(self), **attributes)
        return other

    def load(self, loader: Loader) -> Result:
        return self.replay.loader(loader).load(self._request())

    def preview(self, loader: Loader) -> tuple[dict[KeyPath, Any], Result]:
        """Each setting's value, or None.

        No section is built: its class may insist on values that the program has yet to put on the Namespace.
        """
        loader = self.replay.loader(loader)
        result = loader.preview(self._request())
        values = {path: _built(result, path) for path in self.names}
        optional = dict.fromkeys(path[:-1] for path in self.names if self.settings[path].is_in_optional_section)
        self.absent = tuple(path for path in optional if _value_at(result.draft, path, loader.catalog) is None)
        return values | _declared_defaults(self.settings, self.absent, loader), result

    def _request(self) -> Request:
        return Request(self.files, self.above, self.findings, self.below)

    def is_later_default(self, name: str, value: object) -> bool:
        """Whether the value is one that the parser was given as a default after `add_arguments`."""
        is_now = any(action.dest == name and action.default is value for action in self.actions)
        return is_now and value is not self.defaults.get(name, OMITTED)

    def says_something(self, setting: Setting, name: str, default: object) -> bool:
        """None from `set_defaults` can be a value. As the default of a flag added later, it only says there is none."""
        return is_default(setting, default) and (default is not None or name in self.seen)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # a checkpoint must load without the schema, the files or this package

    def __deepcopy__(self, memo: object) -> ParseRecord:
        return self


def python_edit(path: KeyPath, value: Any, source: Source) -> Edit:
    at = Span(source)
    return Edit(REPLACE, path, ValueNode(value, at), at)


def _declared_defaults(
    settings: dict[KeyPath, Setting], sections: Collection[KeyPath], loader: Loader
) -> dict[KeyPath, Any]:
    """What the settings of these sections would be, if the sections were there."""
    parts: dict[KeyPath, Result] = {}
    values = {}
    for path, setting in settings.items():
        if (parent := path[:-1]) in sections:
            if parent not in parts:
                parts[parent] = loader.preview_part(nodes.MappingNode({}, {}, DEFAULT), setting.group.section, parent)
            values[path] = _built(parts[parent], path[-1:])
    return values


def _built(result: Result, path: KeyPath) -> Any:
    value = result.construct(_value_at(result.draft, path, result.catalog))
    return None if value is FAILED else value


def _value_at(value: Any, path: KeyPath, catalog: Catalog) -> Any:
    if not path:
        return value
    section = value.section if isinstance(value, Draft) else section_for(type(value), UNTYPED, catalog)
    if section is not None:
        value = value.values if isinstance(value, Draft) else stored_values(value, section)
        if section.inline and not section.matches(path[0]):
            return _value_at(value.get(section.inline.name), path, catalog)
    return _value_at(value.get(path[0]), path[1:], catalog) if isinstance(value, Mapping) else None


def is_unset(setting: Setting, value: object) -> bool:
    """argparse writes None for a flag that was not given. It is a value only where the field can hold it."""
    return value is None and not setting.takes_none


def is_default(setting: Setting, value: object) -> bool:
    """Whether a value that `set_defaults` gave says anything about the setting."""
    return not (is_unset(setting, value) or (value is None and setting.may_be_absent))


def read(schema: Any, args: Namespace, options: Options) -> tuple[Program, ParseRecord, Namespace]:
    """The program and the layers that a Namespace stands for, and the attributes that are no part of them."""
    attributes = {name: value for name, value in vars(args).items() if not name.startswith(PREFIX)}
    program = Program(schema, options)
    owner = schema_name(program.loader.catalog)
    key = schema_key(program.loader.catalog)
    records = [value for name, value in records_of(args).items() if name.rstrip("_") == PREFIX + owner]
    record = next((r for r in records if isinstance(r, ParseRecord) and r.schema == key), None)
    if record is not None:
        program = Program(schema, record.options | options)
    settings = settings_of(program.loader.catalog)
    report = Report()
    if record is None:
        if program.loader.catalog.root is UNTYPED:
            raise TypeError("with no schema, the Namespace must come from a parser that `add_arguments` was given")
        record = _reconstructed(settings, attributes, str(records[0]) if records else "", program.loader, report)
    names = {path: name for path, name in record.names.items() if name in attributes}
    for path in dict.fromkeys(leaf[:end] for leaf in settings for end in range(1, len(leaf))):
        whole = attributes.get(dotted(path))
        if dotted(path) not in names.values() and (isinstance(whole, Mapping) or is_section_class(type(whole))):
            names[path] = dotted(path)
    in_use = {path[:-1] for path, name in names.items() if attributes[name] is not None}
    edits, below = [], list(record.below)
    for path, name in sorted(names.items(), key=lambda item: len(item[0])):
        value = attributes[name]
        if repr(value) == record.seen.get(name):
            continue
        if path in settings and record.is_later_default(name, value):
            if record.says_something(settings[path], name, value):
                below.append(python_edit(path, value, PARSERS_DEFAULT))
            continue
        if value is None and name not in record.seen:
            setting = settings[path]
            # None must not bring an optional section, or another member of a union, into being.
            needless = path[:-1] not in in_use or setting.entry.default is None
            if is_unset(setting, value) or (setting.may_be_absent and needless):
                continue
        edits.append(python_edit(path, value, Source(f"args.{name}", FLAGS)))
    rest = without_records(args)
    for name in set(names.values()):
        delattr(rest, name)
    return (
        program,
        record.changed(above=(*record.above, *edits), below=tuple(below), findings=tuple(report.findings)),
        rest,
    )


def schema_key(catalog: Catalog) -> tuple[Any, ...]:
    """What `Train`, `Resolved[Train]` and a function of a `Train` have in common, whatever the codecs."""
    return tuple(getattr(option, "owner", option.name) for option in catalog.root.alternatives())


def schema_name(catalog: Catalog) -> str:
    return catalog.root.name.rstrip("_")


def _reconstructed(
    settings: dict[KeyPath, Setting], attributes: dict[str, Any], text: str, loader: Loader, report: Report
) -> ParseRecord:
    """The record of a Namespace that was unpickled or made by hand."""
    record, words = ParseRecord(), text.split()
    record.replay = Replay()
    record.names = names = _names(settings, attributes, dict(w.split("=", 1) for w in words if "=" in w), report)
    absent = {path[:-1] for path in settings if _ABSENT + dotted(path[:-1]) in words}
    defaults = _declared_defaults(settings, absent, loader)
    record.seen = {names[path]: repr(value) for path, value in defaults.items() if path in names}
    return record


def _names(
    settings: dict[KeyPath, Setting], attributes: dict[str, Any], unusual: dict[str, str], report: Report
) -> dict[KeyPath, str]:
    """Find each setting under its dotted path, or else its flat name."""
    names, flat = {}, []
    for path in settings:
        if dotted(path) in unusual:
            names[path] = unusual[dotted(path)]
        elif len(path) > 1 and dotted(path) in attributes:
            names[path] = dotted(path)
        elif path[-1] in attributes:
            flat.append(path)
    remedy = "give each nested one an attribute named by its dotted path"
    report_shared_names([settings[path] for path in flat], report, remedy)
    return names | {path: path[-1] for path in flat}
