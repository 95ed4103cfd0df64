"""`add_arguments` and `from_namespace`, for programs that keep their own argparse parser."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, TypeVar, Unpack, overload

from setpoint.api.argparse.flags import Flags
from setpoint.api.argparse.flat_fields import Setting, excluded, report_shared_names, settings_of
from setpoint.api.argparse.namespaces import keep_record, read_namespace, record_name, records_of
from setpoint.api.argparse.naming import Naming, adopted_defaults, attribute_names
from setpoint.api.argparse.parses import DeferredFlag, FlagUse, Parse, add_step, steps_of
from setpoint.api.argparse.records import ParseRecord, Preview, Replay, fail, python_edit, schema_key
from setpoint.api.argparse.stored_flags import choice_words, is_among_choices, is_stored_by_argparse
from setpoint.api.argparse.whole_parser import WholeParser
from setpoint.api.program import Options, Program
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import Finding, Report
from setpoint.diagnostics.spans import DEFAULTS, ENVIRONMENT, FILES, FLAGS, Source
from setpoint.engine.loader import Loader
from setpoint.formats.edits import Edit
from setpoint.formats.nodes import KeyPath, dotted
from setpoint.schema.shapes import REQUIRED, UNTYPED

T = TypeVar("T")

_PARSERS_DEFAULT = Source("the parser's default", DEFAULTS)


def add_arguments(
    parser: argparse._ActionsContainer,
    schema: Callable[..., Any],
    /,
    *,
    flat: bool = False,
    prefix: str = "",
    exclude: Iterable[str] = (),
    config: bool = False,
    documented_only: bool = False,
    **options: Unpack[Options],
) -> None:
    """Give a parser a flag for each field of a schema. `parse_args` then gives decoded values and defaults.

    A field's `metadata["argparse_meta"]` gives keywords of `add_argument`, and its flags as `arg_names`.

    Args:
        parser: A parser, or one of its groups. A flag that it already has is left alone, and sets its field.
        schema: A dataclass, an attrs class, a pydantic model or a TypedDict. With `Config` or `dict`, the parser's
            own arguments are the fields, and a file may add other keys.
        flat: Leave the sections' names out: `--lr` and `args.lr` in place of `--optimizer.lr`.
        prefix: A word before each name: with `teacher`, `--teacher-lr` and `args.teacher_lr`.
        exclude: Fields or sections that get no flag, by name or by dotted path.
        config: Also add `--config FILE` and `--cfg FILE`. The files lie below the flags.
        documented_only: Give no flag to a field that has no description.
        **options: As for `load`. `from_namespace` uses them too.

    Raises:
        ConfigError: If two fields would have one attribute, but differ in type or default.
    """
    if "-" not in parser.prefix_chars:
        raise ValueError("the flags start with `--`, so the parser's `prefix_chars` must include `-`")
    loader, naming = Program(schema, options).loader, Naming(flat, prefix)
    if loader.catalog.root is UNTYPED:
        excluded((), exclude)
        WholeParser(parser, loader, options, config=config)
    else:
        bridge = _Bridge(parser, loader, options, naming, exclude=exclude, documented_only=documented_only)
        if config:
            bridge.flags.add_config()
        bridge.excuse_required_flags(parser, has_files=config)
    if isinstance(parser, argparse.ArgumentParser):  # its own pattern takes `-1e-3` for a flag
        parser._negative_number_matcher = re.compile(r"-\.?(\d|inf$)")


@overload
def from_namespace(
    schema: Callable[..., T],
    args: argparse.Namespace,
    /,
    *,
    prefix: str | None = ...,
    leftovers: Literal[False] = ...,
    **options: Unpack[Options],
) -> T: ...
@overload
def from_namespace(
    schema: Callable[..., T],
    args: argparse.Namespace,
    /,
    *,
    prefix: str | None = ...,
    leftovers: Literal[True],
    **options: Unpack[Options],
) -> tuple[T, argparse.Namespace]: ...
def from_namespace(
    schema: Callable[..., Any],
    args: argparse.Namespace,
    /,
    *,
    prefix: str | None = None,
    leftovers: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Resolve a config from a Namespace. What the program changed after parsing overrides the flags.

    Args:
        schema: The type wanted back, or `Resolved[...]` of it.
        args: The result of `parse_args`, or any Namespace whose attributes are named after the fields.
        prefix: The one that `add_arguments` was given, where the parser has the schema more than once.
        leftovers: Return a pair: the config, and a Namespace of the attributes that are not its fields.
        **options: As for `load`.

    Raises:
        ConfigError: With every mistake that was found.
    """
    if not hasattr(args, "__dict__"):
        raise TypeError(f"expected a Namespace, such as `parse_args` returns, not a `{type(args).__name__}`")
    program, record, rest = read_namespace(schema, args, options, prefix)
    result = record.load(program.loader)
    program.warn(result)
    config = program.deliver(result)
    return (config, rest) if leftovers else config


class _Bridge:
    """One schema on one parser. Flags only collect their words; all are decoded together when the parse ends."""

    def __init__(
        self,
        parser: argparse._ActionsContainer,
        loader: Loader,
        options: Options,
        naming: Naming,
        *,
        exclude: Iterable[str],
        documented_only: bool,
    ) -> None:
        self._loader = loader
        self._settings = settings = settings_of(loader.catalog, loader.options.default, loader.options.secrets)
        left_out = excluded(settings, exclude)
        if documented_only:
            left_out |= {path for path, setting in settings.items() if not setting.entry.description}
        wanted = [setting for path, setting in settings.items() if path not in left_out]
        remedy = "rename one, or name one in `exclude=`"
        if naming.flat:
            remedy = "rename one, name one in `exclude=`, or leave out `flat=`"
        report = Report()
        report_shared_names({setting: naming.attribute(setting) for setting in wanted}, report, remedy)
        report.check()

        self._names = attribute_names(parser, settings, naming, left_out)
        self._attributes = set(self._names.values())
        self._adopted = adopted_defaults(parser, self._names)
        by_name: dict[str, list[Setting]] = {}
        for setting in wanted:
            by_name.setdefault(self._names[setting.path], []).append(setting)
        # The settings of each attribute that the parser lacks.
        self._added = {name: sharing for name, sharing in by_name.items() if sharing[0].path not in self._adopted}
        self._stored = {setting.path for setting in wanted if is_stored_by_argparse(setting)}
        self._left_out = left_out
        self._declared = _declared_defaults(self._added)
        self._with_choices = [one for sharing in self._added.values() for one in sharing if one.meta.get("choices")]
        self._required: list[argparse.Action] = []  # those that argparse no longer asks for

        guessed = {path: Naming(naming.flat).attribute(setting) for path, setting in settings.items()}
        record = ParseRecord(
            self._names,
            schema_key(loader.catalog),
            options,
            {path: self._names.get(path, "") for path in settings if self._names.get(path) != guessed[path]},
            below=tuple(self._parsers_defaults(parser)),
        )
        preview = self._preview(record)
        self._set_by_variables = {name for path, name in self._names.items() if preview.is_overridden(path)}
        added = {name: self._flags_default(sharing[0], preview) for name, sharing in self._added.items()}
        seen = {self._names[path]: repr(default) for path, default in self._adopted.items()}
        seen |= {name: repr(default) for name, default in added.items()}
        self._before_parsing = replace(record, seen=seen, absent=preview.absent)

        self._name = record_name(loader.catalog, steps_of(parser), naming.prefix)
        add_step(parser, self._name, self._attributes, self)
        self.flags = Flags(parser, self._attributes, naming)
        self.flags.add_settings(by_name, added)

    def __deepcopy__(self, memo: object) -> _Bridge:
        return self  # a parse does not change it

    def excuse_required_flags(self, parser: argparse._ActionsContainer, *, has_files: bool) -> None:
        """One that a file or a variable may fill is asked for only when the parse ends."""
        for action in parser._actions:
            if action.required and action.dest in self._added and (has_files or action.dest in self._set_by_variables):
                action.required = False
                self._required.append(action)

    def _parsers_defaults(self, parser: argparse._ActionsContainer) -> list[Edit]:
        declared = {path: value for path, value in self._declared.items() if not self._settings[path].may_be_absent}
        defaults = {}
        for path, default in (declared | self._adopted).items():
            if default is not argparse.SUPPRESS and default is not None:  # both only say that the flag has none
                defaults[path] = default
        for path, name in self._names.items():
            if name in parser._defaults:
                defaults[path] = parser._defaults[name]
        return [
            python_edit(path, default, _PARSERS_DEFAULT)
            for path, default in defaults.items()
            if default is not None or _may_default_to_none(self._settings[path])
        ]

    def _preview(self, record: ParseRecord) -> Preview:
        """What argparse stores for an excluded field, or by `argparse_meta`, need not fit until `from_namespace`.

        The program may convert it first.
        """
        preview = record.preview(self._loader, self._settings)
        unchecked = self._left_out | self._stored
        if unchecked and preview.errors():
            return record.without(unchecked).preview(self._loader, self._settings)
        return preview

    def _flags_default(self, setting: Setting, preview: Preview) -> Any:
        """What the Namespace has without the flag. A declared default of None stays, though it sets nothing."""
        is_as_declared = setting.path in self._stored or preview.has_fields_default(setting.path)
        if "default" in setting.meta and is_as_declared:
            return setting.meta["default"]
        return preview.values[setting.path]

    def show(self, parse: Parse, parsers: list[argparse.ArgumentParser], args: argparse.Namespace) -> None:
        uses = parse.uses_for(parsers)
        given = self._given(uses, args)
        record = self._extended(self._record_on(args), parse, args, uses, given)
        preview = self._preview(record)
        if not preview.errors():
            self._show(preview, args, given)

    def finish(self, parse: Parse, parsers: list[argparse.ArgumentParser]) -> None:
        """Decode what the parse collected, show the values on its Namespace, and keep the record there."""
        args = parse.namespace
        uses = parse.uses_for(parsers)
        given = self._given(uses, args)
        has_flags = bool(given) or any(self.flags.owns(use.action) for use in uses)
        earlier = self._record_on(args)
        if earlier is not self._before_parsing and not has_flags and self._is_untouched(earlier, parse):
            return
        record = self._extended(earlier, parse, args, uses, given)
        preview = self._preview(record)
        if findings := tuple(self._outside_choices(preview)):
            record = replace(record, findings=findings)
            preview = self._preview(record)
        errors = preview.errors()
        if not errors:
            self._ask_for_required(parsers[0], preview, given)
            self._show(preview, args, given)
            record = replace(record, absent=preview.absent, nones=self._doubtful_nones(preview, given))
        elif has_flags:  # otherwise the program may have no use for this schema, and `from_namespace` reports them
            fail(parsers[0], errors)
        seen = {name: repr(getattr(args, name)) for name in self._attributes if hasattr(args, name)}
        keep_record(args, self._name, replace(record, seen=seen))

    def _outside_choices(self, preview: Preview) -> Iterator[Finding]:
        """argparse checks only the words of a flag."""
        for setting in self._with_choices:
            node = preview.node_at(setting.path)
            if node is None or node.source.rank not in (FILES, ENVIRONMENT):
                continue
            if not is_among_choices(preview.values[setting.path], setting):
                message = f"`{dotted(setting.path)}` expects {listed(choice_words(setting), 'or')}"
                yield Finding("invalid-value", "error", message, node, notes=["these are the `choices` of its flag"])

    def _ask_for_required(self, parser: argparse.ArgumentParser, preview: Preview, given: dict[str, str]) -> None:
        filled = {*given, *(name for path, name in self._names.items() if preview.is_overridden(path))}
        if lacking := ["/".join(action.option_strings) for action in self._required if action.dest not in filled]:
            parser.error(f"the following arguments are required: {', '.join(lacking)}")

    def _doubtful_nones(self, preview: Preview, given: dict[str, str]) -> dict[KeyPath, bool]:
        """Without its record, an attribute's None is a value just where the field's annotation takes one."""
        nones = {}
        for path, name in self._names.items():
            setting = self._settings[path]
            is_value = name in given or not preview.has_fields_default(path)
            has_flags_none = self._before_parsing.seen.get(name) == repr(None) or path in self._left_out
            has_other_default = setting.entry.default not in (None, REQUIRED)
            if (
                has_flags_none
                and has_other_default
                and setting.takes_none
                and is_value != setting.is_annotated_optional
            ):
                nones[path] = is_value
        return nones

    def _record_on(self, args: argparse.Namespace) -> ParseRecord:
        """That of the earlier parses into this Namespace, or else that of the parser's defaults."""
        record = records_of(args).get(self._name)
        return record if isinstance(record, ParseRecord) else self._before_parsing

    def _is_untouched(self, earlier: ParseRecord, parse: Parse) -> bool:
        """Whether this parse has neither added an attribute of the schema's, nor set one."""
        values = {name: getattr(parse.namespace, name) for name in self._attributes if hasattr(parse.namespace, name)}
        return all(name in earlier.seen and value is parse.initial.get(name) for name, value in values.items())

    def _given(self, uses: list[FlagUse], args: argparse.Namespace) -> dict[str, str]:
        """The attributes that the program's flags or another schema's have set, each with its flag."""
        given: dict[str, str] = {}
        for use in uses:
            action = use.action
            if self.flags.owns(action):
                given.pop(action.dest, None)  # the later flag wins
                continue
            if action.dest not in self._attributes or not hasattr(args, action.dest):
                continue
            is_undecoded = isinstance(action, DeferredFlag) and getattr(args, action.dest) is action.default
            if not is_undecoded:
                given[action.dest] = use.flag
        return given

    def _extended(
        self, earlier: ParseRecord, parse: Parse, args: argparse.Namespace, uses: list[FlagUse], given: dict[str, str]
    ) -> ParseRecord:
        """The record with this parse on top. Parses into one Namespace add up."""
        defaults, by_hand, by_flag, afterwards = [], [], [], []
        for path, name in self._names.items():
            if not hasattr(args, name):
                continue
            value = getattr(args, name)
            if name in parse.changed:
                afterwards.append(python_edit(path, parse.changed[name], Source(f"args.{name}", FLAGS)))
            elif name in given:
                by_flag.append(python_edit(path, value, Source(f"flag {given[name]}", FLAGS)))
            elif repr(value) == earlier.seen.get(name):
                continue
            elif self._was_set_between_parses(name, earlier, parse) or not parse.is_default(name, value):
                by_hand.append(python_edit(path, value, Source(f"args.{name}", FLAGS)))
            elif value is not None or self._is_none_meant(path, earlier):
                defaults.append(python_edit(path, value, _PARSERS_DEFAULT))
        record = replace(
            earlier,
            replay=parse.memory.setdefault(self._name, Replay(earlier.replay.factory_results)),  # a pipe reads once
            findings=(),
            files=(*earlier.files, *self.flags.files(uses)),
            below=(*earlier.below, *defaults),
            above=(*earlier.above, *by_hand, *self.flags.edits(uses), *by_flag, *afterwards),
        )
        return self._with_defaults_of_present_sections(record)

    def _with_defaults_of_present_sections(self, record: ParseRecord) -> ParseRecord:
        """A declared default must not bring an optional section, or another member of a union, into being."""
        waiting = [path for path in self._declared if self._settings[path].may_be_absent]
        if not waiting:
            return record
        preview = self._preview(record)
        due = [path for path in waiting if preview.has_field(path) and preview.has_fields_default(path)]
        edits = [python_edit(path, self._declared[path], _PARSERS_DEFAULT) for path in due]
        return replace(record, below=(*record.below, *edits))

    def _was_set_between_parses(self, name: str, earlier: ParseRecord, parse: Parse) -> bool:
        if earlier is self._before_parsing or name not in earlier.seen or name not in parse.initial:
            return False
        return parse.initial[name] is getattr(parse.namespace, name)

    def _is_none_meant(self, path: KeyPath, earlier: ParseRecord) -> bool:
        """None from `set_defaults` can be a value. As the default of a flag added later, it only says there is none."""
        return self._names[path] in earlier.seen and _may_default_to_none(self._settings[path])

    def _show(self, preview: Preview, args: argparse.Namespace, given: dict[str, str]) -> None:
        """Of settings that share an attribute, it shows one that was set."""
        shown = {
            name: self._flags_default(setting, preview)
            for name, (setting, *_) in self._added.items()
            if setting.path not in self._stored
        }
        for path, name in self._names.items():
            if name not in given and preview.is_overridden(path):
                shown[name] = preview.values[path]
        for name, value in shown.items():
            if value is not argparse.SUPPRESS:
                setattr(args, name, value)


def _declared_defaults(added: dict[str, list[Setting]]) -> dict[KeyPath, Any]:
    """Those of `argparse_meta` that are values."""
    defaults = {setting.path: setting.meta.get("default") for sharing in added.values() for setting in sharing}
    return {path: value for path, value in defaults.items() if value is not None and value is not argparse.SUPPRESS}


def _may_default_to_none(setting: Setting) -> bool:
    """None must not bring an optional section, or another member of a union, into being."""
    return setting.takes_none and not setting.may_be_absent
