"""What a setting is called on a parser: its attribute on the Namespace, and its flags."""

from __future__ import annotations

from typing import NamedTuple

from setpoint.api.argparse.flat_fields import Setting
from setpoint.formats.nodes import dotted


class Naming(NamedTuple):
    """The keywords of `add_arguments` that bear on names. What `argparse_meta` spells out takes no `prefix`."""

    flat: bool
    prefix: str = ""

    def stem(self, setting: Setting) -> str:
        """The name that the usual flags spell."""
        name = self._scope(setting) + setting.path[-1]
        return f"{self.prefix}_{name}" if self.prefix else name

    def attribute(self, setting: Setting) -> str:
        if "dest" in setting.meta:
            return self._scope(setting) + setting.flat_name
        return self.stem(setting)

    def declared_flags(self, setting: Setting) -> list[str]:
        """Those of `arg_names`. They take the place of the usual ones."""
        names = setting.meta.get("arg_names", ())
        flags = [names] if isinstance(names, str) else list(names)
        if not all(flag.startswith("-") for flag in flags):
            raise ValueError(f"the `arg_names` of `{dotted(setting.path)}` must start with `-`, but are {flags}")
        scope = self._scope(setting).replace("_", "-")
        return [f"--{scope}{flag[2:]}" if flag.startswith("--") else flag for flag in flags]

    def value_flags(self, setting: Setting) -> list[str]:
        """The flags whose value, on a parser that has one already, is the setting's. `--untied` is not `tied`."""
        declared = self.declared_flags(setting)
        if declared and setting.is_on:
            return []
        return declared or spellings(self.stem(setting))

    def _scope(self, setting: Setting) -> str:
        return "" if self.flat else "".join(f"{key}." for key in setting.path[:-1])


def spellings(name: str) -> list[str]:
    return [f"--{name.replace('_', '-')}", f"--{name}"]


def negations(name: str, word: str) -> list[str]:
    """`word` is `no` or `disable`. It goes before the field's own name, or before the whole path."""
    sections, dot, field = name.rpartition(".")
    return spellings(f"{sections}{dot}{word}_{field}") + spellings(f"{word}_{name}")
