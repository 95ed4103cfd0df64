"""Text that is safe to show: its control characters, its width, and the streams that take it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import TextIO

# What a terminal acts on, and the marks that reorder or break a line. Tabs and line ends are left out.
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!\n)"


def wants_colour(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty()) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(text: str, stream: TextIO | None) -> OSError | None:
    """Write text, escaping what the stream's encoding lacks. A stream that fails is silenced, and its error returned.

    A program that is started with a standard stream closed has None for it.
    """
    if stream is None:
        return None
    encoding = stream.encoding or "utf-8"
    try:
        if text:  # a full device refuses even an empty write
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        with suppress(OSError), open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), stream.fileno())  # Python flushes once more at exit
        return error
    return None


def printable(text: str) -> str:
    """A file's control characters must not reach the terminal, and its invisible ones should show."""
    text = text.replace("\t", "    ")
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def neutralised(text: str) -> str:
    """Whole output with its control characters spelt as escapes. Unlike `printable`, it keeps the layout."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def cells(text: str) -> int:
    import unicodedata

    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
