"""The syntax of interpolation: text with `${a.b}` and `${name:arguments}` in it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from setpoint.diagnostics.limits import MAX_CHAIN, MAX_VALUES

MISSING = "???"

Key = tuple[str, bool]  # the text of a dict argument's key, and whether it is quoted

_ESCAPED_MISSING = re.compile(r"\\*+\?\?\?")
_OPENING = re.compile(r"(?<!\\)(\\*+)(\$\{)")
_LONE_REFERENCE = re.compile(r"\$\{([\w.]++)\}")  # the commonest template by far
_RESOLVER = re.compile(r"\s*+([A-Za-z_][\w.-]*+)\s*+:")
_KEY = re.compile(r"(?:[^\s${}()\\:'\"]|\$(?!\{))++")
_SPACE = re.compile(r"\s*+")
_ORDINARY = re.compile(r"[\w.-]++")  # nothing in it ends, escapes or nests an argument
_ESCAPABLE = "\\()[]{}:=, \t"


class TemplateError(ValueError):
    """The text is not well formed. The message never quotes it."""


class TemplateLimit(TemplateError):
    pass


class Template(NamedTuple):
    """Pieces of text and interpolations. One that is not `quoted` may stand for a number, a bool or null."""

    parts: list[Any]
    quoted: bool = False


class Reference(NamedTuple):
    key: Template
    start: int
    end: int


class Resolution(NamedTuple):
    """A resolver's call. An argument is a Text, a list of arguments, or a dict of them under a Key each."""

    name: str
    arguments: list[Any]
    start: int
    end: int


def escaped(text: str) -> str:
    """The spelling that reads back as exactly this text."""
    if _ESCAPED_MISSING.fullmatch(text):
        return text[:-3] * 2 + "\\" + MISSING
    return re.sub(r"(?<!\\)(\\*+)\$\{", r"\1\1\\${", text) if "${" in text else text


def parse_template(text: str) -> Template:
    if lone := _LONE_REFERENCE.fullmatch(text):
        return Template([Reference(Template([lone[1]], quoted=True), 0, len(text))])
    if _ESCAPED_MISSING.fullmatch(text):
        return Template([text[: (len(text) - 3) // 2] + MISSING])
    return _Parser(text).running("", 0)


def parse_argument(text: str) -> Any:
    """Read text as one argument of a resolver."""
    parser = _Parser(text)
    argument = parser.argument("", 0)
    if parser.peek():
        raise TemplateError("there is text after the value")
    return argument


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.index = 0
        self.count = 0

    def peek(self) -> str:
        if not (char := self.text[self.index : self.index + 1]).isspace():
            return char
        if space := _SPACE.match(self.text, self.index):
            self.index = space.end()
        return self.text[self.index : self.index + 1]

    def expect(self, char: str) -> None:
        if self.peek() != char:
            raise TemplateError(f"`{char}` is missing {'here' if self.peek() else 'at the end'}")
        self.index += 1

    def running(self, quote: str, depth: int) -> Template:
        """Text up to the closing quote, or to the end. Backslashes matter only before `${` and that quote."""
        stop = re.compile(rf"(?<!\\)(\\*+)(\$\{{|{quote})") if quote else _OPENING
        parts: list[Any] = []
        while match := stop.search(self.text, self.index):
            literal = len(match[1]) % 2
            parts.append(self.text[self.index : match.start()] + match[1][: len(match[1]) // 2] + match[2] * literal)
            self.index = match.end()
            if not literal and match[2] == quote:
                return Template([part for part in parts if part], quoted=True)
            if not literal:
                parts.append(self.interpolation(depth + 1))
        if quote:
            raise TemplateError("a quote is never closed")
        return Template([part for part in (*parts, self.text[self.index :]) if part])

    def interpolation(self, depth: int) -> Reference | Resolution:
        start = self.index - 2
        self.check(depth)
        if resolver := _RESOLVER.match(self.text, self.index):
            self.index = resolver.end()
            return Resolution(resolver[1], self.items("}", depth), start, self.index)
        parts: list[Any] = []
        self.peek()
        while (key := _KEY.match(self.text, self.index)) or self.text.startswith("${", self.index):
            self.index = key.end() if key else self.index + 2
            parts.append(key[0] if key else self.interpolation(depth + 1))
        self.expect("}")
        if not parts:
            raise TemplateError("it names no key")
        return Reference(Template(parts, quoted=True), start, self.index)

    def check(self, depth: int) -> None:
        self.count += 1
        if depth > MAX_CHAIN:
            raise TemplateLimit(f"the interpolation is deeper than the limit of {MAX_CHAIN} levels")
        if self.count > MAX_VALUES // 10:
            raise TemplateLimit(f"one value has more than the limit of {MAX_VALUES // 10:,} interpolations")

    def items(self, closer: str, depth: int) -> list[Any]:
        found = [] if self.peek() == closer else [self.argument("," + closer, depth)]
        while self.peek() == ",":
            self.index += 1
            found.append(self.argument("," + closer, depth))
        self.expect(closer)
        return found

    def argument(self, stops: str, depth: int) -> Any:
        self.check(depth)
        first = self.peek()
        if not first or first not in "'\"[{":
            return self.bare(stops, depth)
        self.index += 1
        if first == "[":
            return self.items("]", depth + 1)
        if first != "{":
            return self.running(first, depth)
        pairs: dict[Key, Any] = {}
        while self.peek() != "}":
            if pairs:
                self.expect(",")
            key = self.key(depth)
            self.expect(":")
            pairs[key] = self.argument(",}", depth + 1)
        self.index += 1
        return pairs

    def key(self, depth: int) -> Key:
        if (first := self.peek()) in ("'", '"'):
            self.index += 1
            key = self.running(first, depth)
        elif not (key := self.bare(":,}", depth)).parts:
            raise TemplateError("a key is missing")
        if not all(isinstance(part, str) for part in key.parts):
            raise TemplateError("a key cannot be computed")
        return "".join(key.parts), key.quoted

    def bare(self, stops: str, depth: int) -> Template:
        """An argument without quotes. Brackets may stand in it if they balance: `${eval:max(1, 2)}`."""
        parts: list[Any] = []
        chars: list[str] = []
        text, brackets, kept = self.text, 0, 0
        while self.index < len(text) and (brackets > 0 or text[self.index] not in stops):
            if run := _ORDINARY.match(text, self.index):
                self.count += len(run[0]) - 1
                self.check(depth)
                chars.append(run[0])
                self.index, kept = run.end(), len(chars)
                continue
            self.check(depth)
            char, after = text[self.index], text[self.index + 1 : self.index + 2]
            escape = char == "\\" and after != "" and after in _ESCAPABLE
            self.index += 2 if escape or char + after == "${" else 1
            if char + after == "${":
                parts += ["".join(chars), self.interpolation(depth + 1)]
                chars, kept = [], 0
                continue
            chars.append(after if escape else char)
            brackets += 0 if escape else (char in "([") - (char in ")]")
            kept = kept if char.isspace() else len(chars)
        return Template([part for part in (*parts, "".join(chars[:kept])) if part])
