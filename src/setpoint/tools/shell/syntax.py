"""Parses shell text with tree-sitter-bash."""

from __future__ import annotations

import re
from functools import cache, partial

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

PLAIN_VARIABLE = r"\$(?:[A-Za-z_]\w*+|[\d@*])"
COMMENT_IN_BACKTICKS = r"`[ \t]*+#[^`\n]*+`"

# What the grammar would misread, with the character that it gets instead. `Expander` reads the text as it is written.
_STAND_INS = (
    (re.compile(r"[^\t\n -~]"), "x"),  # so that a node's bytes are indexes into the text
    (re.compile(rf"\\[^\s\w']|{PLAIN_VARIABLE}"), "x"),  # it ends the word in `A=$B/$C/`
    (re.compile(COMMENT_IN_BACKTICKS), " "),
    (re.compile(r"(?<=\s)0(?=<)"), " "),
    (re.compile(r"(?<!\\)\\(?=\s*+\Z)"), " "),
)
# It also ends a word at a backslash that joins two lines, unless that is in a comment.
_CONTINUED_WORD = re.compile(r"(?P<comment>#(?<!\S#).*+)|\\\n(?<=[^\s;&|()<>\\]\\\n)(?=[^\s;&|()<>])")


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(chars: str) -> Node:
    for pattern, char in _STAND_INS:
        chars = pattern.sub(partial(_repeated, char), chars)
    chars = _CONTINUED_WORD.sub(lambda found: found["comment"] or "xx", chars)
    return _parser().parse(f"{chars}\n".encode()).root_node


def _repeated(char: str, found: re.Match[str]) -> str:
    return char * len(found[0])
