"""The flags of a program, as far as its source shows them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field

from setpoint.diagnostics.spans import Span

ANY = "any"  # the `nargs` of a flag that may take any number of words, as far as is known
REMAINDER = "..."


@dataclass(frozen=True)
class Flag:
    """One flag or positional argument.

    Attributes:
        names: With their dashes, or the one name of a positional argument.
        at: Where it is declared.
        nargs: As in argparse, or ANY.
        convert: Reads a value, or raises ValueError for one that is no number. Without it, values are not judged.
        choices: If they are known.
        free_words: Those that it takes whatever its type, in lower case.
    """

    names: tuple[str, ...]
    at: Span | None = None
    nargs: int | str = ANY
    convert: Callable[[str], object] | None = None
    choices: tuple[object, ...] = ()
    free_words: tuple[str, ...] = ()


@dataclass(eq=False)
class FlagSet:
    """What one parser takes.

    Attributes:
        at: Where it is made.
        flags: By each of their names.
        positionals: In their order.
        abbreviates: The start of a flag stands for it.
        folds: `-` and `_` are the same in a flag.
        is_open: Code that is not read adds flags to it.
        is_opaque: Code that is not read may change its flags, or reads the words in a way of its own.
        open_prefixes: Any flag that starts with one of these may exist.
        subcommands: By name. They take the place of the positional argument after the others.
        installed: The package outside the project that declares some of them. Its other versions may have others.
        has_all_subcommands: No other name is one.
    """

    at: Span | None = None
    flags: dict[str, Flag] = field(default_factory=dict)
    positionals: list[Flag] = field(default_factory=list)
    abbreviates: bool = True
    folds: bool = False
    is_open: bool = False
    is_opaque: bool = False
    open_prefixes: list[str] = field(default_factory=list)
    subcommands: dict[str, FlagSet] = field(default_factory=dict)
    installed: str = ""
    has_all_subcommands: bool = True

    def add(self, flag: Flag) -> None:
        """A flag that is declared in two ways, as in an `if` and its `else`, may take the values of either."""
        if not flag.names[0].startswith("-"):
            self.positionals.append(flag)
            return
        for name in map(self.spelt, flag.names):
            old = self.flags.get(name, flag)
            is_same = (old.nargs, old.convert, old.choices) == (flag.nargs, flag.convert, flag.choices)
            self.flags[name] = flag if is_same else Flag(flag.names, flag.at)

    def inherit(self, parent: FlagSet) -> None:
        self.flags |= parent.flags
        self.positionals += parent.positionals
        self.subcommands |= parent.subcommands
        self.is_open |= parent.is_open
        self.is_opaque |= parent.is_opaque

    def snapshot(self) -> FlagSet:
        """Later changes do not reach it."""
        other = copy.copy(self)
        other.flags, other.positionals = dict(self.flags), list(self.positionals)
        return other

    def spelt(self, name: str) -> str:
        return name.replace("_", "-") if self.folds else name
