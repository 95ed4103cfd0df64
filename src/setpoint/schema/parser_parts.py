"""The kinds of action that an `ArgumentParser` has, and its subcommands. A parse needs these, and no shapes."""

from __future__ import annotations

import argparse
from typing import Any

STORE, APPEND, EXTEND, COUNT = "store", "append", "extend", "count"
CONSTANT, APPEND_CONSTANT, NEGATABLE = "store_const", "append_const", "negatable"
DECLARED = "declared"  # a flag of `add_arguments`, whose field has a type
CUSTOM = "custom"  # the program's own code, which may do anything to the Namespace
OTHER = "other"  # help, the version and subcommands

LOCAL_RANK = "local_rank"  # a launcher gives each process its own

# A subclass that keeps its base's `__call__` does what the base does.
_KINDS: dict[object, str] = {
    argparse._StoreAction.__call__: STORE,
    argparse._AppendAction.__call__: APPEND,
    argparse._ExtendAction.__call__: EXTEND,
    argparse._CountAction.__call__: COUNT,
    argparse._StoreConstAction.__call__: CONSTANT,
    argparse._AppendConstAction.__call__: APPEND_CONSTANT,
    argparse.BooleanOptionalAction.__call__: NEGATABLE,
}


def kind_of(action: argparse.Action) -> str:
    if isinstance(action, argparse._SubParsersAction | argparse._HelpAction | argparse._VersionAction):
        return OTHER
    if hasattr(action, "declared_shape"):
        return DECLARED
    return _KINDS.get(type(action).__call__, CUSTOM)


def detached(value: Any) -> Any:
    """The value as it is now, though the program may go on to change a list or a dict in place."""
    if type(value) is dict:
        return {key: detached(item) for key, item in value.items()}
    return type(value)(map(detached, value)) if type(value) in (list, set) else value


def subcommands_of(parser: argparse.ArgumentParser) -> argparse._SubParsersAction[Any] | None:
    return next((action for action in parser._actions if isinstance(action, argparse._SubParsersAction)), None)


def subparsers_of(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    action = subcommands_of(parser)
    return list(dict.fromkeys(action.choices.values())) if action else []


def parsers_in(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    """It, and those of its subcommands at any depth."""
    found = [parser]
    for outer in found:
        found += [inner for inner in subparsers_of(outer) if inner not in found]
    return found
