"""The calls and the decorators by which a program hands its command line to a library."""

from __future__ import annotations

import ast

from setpoint.pysource.modules import FunctionDefinition
from setpoint.pysource.syntax import last_name, unquoted
from setpoint.schema.sections import Section
from setpoint.tools.project.tracing.class_flags import draccus_flags, tyro_flags
from setpoint.tools.project.tracing.expressions import Tracing
from setpoint.tools.project.tracing.flags import Flag, FlagSet
from setpoint.tools.project.tracing.names import Names
from setpoint.tools.project.tracing.parser_calls import HUGGING_FACE, OF_CLASSES, ParserCalls
from setpoint.tools.project.tracing.readings import (
    BY_HAND,
    OUTSIDE,
    FlagReading,
    HydraReading,
    NoReading,
    Reading,
    SetpointReading,
)
from setpoint.tools.project.tracing.values import (
    UNKNOWN,
    WORD,
    WORDS,
    Arguments,
    Factory,
    Function,
    ImportedName,
    OwnObject,
    Parser,
    let_out,
)

_LEFT_OUT = ("click", "rich_click", "fire", "typer", "absl", "docopt", "sacred", "cyclopts", "jsonargparse", "defopt")
_READ_WORDS = ("Fire", "run", "docopt", "CLI", "auto_cli")
_OF_COMMANDS = ("command", "group", "automain", "callback")
_HYDRA_WRAPPERS = ("hydra_runner", "hydra_main")
_KEEP_A_PATH = ("abspath", "realpath", "expanduser", "Path")
_DRACCUS = ("draccus", "pyrallis")
_OF_SETPOINT = ("--config", "--cfg", "--explain", "--print-config", "--resume-run", "--run-folder")


class LibraryCalls:
    def __init__(self, tracing: Tracing, names: Names, parsers: ParserCalls) -> None:
        self._tracing, self._trace, self._names, self._parsers = tracing, tracing.trace, names, parsers

    def call(self, callee: ImportedName, arguments: Arguments) -> object:
        """None for a call that is none of these."""
        package, name = callee.package, callee.name
        if (package, name) == ("argparse", "ArgumentParser"):
            return self._parser("", arguments)
        if package.startswith("typing") and name == "cast":
            return arguments.get(1, "val") or UNKNOWN
        if name in _KEEP_A_PATH and arguments.positional == [WORD]:
            return WORD
        if (package, name) == ("setpoint", "cli"):
            self._trace.read(self._of_setpoint(arguments))
        elif (package, name) == ("tyro", "cli"):
            self._trace.read(self._of_tyro(arguments))
        elif (package, name) == ("tyro", "overridable_config_cli"):
            self._trace.read(self._of_tyro_presets(arguments))
        elif package in _DRACCUS and name == "parse":
            self._trace.read(self._of_draccus(arguments.get(0, "config_class"), arguments.get(2, "args")))
        elif (package in _LEFT_OUT and name in _READ_WORDS) or name in ("from_cli", "LightningCLI"):
            self._trace.read(BY_HAND)
        elif package != "argcomplete":
            return self.construct(name, arguments)
        return UNKNOWN

    def construct(self, name: str, arguments: Arguments) -> object:
        """These are known by their names alone, as projects keep copies of them. None for any other."""
        if name in OF_CLASSES:
            return self._parser(HUGGING_FACE, arguments)
        if name == "ArgumentGroupFactory":
            return Factory(arguments.get(0, "src_cfg_class"), arguments.get(1, "exclude"))
        return None

    def decorates(self, decorator: ast.expr, function: Function) -> bool:
        """Whether this decorator reads the command line when the function is called. If so, that is noted."""
        callee = self._tracing.evaluate(getattr(decorator, "func", decorator), function.home)
        package, name = getattr(callee, "package", ""), last_name(decorator)
        if isinstance(callee, ImportedName):
            name = callee.name
        if (package, name) == ("hydra", "main") or name in _HYDRA_WRAPPERS:
            script = function.home.module.source.name
            self._trace.read(HydraReading(script, decorator.lineno, takes_flags=package == "setpoint"))
        elif package in _DRACCUS and name == "wrap":
            self._trace.read(self._of_draccus(self._first_class(function), None))
        elif package in _LEFT_OUT or name in _OF_COMMANDS:
            self._trace.read(BY_HAND)
        else:
            return False
        return True

    def _parser(self, library: str, arguments: Arguments) -> Parser:
        parser = self._parsers.new(arguments.at, library=library)
        self._parsers.initialize(parser, arguments)
        return parser

    def _of_setpoint(self, arguments: Arguments) -> Reading:
        schema = self._tracing.resolved(arguments.get(0, ""))
        if not _is_command_line(arguments.get(1, "argv")) or arguments.is_partial:
            return BY_HAND
        if isinstance(schema, Parser):
            flags = schema.flags.snapshot()
            flags.flags = {name: Flag((name,)) for name in _OF_SETPOINT} | flags.flags
            return FlagReading(flags, library="setpoint", config_flags=_OF_SETPOINT[:2])
        let_out(schema)
        return SetpointReading(arguments.at.source.name, getattr(schema, "name", ""), frozenset(arguments.keywords))

    def _of_tyro(self, arguments: Arguments) -> Reading:
        given = self._tracing.resolved(arguments.get(0, "f"))
        section = self._function_section(given) if isinstance(given, Function) else self._names.section_of(given)
        if section is None:
            return OUTSIDE
        if not _is_command_line(arguments.get(None, "args")) or {"config", "registry"} & arguments.keywords.keys():
            return BY_HAND
        keeps_unknown = arguments.get(None, "return_unknown_args", False) is not False
        flags = tyro_flags(section, has_default="default" in arguments.keywords)
        flags.installed = self._names.installed_base(section)
        flags.is_open |= "default" in arguments.keywords and any(
            map(self._names.code.subclasses, section.owner.definitions[:1])
        )
        return FlagReading(flags, keeps_unknown)

    def _of_tyro_presets(self, arguments: Arguments) -> Reading:
        """Each is a subcommand, with a description and an instance."""
        presets, flags = arguments.get(0, "configs"), FlagSet(arguments.at, {"--help": Flag(("--help", "-h"))})
        if not isinstance(presets, dict) or len(arguments.values) > 1:
            return NoReading("of a program whose subcommands are computed")
        for name, preset in presets.items():
            instance = preset[-1] if isinstance(preset, tuple) and preset else None
            section = self._names.section_of(instance.cls) if isinstance(instance, OwnObject) else None
            inner = tyro_flags(section, has_default=True) if section else FlagSet(is_opaque=True)
            flags.subcommands |= dict.fromkeys((str(name), str(name).replace("_", "-")), inner)
        return FlagReading(flags)

    def _of_draccus(self, given: object, words: object) -> Reading:
        if given is UNKNOWN and self._trace.decorated:  # the project's own `wrap` has read the class off the function
            given = self._first_class(self._trace.decorated)
        section = self._names.section_of(given)
        if section is None or isinstance(words, list):
            return OUTSIDE
        flags = draccus_flags(section)
        flags.installed = self._names.installed_base(section)
        return FlagReading(flags, False, "draccus", ("--config_path",), is_filtered=not _is_command_line(words))

    def _first_class(self, function: Function) -> object:
        parameters = function.node.args.args
        annotation = unquoted(parameters[0].annotation) if parameters else None
        return self._tracing.evaluate(annotation, function.home) if annotation else UNKNOWN

    def _function_section(self, function: Function) -> Section | None:
        definitions = function.home.module.definitions.get(function.home.scope + function.name, [])
        found = [each for each in definitions if isinstance(each, FunctionDefinition)]
        return self._names.code.schemas.schema(found[-1]) if found else None


def _is_command_line(words: object) -> bool:
    return words is None or words is WORDS
