"""`add_arguments` and `from_namespace`, for programs that keep their own argparse parser."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, TypeVar, Unpack, overload

from setpoint.api.argparse.flat_fields import Setting, excluded, report_shared_names, settings_of, share_a_name
from setpoint.api.argparse.hidden_records import DELETE, PREFIX, keep, records_of
from setpoint.api.argparse.hooks import ExactFlag, Listener, ListenerAction, Parse, at_end_of_parse, watch, word
from setpoint.api.argparse.namespaces import (
    PARSERS_DEFAULT,
    ParseRecord,
    is_default,
    python_edit,
    read,
    schema_key,
    schema_name,
)
from setpoint.api.argparse.replay import Replay
from setpoint.api.program import Options, Program
from setpoint.diagnostics.hints import listed
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import SET, ConfigName, Edit
from setpoint.formats.nodes import WORD, KeyPath, Node, ScalarNode, SequenceNode, dotted
from setpoint.output.descriptions import first_paragraph
from setpoint.schema.shapes import OMITTED, Items

T = TypeVar("T")

# It prints as nothing, and keeps `ArgumentDefaultsHelpFormatter` from adding the default, which may be a secret.
_NO_DEFAULT = "%(default).0s"


def add_arguments(
    parser: argparse._ActionsContainer,
    schema: Callable[..., Any],
    /,
    *,
    flat: bool = False,
    exclude: Iterable[str] = (),
    config: bool = False,
    documented_only: bool = False,
    **options: Unpack[Options],
) -> None:
    """Give a parser a flag for each field of a schema. `parse_args` then gives decoded values and defaults.

    Args:
        parser: A parser, or one of its groups. A flag that it already has is left alone, and sets its field.
        schema: A dataclass, an attrs class, a pydantic model or a TypedDict. `Config` and `dict` have no fields, so
            they get only the flags of `config`.
        flat: Leave the sections' names out: `--lr` and `args.lr` in place of `--optimizer.lr`.
        exclude: Fields or sections that get no flag, by name or by dotted path.
        config: Also add `--config FILE` and `--cfg FILE`. The files lie below the flags.
        documented_only: Give no flag to a field that has no description.
        **options: As for `load`. `from_namespace` uses them too.

    Raises:
        ConfigError: If two fields would have one flat name, but differ in type or default.
    """
    if "-" not in parser.prefix_chars:
        raise ValueError("the flags start with `--`, so the parser's `prefix_chars` must include `-`")
    bridge = _Bridge(parser, schema, options, flat, exclude, documented_only)
    if config:
        bridge.add_config_flags()
    if isinstance(parser, argparse.ArgumentParser):  # its own pattern takes `-1e-3` for a flag
        parser._negative_number_matcher = re.compile(r"-\.?(\d|inf$)")


@overload
def from_namespace(
    schema: Callable[..., T],
    args: argparse.Namespace,
    /,
    *,
    leftovers: Literal[False] = ...,
    **options: Unpack[Options],
) -> T: ...
@overload
def from_namespace(
    schema: Callable[..., T], args: argparse.Namespace, /, *, leftovers: Literal[True], **options: Unpack[Options]
) -> tuple[T, argparse.Namespace]: ...
def from_namespace(
    schema: Callable[..., Any], args: argparse.Namespace, /, *, leftovers: bool = False, **options: Unpack[Options]
) -> Any:
    """Resolve a config from a Namespace. What the program changed after parsing overrides the flags.

    Args:
        schema: The type wanted back, or `Resolved[...]` of it.
        args: The result of `parse_args`, or any Namespace whose attributes are named after the fields.
        leftovers: Return a pair: the config, and a Namespace of the attributes that are not its fields.
        **options: As for `load`.

    Raises:
        ConfigError: With every mistake that was found.
    """
    if not hasattr(args, "__dict__"):
        raise TypeError(f"expected a Namespace, such as `parse_args` returns, not a `{type(args).__name__}`")
    program, record, rest = read(schema, args, options)
    result = record.load(program.loader)
    program.warn(result)
    config = program.deliver(result)
    return (config, rest) if leftovers else config


class _Bridge:
    """One schema on one parser. Flags only collect their words; all are decoded together when the parse ends."""

    def __init__(
        self,
        parser: argparse._ActionsContainer,
        schema: Any,
        options: Options,
        flat: bool,
        exclude: Iterable[str],
        documented_only: bool,
    ) -> None:
        self.parser = parser
        self.loader = Program(schema, options).loader
        self.settings = settings_of(self.loader.catalog, self.loader.default, self.loader.secrets)
        self.keys = {path: path[-1] if flat else ".".join(path) for path in self.settings}
        left_out = excluded(self.settings, exclude)
        if documented_only:
            left_out |= {path for path, setting in self.settings.items() if not setting.entry.description}
        wanted = [path for path in self.settings if path not in left_out]
        if flat:
            report = Report()
            remedy = "rename one, name one in `exclude=`, or leave out `flat=`"
            report_shared_names([self.settings[path] for path in wanted], report, remedy)
            report.check()
        self.names = self._attribute_names(left_out)
        self.theirs = self._adopt_flags()
        self.ours: dict[str, list[KeyPath]] = {}  # the settings of each flag that we add
        for path in wanted:
            if path not in self.theirs:
                self.ours.setdefault(self.keys[path], []).append(path)
        self.initial = self._initial_record(options)
        values, _ = self.initial.preview(self.loader)
        self.initial.seen.update((key, repr(values[paths[0]])) for key, paths in self.ours.items())
        self.name = PREFIX + schema_name(self.loader.catalog)
        while any(action.dest == self.name for action in parser._actions):
            self.name += "_"
        at_end_of_parse(parser, self.name, self._end)
        self._add_flags(values)
        self.initial.defaults = {action.dest: action.default for action in parser._actions}

    def _attribute_names(self, left_out: set[KeyPath]) -> dict[KeyPath, str]:
        """A field with no flag still takes the attribute of its name, unless that means another setting."""
        users: dict[str, list[Setting]] = {}
        for path, key in self.keys.items():
            users.setdefault(key, []).append(self.settings[path])
        free = {key for key, same in users.items() if share_a_name(same) and all(s.path in left_out for s in same)}
        return {path: key for path, key in self.keys.items() if path not in left_out or key in free}

    def _adopt_flags(self) -> dict[KeyPath, Any]:
        """Find the settings that the parser already has an argument for. Returns their defaults."""
        flags = self.parser._option_string_actions
        defaults: dict[KeyPath, Any] = {}
        for path, key in self.names.items():
            self.names[path] = next((flags[flag].dest for flag in _spellings(key) if flag in flags), key)
            for action in self.parser._actions:
                if action.dest == self.names[path]:
                    defaults.setdefault(path, action.default)
        return defaults

    def _initial_record(self, options: Options) -> ParseRecord:
        unusual = [path for path in self.settings if self.names.get(path) != self.keys[path]]
        record = ParseRecord(" ".join(f"{dotted(path)}={self.names.get(path, '')}" for path in unusual))
        record.settings = self.settings
        record.schema, record.options, record.names = schema_key(self.loader.catalog), options, self.names
        record.seen = {self.names[path]: repr(default) for path, default in self.theirs.items()}
        record.replay, record.actions = Replay(), self.parser._actions
        # A flag's own default of None only says that it has none.
        defaults = {path: v for path, v in self.theirs.items() if v is not argparse.SUPPRESS and v is not None}
        declared = self.parser._defaults
        defaults |= {path: declared[name] for path, name in self.names.items() if name in declared}
        record.below = tuple(
            python_edit(path, default, PARSERS_DEFAULT)
            for path, default in defaults.items()
            if is_default(self.settings[path], default)
        )
        return record

    def _add_flags(self, values: dict[KeyPath, Any]) -> None:
        groups: dict[KeyPath, argparse._ActionsContainer] = {(): self.parser}
        claimed = {flag for key in self.ours for flag in _spellings(key)}
        for key, paths in self.ours.items():
            path, setting, text = paths[0], self.settings[paths[0]], _help([self.settings[path] for path in paths])
            if path[:-1] not in groups and isinstance(self.parser, argparse.ArgumentParser):  # groups do not nest
                about = first_paragraph(setting.group.description)
                about = about.replace("%", "%%") if "%(prog)" in about else about  # only then is it formatted
                groups[path[:-1]] = self.parser.add_argument_group(dotted(path[:-1]), about or None)
            add = partial(self._add, groups.get(path[:-1], self.parser), dest=key, default=values[path])
            listing = any(isinstance(option, Items) for option in setting.shape.alternatives())
            shows_negation = setting.is_bool and values[path] is True and _negations(key)[0] not in claimed
            add(
                _spellings(key),
                partial(self._set, paths),
                None if shows_negation else text,
                nargs="?" if setting.is_bool else "*" if listing else None,
                const="true" if setting.is_bool else None,
                metavar=_metavar(setting),
            )
            if setting.is_bool:  # a field named `no_x` has the better claim to `--no-x`
                flags = [flag for flag in _negations(key) if flag not in claimed]
                self._adopt_negations(paths, flags)
                add(flags, partial(self._switch_off, paths), text if shows_negation else None, nargs=0)

    def _adopt_negations(self, paths: list[KeyPath], flags: list[str]) -> None:
        """The parser's own `--no-x` switches `x` off, even where it is stored as `no_x`."""
        for action in {self.parser._option_string_actions.get(flag) for flag in flags}:
            if action and action.nargs == 0 and action.dest not in self.names.values():
                watch(action, partial(self._switch_off, paths))

    def add_config_flags(self) -> None:
        flags = self.parser._option_string_actions
        taken = [flag for flag in ("--config", "--cfg") if flag in flags]
        # Only a field may keep such a name: a file given to any other flag would never be read.
        if len(taken) == 2 or any(flags[flag].dest not in self.names.values() for flag in taken):
            raise ValueError(f"config=True adds `--config` and `--cfg`, but the parser has {listed(taken)} already")
        text = "A YAML, JSON or TOML file. Later files override earlier ones, and flags override files."
        self._add(self.parser, ["--config", "--cfg"], self._file, text, dest=argparse.SUPPRESS, metavar="FILE")

    def _add(
        self, group: argparse._ActionsContainer, flags: list[str], listener: Listener, text: str | None, **options: Any
    ) -> None:
        """Add the flags that are still free. Only the first shows in the help."""
        for flag in dict.fromkeys(flags):
            if flag not in self.parser._option_string_actions:
                about = argparse.SUPPRESS if text is None else text.replace("%", "%%") + _NO_DEFAULT
                group.add_argument(
                    ExactFlag(flag), action=ListenerAction, listener=listener, help=about, type=word, **options
                )
                text = None

    def _record(self, args: argparse.Namespace) -> ParseRecord:
        """The record of the parse in progress. It goes on from that of an earlier parse into this Namespace."""
        record = records_of(args).get(self.name)
        if not isinstance(record, ParseRecord) or not record.is_open:
            record = (record if isinstance(record, ParseRecord) else self.initial).changed(is_open=True, actions=())
            record.replay = Replay(record.replay.factory_results)
            keep(args, self.name, record)
        return record

    def _set(self, paths: list[KeyPath], parser: Any, args: Any, flag: str, words: str | list[str]) -> None:
        source = Source(f"flag {flag}", FLAGS)
        items: list[Node] = [ScalarNode(word, WORD, source) for word in ([words] if isinstance(words, str) else words)]
        value = items[0] if len(items) == 1 else SequenceNode(items, source)
        self._record(args).above += tuple(Edit(SET, path, value, Span(source)) for path in paths)

    def _switch_off(self, paths: list[KeyPath], parser: Any, args: Any, flag: str, _: object) -> None:
        self._set(paths, parser, args, flag, "false")

    def _file(self, parser: Any, args: Any, flag: str, name: str) -> None:
        self._record(args).files += (ConfigName(name),)

    def _end(self, parses: list[Parse]) -> object:
        parser, args, used = parses[0]
        names = set(self.names.values())
        given = {a.dest: flag for a, flag in used.items() if a.dest in names and not isinstance(a, ListenerAction)}
        record = records_of(args).get(self.name)
        record = record if isinstance(record, ParseRecord) else self.initial
        if given or record.is_open:
            record = self._finish(parser, args, self._record(args), given)
        for parse in parses:  # argparse copies only the attributes of a subcommand's Namespace
            keep(parse.namespace, self.name, record)
        return DELETE if isinstance(args, argparse.Namespace) else self.name

    def _finish(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, record: ParseRecord, given: dict[str, str]
    ) -> ParseRecord:
        """`given` has the program's own flags that were used, by attribute."""
        for path, name in self.names.items():
            value = getattr(args, name, OMITTED)
            if value is OMITTED or (name not in given and repr(value) == record.seen.get(name)):
                continue
            if name in given:
                record.above += (python_edit(path, value, Source(f"flag {given[name]}", FLAGS)),)
            elif path not in self.theirs and not _has_default(parser, name, value):  # set by hand
                record.above = (python_edit(path, value, Source(f"args.{name}", FLAGS)), *record.above)
            elif record.says_something(self.settings[path], name, value):
                record.below += (python_edit(path, value, PARSERS_DEFAULT),)
        values, result = record.preview(self.loader)
        # The program may yet supply a missing value, so that is left for `from_namespace` to judge.
        errors = [d for d in result.diagnostics() if d.severity == "error" and d.code != "missing-value"]
        if errors:
            from setpoint.api.console import complain

            if not parser.exit_on_error:
                raise argparse.ArgumentError(None, "\n\n".join(map(str, errors)))
            complain(errors)
            parser.exit(2)
        # Of settings that share an attribute, it shows one that was set.
        shown = {name: paths[0] for name, paths in self.ours.items()}
        for path, name in self.names.items():
            if name not in given and result.draft is not None and result.is_overridden(path):
                shown[name] = path
        for name, path in shown.items():
            setattr(args, name, values[path])
        seen = {name: repr(getattr(args, name)) for name in self.names.values() if hasattr(args, name)}
        return record.changed(seen=seen, is_open=False)


def _has_default(parser: argparse.ArgumentParser, name: str, value: object) -> bool:
    """Whether the parser, or one of its subcommands, gives an attribute this default."""
    commands = [a.choices.values() for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    given = [action.default for action in parser._actions if action.dest == name]
    return any(value is default for default in [*given, parser._defaults.get(name, OMITTED)]) or any(
        _has_default(command, name, value) for group in commands for command in group
    )


def _spellings(key: str) -> list[str]:
    return [f"--{key.replace('_', '-')}", f"--{key}"]


def _negations(key: str) -> list[str]:
    sections, dot, name = key.rpartition(".")
    return _spellings(f"{sections}{dot}no_{name}") + _spellings(f"no_{key}")


def _metavar(setting: Setting) -> str:
    """The type, unless argparse would trip over its spaces and brackets when it wraps the usage."""
    options = list(setting.shape.alternatives())
    shape = options[0].item if len(options) == 1 and isinstance(options[0], Items) else options[0]
    if len(options) > 1 or not re.fullmatch(r"[\w{},.+-]+", shape.name) or shape.name == "Any":
        return "VALUE"
    return shape.name if shape.name.startswith("{") else shape.name.upper()


def _help(sharing: list[Setting]) -> str:
    description = next(filter(None, (setting.entry.description for setting in sharing)), "")
    shared = f"Sets {' and '.join(dotted(setting.path) for setting in sharing)}." if len(sharing) > 1 else ""
    return " ".join(filter(None, (first_paragraph(description), shared, sharing[0].entry.facts())))
