"""Writes plain data as YAML, with comments. Text is quoted wherever YAML 1.1 or 1.2 could take it for more."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from setpoint.formats.directives import NATIVE_DIRECTIVES
from setpoint.formats.nodes import KeyPath
from setpoint.formats.templates import escaped
from setpoint.schema.encoder import Unfilled
from setpoint.values.bases import Tagged
from setpoint.values.trees import spell

_SAFE = re.compile(r"(?:[^\W\d]|/|\.\.?/)[\w./=+@-]*(?: [\w./=+@()-]+)*")
_WORDS = {"true", "false", "yes", "no", "on", "off", "y", "n", "null", "none"}
_MAX_SIMPLE_KEY = 1000  # YAML looks no further than 1,024 characters for a key's colon
_MAX_INLINE = 100

Comment = Callable[[KeyPath], str | None]


def scalar(value: Any) -> str:
    if isinstance(value, str):
        return value if _SAFE.fullmatch(value) and value.lower() not in _WORDS else quoted(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return repr(value).replace("inf", ".inf").replace("nan", ".nan")
        text = repr(value)
        return text if "." in text else text.replace("e", ".0e")  # YAML 1.1 needs the point
    return spell(value)


def quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return escaped if escaped.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped)


def inline(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, Tagged):
        return f"{_tag(value)} {inline(value.value)}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return scalar(value)


def document(value: Any, comment: Comment | None = None) -> str:
    """A value in block style. `comment` gives the remark that ends a value's line."""
    rows = list(_rows(value, ())) if _is_block(value) else [(inline(value), None)]
    notes = [comment(path) if comment and path is not None else None for _, path in rows]
    column = min(48, max((len(text) for (text, _), note in zip(rows, notes, strict=True) if note), default=0))
    lines = (
        f"{text:{column}}  # {one_line(note)}" if note else text for (text, _), note in zip(rows, notes, strict=True)
    )
    return "\n".join(lines) + "\n"


def literal(value: Any) -> Any:
    """Resolved data in which no text will be taken for an interpolation when it is loaded again."""
    if isinstance(value, Tagged):
        return Tagged(value.tag, literal(value.value))
    if isinstance(value, dict):
        return {literal_key(key): literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return escaped(value) if isinstance(value, str) and type(value) is not Unfilled else value


class _OrdinaryKey(str):
    """A key that is spelt like `_base_`, but is only data."""

    def __eq__(self, other: object) -> bool:
        return type(other) is _OrdinaryKey and str(self) == str(other)  # it may stand beside the real one

    __hash__ = str.__hash__


def literal_key(key: Any) -> Any:
    return _OrdinaryKey(key) if isinstance(key, str) and key in NATIVE_DIRECTIVES else key


def one_line(text: str) -> str:
    """Text that cannot break out of a comment."""
    # In an ASCII locale, a file's name holds its UTF-8 bytes as surrogates.
    with suppress(UnicodeError):
        text = text.encode(errors="surrogateescape").decode()
    return "".join(c if c.isprintable() else " " for c in text)


def _key(key: Any) -> str:
    text = f"!!str {key}" if isinstance(key, _OrdinaryKey) else scalar(key)
    if text.endswith("+"):  # without quotes it could add to a list
        text = quoted(key)
    return f"? {text} " if len(text.encode(errors="replace")) > _MAX_SIMPLE_KEY else text


def _tag(value: Tagged) -> str:
    if not value.tag.startswith("!"):
        return f"!<{quote(value.tag, ':/,;=@')}>"
    bangs = "!!" if value.tag.startswith("!!") else "!"
    return bangs + quote(value.tag[len(bangs) :], ":/;=@")


def _is_block(value: Any) -> bool:
    if isinstance(value, Tagged):
        return _is_block(value.value)
    if isinstance(value, list):
        return any(not isinstance(item, list) and _is_block(item) for item in value) or len(inline(value)) > _MAX_INLINE
    return isinstance(value, dict) and bool(value)


def _rows(value: Any, path: KeyPath) -> Iterator[tuple[str, KeyPath | None]]:
    """Each line, with the path of the value that it completes."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        inner = (*path, spell(key))
        head = f"{_key(key)}:" if isinstance(value, dict) else "-"
        if head.startswith("? "):
            yield head[:-2], None
            head = ":"
        if not _is_block(item):
            yield f"{head} {inline(item)}", inner
            continue
        if isinstance(item, Tagged):
            head, item = f"{head} {_tag(item)}", item.value
        rows = _rows(item, inner)
        if head == "-":
            text, first = next(rows)
            yield f"- {text}", first
        else:
            yield head, None
        yield from ((f"  {text}", at) for text, at in rows)
