"""Reads an `ArgumentParser`. Each attribute that its arguments store is a field, and each subcommand a section."""

from __future__ import annotations

import argparse
import copy
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from setpoint.diagnostics.hints import fold
from setpoint.diagnostics.report import refusal
from setpoint.formats.nodes import KeyPath
from setpoint.schema.codecs.basic import BASIC
from setpoint.schema.codecs.choices import choice_leaf
from setpoint.schema.codecs.type_functions import Conversions, same
from setpoint.schema.parser_parts import (
    CONSTANT,
    CUSTOM,
    DECLARED,
    NEGATABLE,
    OTHER,
    STORE,
    detached,
    kind_of,
    parsers_in,
    subcommands_of,
)
from setpoint.schema.readers.parser_arguments import Argument, shape_of, with_each
from setpoint.schema.sections import Field, Section, Variants
from setpoint.schema.shapes import ANY_DICT, OMITTED, OTHERS_KEY, REQUIRED, UNTYPED, Leaf, Marked, Shape
from setpoint.secrets.credentials import SURE, rank_of

Names = tuple[str, ...]  # a subcommand and those below it

_SHOWN_DEFAULT = r"\s*[(\[][^()\[\]]*%\(default\)[^()\[\]]*[)\]]"


class ParsedLine(NamedTuple):
    """What a command line made of a parser.

    Attributes:
        namespace: As the parse left it.
        names: The subcommands that it chose.
        given: The attributes that it set.
        originals: The defaults that an action changed in place, as they were before.
        conversions: What each action's type made of its words.
        expects_files: Whether a file may choose a further subcommand.
        completed: Takes the Namespace of a config to what `parse_args` would return.
    """

    namespace: Any
    names: Names
    given: Collection[str]
    originals: Mapping[str, Any]
    conversions: Mapping[argparse.Action, Conversions]
    expects_files: bool
    completed: Callable[[Any], Any] | None


class ParserSchema:
    """A parser as it is now. With the line that it has parsed, the Namespace of a config builds on that line's.

    Args:
        is_open: Whether the config is a dict, which may have keys that no argument declares.
        requires: Whether a config must set the required arguments.
    """

    def __init__(
        self,
        parser: argparse.ArgumentParser,
        line: ParsedLine | None = None,
        *,
        is_open: bool = False,
        requires: bool = True,
    ) -> None:
        self.parser, self.line, self.is_open, self.requires = parser, line, is_open, requires
        self.tag = _tag_of(parser)

    def read(self, leaves: Mapping[Any, Leaf]) -> Shape:
        """A section whose owner is a `Command`, or a union of those. `leaves` are the program's own codecs."""
        start = self.line.names if self.line else ()
        ways = list(_ways(self.parser, start)) if not self.line or self.line.expects_files else [start]
        by_parsers: dict[tuple[argparse.ArgumentParser, ...], list[Names]] = {}
        for names in ways:  # a subcommand may have aliases
            by_parsers.setdefault(tuple(parsers_along(self.parser, names)), []).append(names)
        commands = [Command(self, list(parsers), spellings, leaves) for parsers, spellings in by_parsers.items()]
        if len(commands) == 1:
            return commands[0].section
        members = [(word, command.section) for command in commands for word in command.names_by_word]
        variants = Variants(self.tag, choice_leaf(word for word, _ in members), members)
        variants.default = commands[0].section if ways[0] == start else None
        return variants


def read_parser(schema: argparse.ArgumentParser | ParserSchema, leaves: Mapping[Any, Leaf]) -> Shape:
    return (schema if isinstance(schema, ParserSchema) else ParserSchema(schema)).read(leaves)


class Command:
    """The settings of a parser, and of the subcommands along one way down from it.

    Attributes:
        arguments: Those that store each attribute.
        paths: The key of each attribute that is a setting. Dots in its name give sections.
        defaults: The default of each, as a config has it.
        names_by_word: Each way to write this subcommand in a config.
        delivered: The attributes as the program got them, after what its own `parse_args` derived.
    """

    def __init__(
        self,
        schema: ParserSchema,
        parsers: list[argparse.ArgumentParser],
        spellings: list[Names],
        leaves: Mapping[Any, Leaf],
    ) -> None:
        self.schema, self.parsers = schema, parsers
        self.names_by_word = {" ".join(names) or None: names for names in spellings}
        self._parsed = len(schema.line.names) + 1 if schema.line else 0  # how many of the parsers the line went through
        self._unparsed = {name: value for one in parsers[self._parsed :] for name, value in defaults_of(one).items()}
        self.arguments = self._arguments(leaves)
        self.defaults = {name: self._default(name) for name in (*self.arguments, *self._plain_defaults())}
        self.paths = key_paths(self.defaults)
        self.delivered: dict[str, Any] = {}
        self.__doc__ = parsers[-1].description
        self.section = self._section(" ".join(spellings[0]) or type(parsers[0]).__name__)

    # Reading

    def _arguments(self, leaves: Mapping[Any, Leaf]) -> dict[str, list[Argument]]:
        conversions = self.schema.line.conversions if self.schema.line else {}
        found: dict[str, list[Argument]] = {}
        for parser in self.parsers:
            for action in parser._actions:
                if action.dest is not argparse.SUPPRESS and kind_of(action) != OTHER:
                    argument = Argument(parser, action, leaves, conversions.get(action, []))
                    found.setdefault(action.dest, []).append(argument)
        return found

    def _plain_defaults(self) -> list[str]:
        """What only `set_defaults` gives. In a subcommand that tells which one runs, and no file may change it."""
        markers = {name for parser in parsers_in(self.parsers[0])[1:] for name in parser._defaults}
        taken = {*self.arguments, *markers, self.schema.tag}
        own = self.parsers[0]._defaults.items()
        return [name for name, value in own if name not in taken and type(value) in (*BASIC, list, dict, type(None))]

    def _default(self, name: str) -> Any:
        arguments, line = self.arguments.get(name, []), self.schema.line
        is_given = line is not None and name in line.given
        if self.schema.requires and any(is_required(argument.action) for argument in arguments):
            return REQUIRED
        argument, default = self._declared_default(name)
        if line and name not in self._unparsed:
            default = line.originals.get(name, default) if is_given else getattr(line.namespace, name, OMITTED)
        if argument and default is None and argument.takes_list and _may_take_no_word(argument.action):
            return []
        if argument is None or default is not argument.action.default:  # the parse or `set_defaults` has made it
            return self.as_configured(name, default)
        if is_given and argument.action.type not in BASIC:  # argparse would not have called the type either
            return default
        try:
            return argument.converted(default)
        except Exception:  # such as a path that must exist
            return REQUIRED if self.schema.requires else OMITTED

    def _declared_default(self, name: str) -> tuple[Argument | None, Any]:
        """That of the innermost parser wins, and of its arguments the first."""
        for parser in reversed(self.parsers):
            for argument in self.arguments.get(name, []):
                action = argument.action
                if argument.parser is parser and action.default is not argparse.SUPPRESS:
                    return argument, action.default
            if name in parser._defaults:
                return None, parser._defaults[name]
        return None, OMITTED

    def _section(self, title: str) -> Section:
        root = Section(title, self)
        if self.schema.is_open:
            root.extra, root.keeps_capitals = UNTYPED, True
        else:
            root.deliver = self.namespace
        if subcommands_of(self.parsers[0]):
            words = list(self.names_by_word)
            root.add(Field(self.schema.tag, choice_leaf(words), words[0], help="The subcommand.")).own_flags = ()
        spellings = set(map(fold, self.paths))
        for name, (*sections, key) in self.paths.items():
            _inner(root, sections).add(self._field(name, key, spellings))
        if any(kind_of(action) == CUSTOM for parser in self.parsers for action in parser._actions):
            root.add(Field(OTHERS_KEY, ANY_DICT, OMITTED, help="What else the custom actions have set."))
        for group, names in self.exclusive_groups():
            is_whole = len(names) == len({action.dest for action in group._group_actions})
            needs_one = group.required and is_whole and self.schema.requires
            root.exclusions += (([self.paths[name] for name in names], needs_one),)
        return root

    def exclusive_groups(self) -> Iterator[tuple[argparse._MutuallyExclusiveGroup, list[str]]]:
        """Each with the attributes that only its own arguments store."""
        for group in (group for parser in self.parsers for group in parser._mutually_exclusive_groups):
            stored = self.arguments.items()
            yield group, [name for name, own in stored if all(each.action in group._group_actions for each in own)]

    def _field(self, name: str, key: str, taken: set[str]) -> Field:
        """`taken` has the spellings that fields have so far. A flag's name is one more key for its value."""
        arguments, default = self.arguments.get(name, []), self.defaults[name]
        shape = shape_of(arguments, default) if arguments else BASIC.get(type(default), UNTYPED)
        if any(_names_credential(argument, name) for argument in arguments):
            shape = Marked(shape, (), (), secret=True)
        texts = (help_of(argument.action) for argument in arguments)
        field = Field(key, shape, default, help=next(filter(None, texts), None))
        setting = tuple(flag for argument in arguments for flag in _setting_flags(argument))
        field.own_flags = tuple(flag for argument in arguments for flag in argument.action.option_strings)
        if not self.schema.line:  # so it is setpoint that reads the words
            field.flags, field.is_positional = setting, any(not each.action.option_strings for each in arguments)
        if key == name:
            words = {fold(flag[2:]) for flag in setting if flag.startswith("--")}
            field.aliases = tuple(sorted(words - taken))
            taken |= words
        return field

    # Between a config and a Namespace

    def as_configured(self, name: str, value: Any) -> Any:
        """An attribute's value as a config has it: an open file is its name."""
        for argument in self.arguments.get(name, []):
            if argument.opens_files:
                return argument.function.known_word(value) or with_each(value, argument.file_name)
        return value

    def namespace(self, values: dict[str, Any]) -> Any:
        """Raises ConfigError for a file that cannot be opened."""
        line = self.schema.line
        args = copy.copy(line.namespace) if line else argparse.Namespace()
        vars(args).update(self.attributes(values))
        if line and line.completed:
            args = line.completed(args)
            self.delivered = detached(getattr(args, "__dict__", {}))
        return args

    def attributes(self, values: dict[str, Any]) -> dict[str, Any]:
        """Those that a config gives, beyond what the line has parsed."""
        found = dict(self._unparsed)
        names = self.names_by_word[values.get(self.schema.tag)] if subcommands_of(self.parsers[0]) else ()
        for depth, parser in enumerate(self.parsers):
            action = subcommands_of(parser)
            if action and action.dest is not argparse.SUPPRESS and self._parsed - 1 <= depth < len(names):
                found[action.dest] = names[depth]
        others = {key: value for key, value in values.items() if key not in self.section.fields}
        fixed = {name for parser in self.parsers for name in parser._defaults if callable(parser._defaults[name])}
        found |= {key: value for key, value in others.items() if type(key) is str and key not in fixed}
        found |= {str(key): value for key, value in values.get(OTHERS_KEY, {}).items()}
        for name, (*sections, key) in self.paths.items():
            holder = values
            for section in sections:
                holder = holder[section]
            if key in holder:
                found[name] = self._with_open_files(name, holder[key])
        return found

    def _with_open_files(self, name: str, value: Any) -> Any:
        argument = next((each for each in self.arguments.get(name, []) if each.opens_files), None)
        if argument is None:
            return value
        is_given = self.schema.line is not None and name in self.schema.line.given
        unconverted = [*argument.constants(), *([] if is_given else [argument.action.default])]
        if not isinstance(value, str) and any(same(value, each) for each in unconverted):
            return value
        try:
            return with_each(value, lambda item: argument.function.convert(item) if isinstance(item, str) else item)
        except Exception as error:
            raise refusal("unreadable-file", f"`{name}`: {error}") from None


def parsers_along(parser: argparse.ArgumentParser, names: Names) -> list[argparse.ArgumentParser]:
    parsers = [parser]
    for name in names:
        action = subcommands_of(parsers[-1])
        assert action
        parsers.append(action.choices[name])
    return parsers


def defaults_of(parser: argparse.ArgumentParser) -> dict[str, Any]:
    """The attributes that a parse starts with."""
    actions = [action for action in reversed(parser._actions) if action.dest is not argparse.SUPPRESS]
    declared = {action.dest: action.default for action in actions if action.default is not argparse.SUPPRESS}
    return parser._defaults | declared


def _ways(root: argparse.ArgumentParser, names: Names) -> Iterator[Names]:
    """Each subcommand from this one down that a line may end at."""
    action = subcommands_of(parsers_along(root, names)[-1])
    if action is None or not action.required or not action.choices:
        yield names
    for name in action.choices if action else ():
        yield from _ways(root, (*names, name))


def _tag_of(parser: argparse.ArgumentParser) -> str:
    """The key that names the subcommand. The parser's own name for it counts, unless an argument has that too."""
    action = subcommands_of(parser)
    if action is None:
        return ""
    others = {fold(each.dest) for one in parsers_in(parser) for each in one._actions if kind_of(each) != OTHER}
    names = [] if action.dest is argparse.SUPPRESS else [action.dest]
    return next(name for name in (*names, "command", "subcommand", "_command_") if fold(name) not in others)


def key_paths(names: Collection[str]) -> dict[str, KeyPath]:
    paths = {}
    for name in names:
        parts = tuple(name.split("."))
        is_below_value = any(".".join(parts[:end]) in names for end in range(1, len(parts)))
        paths[name] = (name,) if is_below_value or not all(parts) else parts
    return paths


def _inner(section: Section, keys: list[str]) -> Section:
    for key in keys:
        if key not in section.fields:
            section.add(Field(key, Section(key)))
        inner = section.fields[key].shape
        assert isinstance(inner, Section)
        section = inner
    return section


def _names_credential(argument: Argument, key: str) -> bool:
    """Whether a flag tells of one and its key does not, as with `--api-key` and `dest="tracker"`."""
    action = argument.action
    if action.nargs == 0 or action.choices or action.type not in (None, str):
        return False
    ranks = (rank_of(flag) for flag in action.option_strings if fold(flag[2:]) != fold(key))
    return SURE in ranks and rank_of(key) < SURE


def _may_take_no_word(action: argparse.Action) -> bool:
    return not action.option_strings and action.nargs in (argparse.OPTIONAL, argparse.ZERO_OR_MORE, argparse.REMAINDER)


def is_required(action: argparse.Action) -> bool:
    is_switched_off = action.nargs == argparse.SUPPRESS  # as in the first pass of `parse_intermixed_args`
    return action.required and not is_switched_off and not _may_take_no_word(action)


def _setting_flags(argument: Argument) -> list[str]:
    """The flags that mean what the field's own name would. `--no-x`, which stores false, does not."""
    action = argument.action
    if argument.kind == NEGATABLE:
        return [flag for flag in action.option_strings if not flag.startswith("--no-")]
    is_plain = argument.kind in (STORE, DECLARED) and action.nargs != 0
    return list(action.option_strings) if is_plain or (argument.kind == CONSTANT and action.const is True) else []


def help_of(action: argparse.Action) -> str:
    """Without the default, which is shown beside it, and masked there if it is a secret."""
    text = action.help or ""
    if text is argparse.SUPPRESS or "%(" not in text:
        return "" if text is argparse.SUPPRESS else text
    choices = ", ".join(map(str, action.choices or ())) if "%(choices)" in text else ""
    kind = getattr(action.type, "__name__", "")
    known = vars(action) | {"default": "the default", "prog": "the program", "choices": choices, "type": kind}
    text = re.sub(_SHOWN_DEFAULT, "", text).replace("%(default).0s", "")
    return re.sub(r"%\((\w+)\)[-#+ \d.]*[a-z]", lambda match: str(known.get(match[1], "")), text)
