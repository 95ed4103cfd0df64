"""Finds out which argument of a command line set which attribute of the Namespace."""

from __future__ import annotations

import argparse
import copy
from typing import Any, NamedTuple

from setpoint.schema.parser_parts import CUSTOM, OTHER, kind_of


class FlagUse(NamedTuple):
    """One argument of a command line, with its words. `flag` is the name of a positional one."""

    parser: argparse.ArgumentParser
    action: argparse.Action
    flag: str
    values: Any


class Assignments:
    """A Namespace cannot tell `--seed 7` from a default of 7, so each action is noted as it runs.

    Attributes:
        uses: The last use that set each attribute.
        originals: The defaults that a custom action has changed in place, as they were before.
        extended: The attributes that a custom action has read and then set, or has changed in place.
        conversions: What each action's type has made of its words.
    """

    def __init__(self) -> None:
        self.uses: dict[str, FlagUse] = {}
        self.originals: dict[str, Any] = {}
        self.extended: set[str] = set()
        self.conversions: dict[argparse.Action, list[tuple[str, Any]]] = {}
        self._watch: _Watch | None = None

    def begin(self, use: FlagUse, namespace: argparse.Namespace) -> None:
        """The action is about to run."""
        self.end()
        kind = kind_of(use.action)
        if kind != OTHER and use.action.dest is not argparse.SUPPRESS:
            self.uses[use.action.dest] = use
        if kind == CUSTOM and isinstance(namespace, argparse.Namespace):
            self._watch = _Watch(use, namespace)

    def end(self) -> None:
        """The parse goes on, so the last action has returned."""
        watch, self._watch = self._watch, None
        if watch is not None:
            changed = watch.end()
            self.uses |= dict.fromkeys(changed, watch.use)
            self.extended = self.extended.difference(changed) | watch.read.intersection(changed)
            self.originals = watch.originals | self.originals


class _Watch:
    """A custom action may set any attribute, even to the value that it has, or change a list or a dict in place."""

    def __init__(self, use: FlagUse, namespace: argparse.Namespace) -> None:
        self.use, self._namespace, self._class = use, namespace, type(namespace)
        self.originals: dict[str, Any] = {}
        self._before = dict(vars(namespace))
        self._contents = {
            name: (copy.copy(value), repr(value))
            for name, value in self._before.items()
            if isinstance(value, list | dict | set)
        }
        self._names: list[str] = []
        self.read: set[str] = set()

        def get(instance: argparse.Namespace, name: str) -> Any:
            if name not in self._names:
                self.read.add(name)
            return self._class.__getattribute__(instance, name)

        def assign(instance: argparse.Namespace, name: str, value: object) -> None:
            if instance is namespace:
                self._names.append(name)
            self._class.__setattr__(instance, name, value)

        watched = type(self._class.__name__, (self._class,), {"__setattr__": assign, "__getattribute__": get})
        object.__setattr__(namespace, "__class__", watched)

    def end(self) -> list[str]:
        """The attributes that were set."""
        object.__setattr__(self._namespace, "__class__", self._class)
        now = vars(self._namespace)
        for name, (original, text) in self._contents.items():
            if repr(self._before[name]) != text:
                self.originals[name] = original
        replaced = [name for name, value in now.items() if name not in self._before or value is not self._before[name]]
        return [*self._names, *replaced, *self.originals]
