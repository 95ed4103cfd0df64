"""Where a docstring's opening prose ends, and which lines belong to each of its entries.

Findings need the line of each entry, repeated entries, and sections whose blank lines or indentation are irregular.
"""

import re
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import Literal

Style = Literal["google", "numpy", "sphinx"]
Kind = Literal["parameter", "attribute", "type"]

_ENTRY_TITLE = r"(?i:(?:(?:keyword|other) )?(?:args|arguments|parameters|params)|kwargs|attributes)"
# Matched with its capital, since `notes` and `examples` are also plausible field names.
_OTHER_TITLE = (
    r"(?:Returns?|Yields?|Raises|Warns|Warnings?|Notes?|Examples?|Usage|Methods|References?|See [Aa]lso|Todo"
    r"|Inputs|Outputs|Components)"
)
_NAME = r"(?:\\?\*){0,2}[^\W\d]\w*"
_NAMES = rf"`*{_NAME}`*(?:, ?`*{_NAME}`*)*"

_GOOGLE_HEADER = re.compile(rf"{_ENTRY_TITLE} ?::?")
_OTHER_HEADER = re.compile(rf"{_OTHER_TITLE} ?::?")
_REMARK = re.compile(rf"(?:{_OTHER_TITLE}|Defaults?|NOTE|TODO|WARNING) ?:")
_GOOGLE_HEAD = re.compile(rf"{_NAMES}\s*(?::(?!//)|(?P<typed>\())")
# A head with the full-width colon of a Chinese or Japanese keyboard. The name must be ASCII, or prose would match.
_FULL_WIDTH_HEAD = re.compile(r"^\w++ ?(?:[(\uff08][^\uff09:]*[)\uff09] ?)?\uff1a", re.ASCII)
_AFTER_TYPE = re.compile(r"[\s)]*(?::|$)")
_HUGGING_FACE_HEAD = re.compile(rf"{_NAME} ?\(\[?`.*\):")
_NUMPY_HEAD = re.compile(rf"{_NAMES}\s*(?::(?!//).*)?")
_UNDERLINE = re.compile(r"-{3,}")
_SPHINX_FIELD = re.compile(r":(\w+)(?: [^:]*)?:(?!`)")
_SPHINX_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("param", "parameter", "arg", "argument", "key", "keyword"), "parameter"),
    **dict.fromkeys(("var", "ivar", "cvar"), "attribute"),
    **dict.fromkeys(("type", "vartype"), "type"),
}


@dataclass(frozen=True)
class EntryLines:
    """The lines of one entry: `head` names it, and `body` is the dedented text below."""

    style: Style
    kind: Kind
    line: int
    head: str
    body: str


@dataclass(frozen=True)
class Layout:
    """A docstring as the prose before its first section, and the lines of its entries in order."""

    prose: str
    entries: tuple[EntryLines, ...]


def dedent(docstring: str) -> list[str]:
    """Remove the source's indentation. Unlike `inspect.cleandoc` this drops no lines, so offsets stay true."""
    # Python composes the accents of a field's name, and a no-break space would hide indentation and entries.
    docstring = unicodedata.normalize("NFC", docstring).replace("\u00a0", " ")
    first, *rest = (line.rstrip() for line in docstring.expandtabs().split("\n"))
    return [first.lstrip(), *textwrap.dedent("\n".join(rest)).split("\n")][: len(rest) + 1]


def find_layout(docstring: str) -> Layout:
    """Cut up a docstring in any style, or in a mix of styles."""
    return _Scanner(dedent(docstring)).scan()


def closing_parenthesis(text: str) -> int | None:
    """The index of what closes the first `(`. Parentheses in code spans, as in `":)"`, do not count."""
    depth = 0
    for token in re.finditer(r"`[^`]*`(?=[^`\w]|$)|[()]", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0] == ")":
            return token.start()
    return None


def _kind_under(title: str) -> Kind:
    return "attribute" if title.lower().startswith("attributes") else "parameter"


class _Scanner:
    """Each method that reads a section takes the line where it starts and returns the line after its end."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.text = [line.lstrip() for line in lines]
        self.indent = [len(line) - len(text) for line, text in zip(lines, self.text, strict=True)]
        self.end = len(lines)
        self.entries: list[EntryLines] = []

    def scan(self) -> Layout:
        prose_end = self.end
        at = 0
        while at < self.end:
            after = self._section(at)
            if after is None:
                at = self._after_prose(at)
            else:
                prose_end = min(prose_end, at)
                at = after
        return Layout("\n".join(self.lines[:prose_end]).strip(), tuple(self.entries))

    def _section(self, at: int) -> int | None:
        text = self.text[at]
        if self._is_underlined(at):
            if re.fullmatch(rf"{_ENTRY_TITLE}:?", text):
                return self._numpy_section(at)
            return at + 2 if re.fullmatch(_OTHER_TITLE, text) else None
        if _GOOGLE_HEADER.fullmatch(text):
            return self._google_section(at)
        if _OTHER_HEADER.fullmatch(text):
            return self._after_indented(at)
        if field := _SPHINX_FIELD.match(text):
            return self._sphinx_field(at, _SPHINX_KINDS.get(field[1]))
        if _HUGGING_FACE_HEAD.fullmatch(text):
            # Hugging Face leaves out the header where a decorator adds it at import.
            return max(self._google_entries(at, "parameter", flush=True), at + 1)
        return None

    def _after_prose(self, at: int) -> int:
        """Step over a line, and over the code that it opens: an example may hold a docstring of its own."""
        text = self.text[at]
        if text.startswith("```") and text.count("```") == 1:
            fences = (line for line in range(at + 1, self.end) if self.text[line].endswith("```"))
            return next(fences, at) + 1
        if text.startswith(">>>"):
            ends = (line for line in range(at, self.end) if not self.text[line] or self.indent[line] < self.indent[at])
            return next(ends, self.end)
        if text.endswith("::") or text.startswith(".. code"):
            return self._after_indented(at)
        return at + 1

    def _google_section(self, header: int) -> int:
        first = self._next_nonblank(header + 1)
        if first == self.end:
            return first
        flush = self.indent[first] <= self.indent[header]
        return self._google_entries(first, _kind_under(self.text[header]), flush=flush)

    def _google_entries(self, at: int, kind: Kind, *, flush: bool) -> int:
        """`flush` means that the entries are not indented under a header, so the first line of prose ends them."""
        margin = self.indent[at]
        while at < self.end and self.indent[at] >= margin and not self._opens_section(at):
            if head := self._google_head(at):
                text, body = head
                after = self._after_google_body(at, body)
                self.entries.append(EntryLines("google", kind, at, text, self._body(body, after)))
            elif self.text[at].startswith(">"):
                after = at + 1
            elif flush:
                break
            else:
                after = max(self._after_prose(at), self._after_indented(at))
            at = self._next_nonblank(after)
        return at

    def _google_head(self, at: int) -> tuple[str, int] | None:
        """The line that names an entry, with a wrapped type joined to it, and the line where the body starts."""
        head = _FULL_WIDTH_HEAD.sub(lambda found: unicodedata.normalize("NFKC", found[0]) + " ", self.text[at])
        match = _GOOGLE_HEAD.match(head)
        if not match or _REMARK.match(head):
            return None
        body = at + 1
        if not match["typed"]:
            return head, body
        while (close := closing_parenthesis(head)) is None:
            if body == self.end or not self.text[body] or self.indent[body] <= self.indent[at]:
                # The parenthesis is a typo, and the entry is still worth having.
                return (self.text[at], at + 1) if "):" in self.text[at] else None
            head = f"{head} {self.text[body]}"
            body += 1
        return (head, body) if _AFTER_TYPE.match(head, close + 1) else None

    def _after_google_body(self, head: int, at: int) -> int:
        """A body is what is indented under the head, and any line that carries on a paragraph without indenting."""
        after = max(at, self._after_indented(head))
        while (
            after < self.end
            and self.text[after]
            and self.indent[after] == self.indent[head]
            and not self.text[after].startswith((">", "```", ".. "))
            and not self._opens_section(after)
            and not self._google_head(after)
        ):
            after = self._after_indented(after)
        return after

    def _numpy_section(self, title: int) -> int:
        kind = _kind_under(self.text[title])
        at = self._next_nonblank(title + 2)
        while at < self.end and not self._is_underlined(at):
            after = self._after_indented(at)
            if _NUMPY_HEAD.fullmatch(self.text[at]) and not _REMARK.match(self.text[at]):
                self.entries.append(EntryLines("numpy", kind, at, self.text[at], self._body(at + 1, after)))
            at = self._next_nonblank(after)
        return at

    def _sphinx_field(self, at: int, kind: Kind | None) -> int:
        # Ending at any field, however deep, allows for a first line that has lost its indentation.
        after = at + 1
        while (line := self._next_nonblank(after)) < self.end and not self._opens_section(line):
            if line > after and self.indent[line] <= self.indent[at]:
                break
            after = line + 1
        if kind:
            self.entries.append(EntryLines("sphinx", kind, at, self.text[at], self._body(at + 1, after)))
        return after

    def _opens_section(self, at: int) -> bool:
        text = self.text[at]
        # Among entries, a lower-case `params:` is one more entry.
        is_header = text[:1].isupper() and (_GOOGLE_HEADER.fullmatch(text) or _OTHER_HEADER.fullmatch(text))
        return bool(is_header or _SPHINX_FIELD.match(text)) or self._is_underlined(at)

    def _is_underlined(self, at: int) -> bool:
        return bool(self.text[at] and at + 1 < self.end and _UNDERLINE.fullmatch(self.text[at + 1]))

    def _next_nonblank(self, at: int) -> int:
        while at < self.end and not self.text[at]:
            at += 1
        return at

    def _after_indented(self, head: int) -> int:
        after = head + 1
        while (line := self._next_nonblank(after)) < self.end and self.indent[line] > self.indent[head]:
            after = line + 1
        return after

    def _body(self, start: int, stop: int) -> str:
        return textwrap.dedent("\n".join(self.lines[start:stop]))
