"""Writes the change of one file as `git apply` reads it."""

from __future__ import annotations

import difflib
import os
import re
import time
import zlib
from base64 import b85encode
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from setpoint.git.changes import ABSENT, Change, blob_id

_CONTEXT = 3
_MATCHING_SECONDS = 1
_LONGEST_COPY, _LONGEST_INSERT, _LONGEST_ROW = 0xFFFF, 0x7F, 52  # bytes, as git's binary format has them

_Edit = tuple[str, int, int, int, int]  # as `difflib` gives them: a tag, then the range of old and of new lines


class Text(NamedTuple):
    """A file's lines, and the same lines with their secrets masked."""

    lines: list[bytes]
    masked: list[bytes]


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Matching can take quadratic time. What is left unmatched only makes the patch longer."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        self._deadline = time.monotonic() + _MATCHING_SECONDS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if time.monotonic() > self._deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


class FilePatch:
    """The lines that it adds are masked. Those that it leaves alone stay as the commit has them."""

    def __init__(self, change: Change, old: Text, new: Text) -> None:
        self._change, self._old, self._new = change, old, new
        matcher = _Matcher(old.lines, new.lines)
        self._edits: Sequence[_Edit] = list(matcher.get_opcodes())
        self._hunks: Sequence[Sequence[_Edit]] = list(matcher.get_grouped_opcodes(_CONTEXT))

    def quotes_a_secret(self) -> bool:
        """Whether `as_text` would. A line of the commit cannot be masked there, or the patch would not apply."""
        for hunk in self._hunks:
            for tag, start, end, new_start, new_end in hunk:
                quoted = self._old.lines[start:end]
                if quoted != self._old.masked[start:end]:
                    return True
                if tag == "equal" and quoted != self._new.masked[new_start:new_end]:
                    return True
        return False

    def as_text(self) -> bytes:
        change, parts = self._change, [_header(self._change)]
        if self._hunks:
            old_name = "/dev/null" if change.old_mode == ABSENT else _quoted(f"a/{change.path}")
            new_name = "/dev/null" if change.new_mode == ABSENT else _quoted(f"b/{change.path}")
            parts.append(f"--- {old_name}\n+++ {new_name}\n".encode())
        for hunk in self._hunks:
            first, last = hunk[0], hunk[-1]
            parts.append(f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n".encode())
            for tag, start, end, new_start, new_end in hunk:
                if tag == "equal":
                    parts += _marked(b" ", self._old.lines[start:end])
                else:
                    parts += _marked(b"-", self._old.lines[start:end])
                    parts += _marked(b"+", self._new.masked[new_start:new_end])
        return b"".join(parts)

    def as_delta(self) -> bytes:
        """Git's binary form, which takes the commit's bytes by their places and so quotes none."""
        offsets = [0, *accumulate(map(len, self._old.lines))]
        result: list[bytes] = []
        steps: list[bytes] = []
        for tag, start, end, new_start, new_end in self._edits:
            if tag == "equal":
                result += self._old.lines[start:end]
                steps += _copies(offsets[start], offsets[end])
            else:
                added = b"".join(self._new.masked[new_start:new_end])
                result.append(added)
                steps += (bytes([len(piece)]) + piece for piece in _pieces(added, _LONGEST_INSERT))
        content = b"".join(result)
        new_id = blob_id(content, self._change.old_id)
        if not content:  # git takes no delta that short
            return _binary(self._change, new_id, "literal", b"")
        delta = _varint(offsets[-1]) + _varint(len(content)) + b"".join(steps)
        return _binary(self._change, new_id, "delta", delta)


def unquoted_removal(change: Change) -> bytes:
    """Removes a file, whatever it holds."""
    return _binary(change, "0" * len(change.old_id), "literal", b"")


def lines_of(data: bytes) -> list[bytes]:
    """For git, only a line feed ends a line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _header(change: Change) -> bytes:
    header = f"diff --git {_quoted(f'a/{change.path}')} {_quoted(f'b/{change.path}')}\n"
    if change.old_mode == ABSENT:
        header += f"new file mode {change.new_mode}\n"
    elif change.new_mode == ABSENT:
        header += f"deleted file mode {change.old_mode}\n"
    elif change.old_mode != change.new_mode:
        header += f"old mode {change.old_mode}\nnew mode {change.new_mode}\n"
    return header.encode()


def _quoted(name: str) -> str:
    raw = os.fsencode(name)
    if re.fullmatch(rb"[\w./+=@,-]+", raw):
        return name
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], raw)
    return f'"{escaped.decode()}"'


def _range(start: int, end: int) -> str:
    """An empty one is named by the line before it."""
    if start == end:
        return f"{start},0"
    return f"{start + 1},{end - start}"


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line
        if not line.endswith(b"\n"):
            yield b"\n\\ No newline at end of file\n"


def _binary(change: Change, new_id: str, kind: str, data: bytes) -> bytes:
    """Git itself would add the way back, which holds the old content."""
    parts = [_header(change), f"index {change.old_id}..{new_id}\nGIT binary patch\n{kind} {len(data)}\n".encode()]
    for row in _pieces(zlib.compress(data), _LONGEST_ROW):
        length = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"[len(row) - 1]
        parts.append(bytes([length]) + b85encode(row, pad=True) + b"\n")
    return b"".join([*parts, b"\n"])


def _copies(start: int, end: int) -> Iterator[bytes]:
    for at in range(start, end, _LONGEST_COPY):
        size = min(_LONGEST_COPY, end - at)
        yield b"\xbf" + at.to_bytes(4, "little") + size.to_bytes(2, "little")  # its bits say which bytes follow


def _pieces(data: bytes, size: int) -> Iterator[bytes]:
    return (data[at : at + size] for at in range(0, len(data), size))


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
