"""The ways in which a program can read its command line."""

from __future__ import annotations

from typing import NamedTuple

from setpoint.tools.project.tracing.flags import FlagSet

FIRST_WORD = ""  # among `config_flags`: the config is the first word, with no flag


class FlagReading(NamedTuple):
    """By a parser.

    Attributes:
        flags: The parser's.
        keeps_unknown: The program gets the words that are no flags of it.
        library: Its name in `libraries`, if it makes the flags from classes.
        config_flags: Those that name a file, which that library reads into the classes.
        is_filtered: The program may take out some of the words first.
    """

    flags: FlagSet
    keeps_unknown: bool = False
    library: str = ""
    config_flags: tuple[str, ...] = ()
    is_filtered: bool = False


class HydraReading(NamedTuple):
    """By the decorator on this line. `takes_flags` is for setpoint's, which takes `--key value` too."""

    script: str
    line: int
    takes_flags: bool = False


class SetpointReading(NamedTuple):
    """By a call of `setpoint.cli` in this file, with the schema of this name and these further keywords."""

    script: str
    schema: str
    options: frozenset[str]


class NoReading(NamedTuple):
    """In a way that is not followed. `reason` completes "not checked: 3 commands ..."."""

    reason: str


Reading = FlagReading | HydraReading | SetpointReading | NoReading

NO_PARSER = NoReading("of a program in which no parser is found")
BY_HAND = NoReading("of a program that reads its words by hand or with another library")
OUTSIDE = NoReading("of a program whose parser comes from outside code")


class TracedProgram(NamedTuple):
    """What is known of one.

    Attributes:
        readings: Any of them may be the one that runs. There is at least one.
        files: Those whose code was followed, the program's own first, each with its text.
        declared: The flags of all the parsers in that code.
    """

    readings: list[Reading]
    files: dict[str, str]
    declared: frozenset[str] = frozenset()
