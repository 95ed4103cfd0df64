"""Words of a command line that were damaged on their way: by a page that they were copied from, or by the locale."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable

from setpoint.diagnostics.hints import shortened
from setpoint.diagnostics.model import MASK
from setpoint.diagnostics.report import Report
from setpoint.diagnostics.spans import FLAGS, Source, Span
from setpoint.formats.edits import has_config_suffix

_KEY = re.compile(r"[-+~]*+[\w.@/-]++\+?=")
# Inside a sentence both kinds of character are ordinary text, so only the places where a shell would act count.
_QUOTES = re.compile(r"\A[“„‘].*[”“’]\Z|\A“[^”]*\Z|\A(?=[\[({]).*?(?<=[\[({,:]) ?[“„‘]", re.DOTALL)
_SPACE = re.compile(r"\A\xa0|\xa0\Z|\xa0(?:--\w|[+~]*+[\w.]++=)|\A--[\w.-]++\xa0")
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_TO_KEEP = "or put the value in a config file to keep"


def check_words(words: Iterable[str], report: Report, *, strict: bool) -> None:
    """Report each word that would be read as something other than what its writer saw."""
    for word in words:
        value = word[key.end() :] if (key := _KEY.match(word)) else word
        if word.isascii() or os.path.exists(value):
            continue
        if sys.getfilesystemencoding() == "ascii" and _UNDECODED.search(word):
            problem, remedy = "characters that the ASCII locale cannot decode", "set PYTHONUTF8=1"
        elif _QUOTES.search(value):
            problem, remedy = "curly quotes, which do not quote", f'use straight quotes ("), {_TO_KEEP} them'
        elif _SPACE.search(value) or ("\xa0" in value and has_config_suffix(value)):
            problem, remedy = "a no-break space, which does not separate words", f"type it again, {_TO_KEEP} it"
        else:
            continue
        message = f"`{MASK if strict else shortened(word)}` has {problem}"
        report.skip("bad-argument", message, Span(Source("command line", FLAGS)), remedy)
