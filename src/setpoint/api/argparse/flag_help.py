"""The help of a flag, as argparse takes it: a format string. It never has argparse's default, which may be a secret."""

from __future__ import annotations

import argparse
import re
from typing import Any

from setpoint.api.argparse.flat_fields import Setting
from setpoint.formats.nodes import dotted
from setpoint.output.descriptions import first_paragraph
from setpoint.schema.shapes import Sentinel

# It prints as nothing, and keeps `ArgumentDefaultsHelpFormatter` from adding the default.
NO_DEFAULT = "%(default).0s"
_DEFAULT = re.compile(r"%%|%\(default\)([^a-zA-Z]*[a-zA-Z])")


def help_of(sharing: list[Setting]) -> Any:
    if "help" in sharing[0].meta:
        return _declared_help(sharing[0])
    description = next(filter(None, (setting.entry.description for setting in sharing)), "")
    sentences = [first_paragraph(description)]
    if len(sharing) > 1:
        sentences.append(f"Sets {' and '.join(dotted(setting.path) for setting in sharing)}.")
    sentences.append(sharing[0].shown.facts())
    return literal_help(" ".join(filter(None, sentences)))


def literal_help(text: str) -> str:
    return text.replace("%", "%%") + NO_DEFAULT


def _declared_help(setting: Setting) -> str | None:
    text: str | None = setting.meta["help"]
    if not text or text == argparse.SUPPRESS:
        return text
    if "%(default)" not in text:
        return text + literal_help(f" {setting.shown.facts()}".rstrip())
    default = None if isinstance(setting.shown.default, Sentinel) else setting.shown.default

    def filled(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        try:
            shown = f"%{match[1]}" % (default,)
        except (TypeError, ValueError):  # a mask is no number
            shown = str(default)
        return shown.replace("%", "%%")

    return _DEFAULT.sub(filled, text) + NO_DEFAULT
