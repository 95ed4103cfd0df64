"""The comments of a config file, told apart from a `#` in a value."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress

import yaml

from setpoint.diagnostics.spans import LINE_END, Source
from setpoint.formats.toml_layout import STRING, Offsets

_PYTHON_STRING = r'''(?s:"""(?:[^\\]|\\.)*?"""|\'\'\'(?:[^\\]|\\.)*?\'\'\'|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')'''
_COMMENT = re.compile(r"#[^\r\n]*")


def comments_by_line(source: Source) -> dict[int, str]:
    """A text of several lines has no room for a comment, so each of them has the one at its start or its end."""
    text = source.text
    starts = [0, *(match.end() for match in re.finditer(LINE_END, text))]
    values = list(_values(source))
    comments = {}
    position = 0
    for start, end in [*values, (len(text), len(text))]:
        for match in _COMMENT.finditer(text, position, start):
            comments[bisect_right(starts, match.start())] = match[0]
        position = end
    for start, end in values:
        first, last = bisect_right(starts, start), bisect_right(starts, end - 1)
        if first < last and (comment := comments.get(first) or comments.get(last)):
            comments.update(dict.fromkeys(range(first, last + 1), comment))
    return comments


def _values(source: Source) -> Iterator[Offsets]:
    """The stretches in which a `#` is only text."""
    name = source.name.lower()
    if not name.endswith((".py", ".toml", ".json")):
        return _yaml_scalars(source.text)
    string = _PYTHON_STRING if name.endswith(".py") else STRING
    tokens = re.finditer(f"{_COMMENT.pattern}|{string}", source.text)
    return (token.span() for token in tokens if not token[0].startswith("#"))


def _yaml_scalars(text: str) -> Iterator[Offsets]:
    """As far as the text can be scanned. PyYAML's own scanner refuses the tabs that libyaml takes for spaces."""
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text.replace("\t", " ")):
            if not isinstance(token, yaml.ScalarToken):
                continue
            assert token.start_mark and token.end_mark
            start, end = token.start_mark.index, token.end_mark.index
            if token.style in ("|", ">"):  # its first line may have a comment, and its value starts with the line's end
                start += len(re.split(LINE_END, text[start:end], maxsplit=1)[0])
            yield start, end
