"""What the methods of argparse's parsers do, and those of `HfArgumentParser` and its kin."""

from __future__ import annotations

from collections.abc import Callable

from setpoint.diagnostics.spans import Span
from setpoint.pysource.classes import Class
from setpoint.pysource.syntax import last_name
from setpoint.tools.project.tracing.class_flags import factory_flags, hugging_face_flags
from setpoint.tools.project.tracing.expressions import Tracing
from setpoint.tools.project.tracing.flags import ANY, REMAINDER, Flag, FlagSet
from setpoint.tools.project.tracing.names import Names
from setpoint.tools.project.tracing.readings import BY_HAND, FIRST_WORD, OUTSIDE, FlagReading
from setpoint.tools.project.tracing.values import (
    ARGV,
    UNKNOWN,
    WORD,
    WORDS,
    Arguments,
    Builtin,
    Factory,
    ImportedName,
    Leftover,
    Method,
    Parser,
    Subcommands,
    is_constant,
    let_out,
    options_of,
    truth_of,
)

HUGGING_FACE = "HfArgumentParser"
OF_CLASSES = (HUGGING_FACE, "TrlParser")

_TYPES: dict[object, Callable[[str], object]] = {Builtin(kind.__name__): kind for kind in (int, float, str)}
_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "help", "version")
_NARGS = {"REMAINDER": REMAINDER, "PARSER": REMAINDER, "OPTIONAL": "?", "ZERO_OR_MORE": "*", "ONE_OR_MORE": "+"}
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")
_HARMLESS = ("set_defaults", "get_default", "error", "exit", "print_help", "print_usage", "format_help", "format_usage")
_DESCRIBE = ("prog", "usage", "description", "epilog", "formatter_class", "title", "dataclass_types")
_PARSES = ("parse_args", "parse_known_args", "parse_intermixed_args", "parse_known_intermixed_args")
_PARSES_CLASSES = ("parse_args_into_dataclasses", "parse_args_and_config")
_PARSES_FILES = ("parse_yaml_file", "parse_json_file")
_OWN_WAYS = {"parse_known_args", "_parse_known_args", "_parse_optional", "_get_option_tuples", "_get_values"}
_OWN_WAYS |= {"_get_value", "_check_value", "_add_dataclass_arguments", "_parse_dataclass_field"}


class ParserCalls:
    def __init__(self, tracing: Tracing, names: Names) -> None:
        self._tracing, self._trace, self._names = tracing, tracing.trace, names

    def new(self, at: Span, cls: Class | None = None, library: str = "") -> Parser:
        parser = Parser(cls, flags=FlagSet(at), library=library)
        self._trace.parsers.append(parser.flags)
        return parser

    def is_followed(self, cls: Class) -> bool:
        """The libraries' own parsers are known by name, also in their own repositories."""
        return self._names.is_own(cls.module.source.name) and cls.name not in OF_CLASSES

    def instance_of(self, cls: Class, at: Span) -> Parser | None:
        """None unless the class derives from a parser. Its `__init__` is still to be called."""
        classes = [each for each in self._names.index.lineage(cls).classes if self.is_followed(each)]
        bases = [(last_name(base), each) for each in classes for base in each.bases]
        is_of_classes = any(name in OF_CLASSES for name, _ in bases)
        if not is_of_classes and not any(name == "ArgumentParser" for name, _ in bases):
            return None
        parser = self.new(at, cls, HUGGING_FACE if is_of_classes else "")
        is_of_argparse = is_of_classes or any(
            "argparse" in each.module.names() or "from argparse" in each.module.source.text for _, each in bases
        )
        parser.flags.is_opaque = not is_of_argparse or any(each.members & _OWN_WAYS for each in classes)
        return parser

    def attribute(self, parser: Parser, name: str) -> object:
        """Through `_actions` and the like, code can change any flag."""
        if name in ("_optionals", "_positionals"):
            return parser
        if name.startswith("_") and not name.startswith("__"):
            parser.flags.is_opaque = True
        return UNKNOWN if name in _DESCRIBE else Method(parser, name)

    def call_method(self, owner: object, name: str, arguments: Arguments) -> object:
        if isinstance(owner, Parser):
            return self._of_parser(owner, name, arguments)
        if isinstance(owner, Subcommands) and name == "add_parser":
            return self._add_subcommand(owner.parser, arguments)
        if isinstance(owner, Factory) and name == "build_group":
            return self._build_group(owner, arguments.get(0, "parser"))
        if name in (*_PARSES, *_PARSES_CLASSES):
            self._trace.read(OUTSIDE)
        if name != "__init__":
            let_out(owner)
        let_out(arguments.values)
        given = arguments.get(0, "parser")
        return given if name.startswith("add") and isinstance(given, Parser) else UNKNOWN

    def _of_parser(self, parser: Parser, name: str, arguments: Arguments) -> object:
        if name == "__init__":
            self.initialize(parser, arguments)
        elif name == "add_argument":
            self._add_argument(parser.flags, arguments)
            return Method(parser, "action")
        elif name in _GROUPS:
            return Parser(None, flags=parser.flags)
        elif name == "add_subparsers":
            parser.flags.is_opaque |= "parser_class" in arguments.keywords or "action" in arguments.keywords
            return Subcommands(parser)
        elif name in (*_PARSES, *_PARSES_CLASSES):
            return self._parse(parser, name, arguments)
        elif name in _PARSES_FILES and WORD in arguments.values:
            self._trace.read(FlagReading(FlagSet(is_opaque=True), True, parser.library, (FIRST_WORD,)))
        elif name not in (*_HARMLESS, *_PARSES_FILES):
            let_out(parser)
        return UNKNOWN

    def initialize(self, parser: Parser, arguments: Arguments) -> None:
        flags = parser.flags
        flags.abbreviates = arguments.get(None, "allow_abbrev", True) is not False
        flags.is_opaque |= arguments.keywords.get("prefix_chars", "-") != "-"
        if arguments.get(None, "add_help", True) is not False:
            flags.add(Flag(("-h", "--help"), nargs=0))
        parents = arguments.get(None, "parents", [])
        for parent in parents if isinstance(parents, list | tuple) else [parents]:
            if isinstance(parent, Parser):
                flags.inherit(parent.flags)
            else:
                flags.is_open = True
        if parser.library:
            given = arguments.get(0, "dataclass_types", [])
            for option in options_of(given):
                for cls in option if isinstance(option, list | tuple) else [option]:
                    for each in options_of(cls):
                        section = self._names.section_of(each)
                        hugging_face_flags(section, flags)
                        flags.installed = flags.installed or self._names.installed_base(section)

    def _add_argument(self, flags: FlagSet, arguments: Arguments) -> None:
        names = tuple(str(name) for name in map(self._tracing.resolved, arguments.positional) if isinstance(name, str))
        if not names or len(names) < len(arguments.positional):
            flags.is_open = True
            return
        action, nargs = arguments.get(None, "action", "store"), arguments.get(None, "nargs") or 1
        if isinstance(nargs, ImportedName):
            nargs = _NARGS.get(nargs.name, ANY)
        if action in _SWITCHES:
            flags.add(Flag(names, arguments.at, 0))
        elif action in ("store", "append", "extend"):
            kind = arguments.get(None, "type") or Builtin("str")
            convert = _TYPES.get(kind) if isinstance(kind, Builtin) else None
            count = nargs if isinstance(nargs, int | str) else ANY
            flags.add(Flag(names, arguments.at, count, convert, self._choices(arguments)))
        elif getattr(action, "name", "") == "BooleanOptionalAction":
            flags.add(Flag((*names, *_opposites(names, "-")), arguments.at, 0))
        else:  # such a class may set its own `nargs`, and often adds the opposite flag
            flags.add(Flag((*names, *_opposites(names, "-"), *_opposites(names, "_")), arguments.at))

    def _choices(self, arguments: Arguments) -> tuple[object, ...]:
        choices = self._tracing.resolved(arguments.get(None, "choices"))
        listed = tuple(choices) if isinstance(choices, list | tuple | dict) else ()
        return listed if is_constant(listed) else ()

    def _add_subcommand(self, above: Parser, arguments: Arguments) -> Parser:
        flags, parser = above.flags, self.new(arguments.at, above.cls)
        self.initialize(parser, arguments)
        aliases = arguments.get(None, "aliases", [])
        for name in [arguments.get(0, "name"), *(aliases if isinstance(aliases, list | tuple) else [UNKNOWN])]:
            if isinstance(name, str):
                flags.subcommands[name] = parser.flags
            else:
                flags.is_open, flags.has_all_subcommands = True, False
        return parser

    def _build_group(self, factory: Factory, given: object) -> object:
        for parser in options_of(given):
            if isinstance(parser, Parser):
                section = self._names.section_of(factory.cls)
                excluded = self._tracing.resolved(factory.excluded)
                factory_flags(section, excluded, parser.flags, self._names.code.schemas.constants)
        return given

    def _parse(self, parser: Parser, name: str, arguments: Arguments) -> object:
        words, flags = arguments.get(0, "args"), parser.flags.snapshot()
        keeps_unknown = "known" in name
        if name in _PARSES_CLASSES:
            keeps_unknown = truth_of(arguments.get(1, "return_remaining_strings")) is not False
        config_flags = ("--config",) if name == "parse_args_and_config" else ()
        if config_flags:
            flags.add(Flag(config_flags, nargs=1))
            keeps_unknown |= arguments.get(2, "fail_with_unknown_args", True) is not True
        if isinstance(args_flag := arguments.keywords.get("args_file_flag"), str):
            flags.add(Flag((args_flag,), nargs=1))
        for option in options_of(words):
            if isinstance(option, Leftover):
                flags.flags = option.taken.flags | flags.flags
                flags.positionals = option.taken.positionals + flags.positionals
                flags.is_open |= option.taken.is_open
                flags.abbreviates |= option.taken.abbreviates
        if all(each is None or each is WORDS or isinstance(each, Leftover) for each in options_of(words)):
            self._trace.read(FlagReading(flags, keeps_unknown, parser.library, config_flags))
        elif words is ARGV or not is_constant(words):
            self._trace.read(BY_HAND)
        return (UNKNOWN, Leftover(flags)) if "known" in name else UNKNOWN


def _opposites(names: tuple[str, ...], mark: str) -> list[str]:
    return [f"--no{mark}{name[2:]}" for name in names if name.startswith("--")]
