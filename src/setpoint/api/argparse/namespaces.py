"""A Namespace as a source of settings: the record of its parse, and what the program did to it since."""

from __future__ import annotations

import copy
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from yaml.representer import Representer

from setpoint.api.argparse.flat_fields import Setting, report_shared_names, settings_of
from setpoint.api.argparse.naming import Naming, prefixed_name
from setpoint.api.argparse.parses import ParseStep
from setpoint.api.argparse.records import Note, ParseRecord, declared_defaults, python_edit, schema_key
from setpoint.api.program import Options, Program
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source
from setpoint.engine.loader import Loader
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.catalog import Catalog
from setpoint.schema.readers.dispatch import is_section_class
from setpoint.schema.shapes import UNTYPED

_PREFIX = "_setpoint_"  # of a note's attribute in a pickle. Alone, it names the attribute that has the records.
_RECORD_NAME = re.compile(r"(?P<schema>.*?)(\((?P<prefix>[^()]+)\))?_*")


class ParsedNamespace(Namespace):
    """A Namespace with the records of its parse.

    Programs print, save and pass on `vars(args)`, so the records are not in it: each parse makes a subclass that holds
    them. A copy has that class too. A pickle has the plain class, so that a checkpoint loads without this package.
    """

    _setpoint_: ClassVar[dict[str, ParseRecord]]
    _setpoint_plain_class: ClassVar[type[Namespace]]

    def __copy__(self) -> Namespace:
        return _instance_with(type(self), vars(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Namespace:
        other = _instance_with(type(self), {})
        memo[id(self)] = other
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        plain = _as_stored(self)
        if type(plain).__init__ is Namespace.__init__:  # this form names nothing that `torch.load` would refuse
            return type(plain), (), vars(plain)
        return copy.copy, (plain,)


def _as_stored(args: Namespace) -> Any:
    plain = without_records(args)
    records = records_of(args)
    prefixed = {schema for schema, prefix in map(_split, records) if prefix}
    for name, record in records.items():
        note = _note_of(record, args)
        if note or _split(name)[0] in prefixed:  # the names alone tell which prefixes the schema had
            setattr(plain, name, note)
    return plain


Representer.add_multi_representer(ParsedNamespace, lambda dumper, args: dumper.represent_data(_as_stored(args)))


def record_name(catalog: Catalog, steps: Iterable[ParseStep] = (), prefix: str = "") -> str:
    """Further schemas of this name and prefix, beside those of these steps, add a `_` each."""
    name, taken = _PREFIX + catalog.root.name.rstrip("_"), {step.name for step in steps}
    if prefix:
        name += f"({prefix})"
    while name in taken:
        name += "_"
    return name


def _split(name: str) -> tuple[str, str]:
    """A record's name as its schema alone gives it, and its prefix."""
    match = _RECORD_NAME.fullmatch(name)
    assert match is not None
    return match["schema"], match["prefix"] or ""


def records_of(args: object) -> dict[str, ParseRecord | str]:
    """Each record by its name. Of one that was pickled, only its note is left."""
    notes = {name: note for name, note in vars(args).items() if name.startswith(_PREFIX) and isinstance(note, str)}
    return notes | _live_records(args)


def _live_records(args: object) -> dict[str, ParseRecord]:
    return getattr(args, _PREFIX, None) or {}  # some classes give None for any attribute that they lack


def keep_record(args: object, name: str, record: ParseRecord) -> None:
    records = _live_records(args) | {name: record}
    if not isinstance(args, Namespace):  # argparse fills any object, and not every object's class can be changed
        setattr(args, _PREFIX, records)
        return
    plain = _plain_class(args)
    members = {_PREFIX: records, "_setpoint_plain_class": plain}
    args.__class__ = type(plain.__name__, (ParsedNamespace, plain), members)


def without_records(args: Any) -> Any:
    """A copy of the plain class."""
    if isinstance(args, Namespace):
        return _instance_with(_plain_class(args), _attributes(args))
    plain = copy.copy(args)
    for name in vars(args).keys() - _attributes(args).keys():
        delattr(plain, name)
    return plain


def _plain_class(args: Namespace) -> type[Namespace]:
    return args._setpoint_plain_class if isinstance(args, ParsedNamespace) else type(args)


def _instance_with(cls: type[Namespace], attributes: Mapping[str, Any]) -> Namespace:
    instance = object.__new__(cls)
    vars(instance).update(attributes)
    return instance


def _attributes(args: object) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if not name.startswith(_PREFIX)}


def _note_of(record: ParseRecord | str, args: object) -> str:
    return record if isinstance(record, str) else record.note(args)


class ReadNamespace(NamedTuple):
    """What a Namespace stands for. `leftovers` has the attributes that are no part of it."""

    program: Program
    record: ParseRecord
    leftovers: Namespace


def read_namespace(schema: Any, args: Namespace, options: Options, prefix: str | None = None) -> ReadNamespace:
    program = Program(schema, options)
    by_prefix = _records_by_prefix(args, program.loader.catalog)
    prefix = _chosen_prefix(prefix, list(by_prefix), program.loader.catalog.root.name)
    record = by_prefix.get(prefix, "")
    if isinstance(record, ParseRecord):
        program = Program(schema, record.options | options)
    attributes = _attributes(args)
    settings = settings_of(program.loader.catalog)
    if isinstance(record, str):
        record = _reconstructed(settings, attributes, Note.read(record), program.loader, prefix)
    if prefix and not by_prefix and not record.names:
        raise ValueError(f"the Namespace has no setting with the prefix `{prefix}`")
    names = {path: name for path, name in record.names.items() if name in attributes}
    names |= _whole_sections(settings, attributes, set(names.values()), prefix)
    changes = _changes(names, attributes, settings, record.seen)
    leftovers = without_records(args)
    for name in set(names.values()) - record.own:
        delattr(leftovers, name)
    return ReadNamespace(program, replace(record, above=(*record.above, *changes)), leftovers)


def _records_by_prefix(args: Namespace, catalog: Catalog) -> dict[str, ParseRecord | str]:
    """A schema's own records. Where there are none, the notes of the schemas of its name stand in."""
    wanted, key = record_name(catalog), schema_key(catalog)
    own: dict[str, ParseRecord | str] = {}
    stored: dict[str, ParseRecord | str] = {}
    namesakes: dict[str, ParseRecord | str] = {}
    for name, record in records_of(args).items():
        schema, prefix = _split(name)
        if schema != wanted:
            continue
        if isinstance(record, str):
            stored.setdefault(prefix, record)
        elif record.schema == key:
            own.setdefault(prefix, record)
        else:
            namesakes.setdefault(prefix, record.note(args))
    return (stored | own) or namesakes


def _chosen_prefix(given: str | None, known: list[str], schema: str) -> str:
    if given is None and len(known) == 1:
        return known[0]
    prefix = given or ""
    if known and prefix not in known:
        choices = listed([f'prefix="{each}"' for each in known], "or")
        raise ValueError(f"give {choices}, as `add_arguments` was given for `{schema}`")
    return prefix


def _whole_sections(
    settings: dict[KeyPath, Setting], attributes: dict[str, Any], taken: set[str], prefix: str
) -> dict[KeyPath, str]:
    """The sections that an attribute of their name gives as one object."""
    names = {}
    for path in dict.fromkeys(leaf[:end] for leaf in settings for end in range(1, len(leaf))):
        name = prefixed_name(dotted(path), prefix)
        value = attributes.get(name)
        if name not in taken and (isinstance(value, Mapping) or is_section_class(type(value))):
            names[path] = name
    return names


def _changes(
    names: dict[KeyPath, str], attributes: dict[str, Any], settings: dict[KeyPath, Setting], seen: dict[str, str]
) -> Iterator[Edit]:
    """An edit for each attribute that is not as the parse left it. A section comes before its fields."""
    sections_in_use = {path[:-1] for path, name in names.items() if attributes[name] is not None}
    for path in sorted(names, key=len):
        name = names[path]
        value = attributes[name]
        if repr(value) == seen.get(name):
            continue
        if value is None and name not in seen and not _is_set_to_none(settings[path], sections_in_use):
            continue
        yield python_edit(path, value, Source(f"args.{name}", FLAGS))


def _is_set_to_none(setting: Setting, sections_in_use: set[KeyPath]) -> bool:
    """argparse also writes None for a flag that was not given."""
    if not setting.is_annotated_optional:
        return False
    if not setting.may_be_absent:
        return True
    # None must not bring an optional section, or another member of a union, into being.
    return setting.path[:-1] in sections_in_use and setting.entry.default is not None


def _reconstructed(
    settings: dict[KeyPath, Setting], attributes: dict[str, Any], note: Note, loader: Loader, prefix: str
) -> ParseRecord:
    """The record of a Namespace that was unpickled or made by hand. A setting is under its dotted path or flat name."""
    if loader.catalog.root is UNTYPED:
        raise TypeError("with no schema, the Namespace must come from a parser that `add_arguments` was given")
    names: dict[KeyPath, str] = {}
    flat: dict[Setting, str] = {}
    for path, setting in settings.items():
        nested_names = [prefixed_name(dotted(path), prefix), Naming(False, prefix).attribute(setting)]
        flat_names = [Naming(True, prefix).attribute(setting), prefixed_name(path[-1], prefix)]
        if dotted(path) in note.unusual_names:
            names[path] = note.unusual_names[dotted(path)]
        elif len(path) > 1 and (found := [name for name in nested_names if name in attributes]):
            names[path] = found[0]
        elif found := [name for name in flat_names if name in attributes]:
            names[path] = flat[setting] = found[0]
    report = Report()
    report_shared_names(flat, report, "give each nested one an attribute named by its dotted path")
    absent = {path[:-1] for path in settings if dotted(path[:-1]) in note.absent}
    defaults = declared_defaults(settings.values(), absent, loader)
    seen = {names[path]: repr(value) for path, value in defaults.items() if path in names}
    for path, name in names.items():
        meta = settings[path].meta
        if dotted(path) in note.null:
            seen[name] = ""  # no value's repr, so None counts as a change
        elif dotted(path) in note.unset:
            seen[name] = repr(None)
        elif path[:-1] in absent and "default" in meta and repr(attributes.get(name)) == repr(meta["default"]):
            seen[name] = repr(meta["default"])
    return ParseRecord(names, seen=seen, findings=tuple(report.findings))
