"""The value that the words of a command give one setting of an `ArgumentParser`."""

from __future__ import annotations

import argparse
from typing import Any

from setpoint.diagnostics.report import refusal
from setpoint.diagnostics.spans import Span
from setpoint.engine.run_place import FOLDER_REFERENCE
from setpoint.formats.nodes import QUOTED, WORD, Node, ScalarNode, SequenceNode, ValueNode
from setpoint.schema.codecs.standard import standard_leaf
from setpoint.schema.parser_parts import CUSTOM, DECLARED, STORE
from setpoint.schema.readers.parser_arguments import Argument
from setpoint.schema.readers.parsers import Command
from setpoint.schema.shapes import Sentinel
from setpoint.tools.sweep.shadow_parser import ArgumentUse


def node_for(command: Command, uses: list[ArgumentUse], at: Span) -> Node | None:
    """For all the uses that store one attribute. None if only the run can tell. Raises ConfigError."""
    name = uses[0].action.dest
    by_action = {argument.action: argument for argument in command.arguments[name]}
    arguments = [by_action[use.action] for use in uses]
    if any(argument.kind == CUSTOM for argument in arguments):
        return None
    if arguments[-1].kind == DECLARED:
        return _declared(uses[-1], at)
    if any(FOLDER_REFERENCE in word for use in uses for word in use.operands):
        return _in_run_folder(arguments[-1], uses[-1], at)
    default = command.defaults[name]
    args = argparse.Namespace(**{name: None if isinstance(default, Sentinel) else default})
    for argument, use in zip(arguments, uses, strict=True):
        use.action(use.parser, args, _converted(argument, use), use.flag or None)  # argparse's own code
    return ValueNode(getattr(args, name), at, trusted=True)


def _converted(argument: Argument, use: ArgumentUse) -> Any:
    items = [_item(argument, word) for word in use.operands]
    if argument.takes_list:
        return items
    return items[0] if items else argument.converted(argument.action.const)


def _item(argument: Argument, word: str) -> Any:
    """A message has neither the word nor the type's own complaint, since the word may be a secret."""
    action = argument.action
    if argument.opens_files:
        return word
    try:
        value = word if action.type is None else argument.function.convert(word)
        if action.choices is None or value in action.choices:
            return value
        reason = "is none of its choices"
    except Exception as error:
        reason = f"is refused by its type, with {type(error).__name__}"
    raise refusal("bad-argument", f"the word that the command gives `{argument.name}` {reason}")


def _declared(use: ArgumentUse, at: Span) -> Node | None:
    """A flag of `add_arguments`, whose words are read by its field's type."""
    if use.action.nargs == 0:
        is_off = use.flag.startswith(("--no-", "--no_", "--disable-", "--disable_"))
        if use.action.default is True and not is_off:  # it may be an alias, or the flag that turns it off
            return None
        return ValueNode(not is_off, at)
    words = use.operands
    if not words and use.action.nargs == argparse.OPTIONAL:
        words = (use.action.const,)
    items: list[Node] = [ScalarNode(word, WORD, at.source) for word in words]
    return items[0] if len(items) == 1 else SequenceNode(items, at.source)


def _in_run_folder(argument: Argument, use: ArgumentUse, at: Span) -> Node | None:
    """The program's own type is not tried on a folder that does not exist yet."""
    kind = argument.action.type
    is_known = kind in (None, str) or argument.opens_files or (isinstance(kind, type) and standard_leaf(kind))
    if argument.kind != STORE or argument.takes_list or not is_known:
        return None
    return ScalarNode(use.operands[0], QUOTED, at.source)
