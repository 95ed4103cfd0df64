"""Parses shell text with tree-sitter-bash."""

from __future__ import annotations

import re
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_NOT_PLAIN = re.compile(r"[^\t\n -~]")
_LAST_BACKSLASH = re.compile(r"(?<!\\)\\(?=\s*\Z)")


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(chars: str) -> Node:
    """A letter stands in for any character that is not ASCII, so that a node's bytes are indexes into `chars`."""
    plain = _LAST_BACKSLASH.sub(" ", _NOT_PLAIN.sub("x", chars))  # bash takes such a backslash, but the grammar not
    return _parser().parse(f"{plain}\n".encode()).root_node
