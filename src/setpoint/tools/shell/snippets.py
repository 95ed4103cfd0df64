"""Finds the shell text in a file: a whole script, or the code blocks of a page or a docstring."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from setpoint.pysource.docstring_text import docstring_spans
from setpoint.tools.markup import Region, indent_of, regions, split_lines
from setpoint.tools.shell import placeholders
from setpoint.tools.shell.text import ShellText

SCRIPT, MAKEFILE, DOCSTRING = "script", "makefile", "docstring"

_KINDS = {
    **dict.fromkeys((".sh", ".bash", ".sbatch", ".slurm", ".sub", ".pbs"), SCRIPT),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    ".rst": "rst",
    ".py": DOCSTRING,
}
_SHELL = ("bash", "sh", "shell", "zsh", "shell-script", "shellscript", "slurm", "sbatch")
_MAY_BE_SHELL = ("", "console", "shell-session", "commandline", "terminal", "text", "plain", "plaintext", "txt", "none")
_BEFORE_PROMPT = r"(?:\([\w.-]++\) ?)?"  # the name of an environment
_SHELL_PROMPT = r"\w++@[\w.-]++:[^\s$#]*+[$#]|\[[\w@ ~/.-]++\][$#]|[$%]"
_PROMPT = re.compile(rf"[ \t]*+(?:{_BEFORE_PROMPT}(?:{_SHELL_PROMPT}) |\$(?=python)|!(?=\w)|> (?=\w))")
_RECIPE = re.compile(r"\t[@+-]*+")
_STARTERS = (
    r"(?:\S*/)?python[\d.]*|torchrun|accelerate launch|deepspeed|srun|mpirun|mpiexec|(?:uv|poetry|pixi) run|nohup"
    r"|ray job|bash|sh|sbatch|\./\S+|cd|git clone|export|\$\(PYTHON\)"
)
_VARIABLE = r"""[A-Z_][A-Z\d_]*+=(?:"[^"]*+"|'[^']*+'|[^\s"'])*+"""
_GOES_ON = re.compile(r"\\[ \t]*+(?:#.*)?$")
_ARGUMENT = re.compile(r"""[ \t]*+(?:--?[A-Za-z]|["']?[+~]*+[A-Za-z_][\w./@-]*+=|\.\.\.|\[-)""")
_COMMENT = re.compile(r"[ \t]*+#")
_HTML_COMMENT = re.compile(r"(?ms)^[ \t]*+<!--.*?(?:-->|\Z)")
_HEADING = re.compile(r"#+ |([=~^*-])\1{3,}\s*$")


class Snippet(NamedTuple):
    """Texts that share their variables.

    Attributes:
        whole: All of it as one text, where it is known to be shell.
        commands: The commands that stand out by their first word. They are read if `whole` is None, or does not parse.
        starts_section: A heading lies between it and the snippet before.
    """

    whole: ShellText | None
    commands: list[ShellText]
    starts_section: bool = False


def kind_of(path: str) -> str | None:
    """None for a file that holds no commands."""
    name = os.path.basename(path)
    return MAKEFILE if name == "Makefile" else _KINDS.get(os.path.splitext(name)[1].lower())


class SnippetFinder:
    """`programs` are the names that start a command, beside the usual ones."""

    def __init__(self, programs: list[str]) -> None:
        starters = "|".join([_STARTERS, *map(re.escape, programs)])
        self._starts = re.compile(rf"[ \t]*+(?:{_VARIABLE}[ \t]++)*+(?:(?:{starters})(?![^\s\\])|\\$|{_VARIABLE}$)")
        self._marks = re.compile("|".join(["python|torchrun|accelerate launch|deepspeed ", *map(re.escape, programs)]))

    def in_file(self, text: str, kind: str) -> Iterator[Snippet]:
        """The lines of `text` end in a line feed alone."""
        if kind == SCRIPT:
            yield Snippet(ShellText(placeholders.in_script(text), range(len(text))), [])
        elif kind == MAKEFILE:
            lines = [_blanked(_RECIPE, line) if line.startswith("\t") else " " * len(line) for line in text.split("\n")]
            yield from (Snippet(None, [each]) for each in self._commands(lines, 0))
        elif kind != DOCSTRING:
            yield from self._in_page(_HTML_COMMENT.sub(_as_spaces, text) if kind == "markdown" else text, 0, kind)
        elif self._may_launch(text):
            for start, end in docstring_spans(text):
                if self._may_launch(text[start:end]):
                    yield from self._in_page(re.sub(r"(?m)\\\\$", r" \\", text[start:end]), start, kind)

    def _may_launch(self, text: str) -> bool:
        """Most source has none of these but in a block of Python."""
        starts = (text.rfind("\n", 0, found.start()) + 1 for found in self._marks.finditer(text))
        return any(
            self._starts.match(_blanked(_PROMPT, text[start : start + 300].partition("\n")[0])) for start in starts
        )

    def _in_page(self, text: str, offset: int, markup: str) -> Iterator[Snippet]:
        written, lines = text.split("\n"), split_lines(text, markup)
        starts = list(accumulate((len(line) + 1 for line in written), initial=offset))
        has_heading = False
        for region in regions(lines, markup):
            # The finder of blocks has widened the tabs, and has blanked the marks of quotes.
            body = [lines[n][len(lines[n]) - len(written[n]) :].rjust(len(written[n])) for n in region.body]
            if region.head is None:
                has_heading |= any(map(_HEADING.match, body))
            if body and (snippet := self._of_region(region, body, starts[region.body.start], markup)):
                yield snippet._replace(starts_section=has_heading)
                has_heading = False

    def _of_region(self, region: Region, lines: list[str], offset: int, markup: str) -> Snippet | None:
        if region.head is not None and not _may_be_shell(region):
            return None
        if region.head is None and markup != DOCSTRING:
            margin = 4 if markup == "markdown" else 1
            lines = [line if indent_of(line.expandtabs()) >= margin else " " * len(line) for line in lines]
        has_prompts = any(map(_PROMPT.match, lines))
        lines = [_blanked(_PROMPT, line) for line in lines] if has_prompts else lines
        whole = _page_text(lines, offset) if region.language in _SHELL and not has_prompts else None
        commands = list(self._commands(lines, offset))
        return Snippet(whole, commands) if whole or commands else None

    def _commands(self, lines: list[str], offset: int) -> Iterator[ShellText]:
        start = 0
        while start < len(lines):
            end = start + 1
            if self._starts.match(lines[start]):
                end = _command_end(lines, start)
                yield _page_text(lines[start:end], offset)
            offset += sum(len(line) + 1 for line in lines[start:end])
            start = end


def _may_be_shell(block: Region) -> bool:
    """Many pages call a command that starts with `python` Python."""
    is_shown = block.is_code_block and not block.is_quoted
    return is_shown and (block.language in (*_SHELL, *_MAY_BE_SHELL) or block.is_python)


def _command_end(lines: list[str], start: int) -> int:
    """With the lines that are meant to belong to it, though a slip may have cut them off."""
    end, quotes = start + 1, lines[start].count('"')
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if not line.strip():
            break
        if _COMMENT.match(line):
            continue
        if not (_GOES_ON.search(lines[end - 1]) or quotes % 2 or _ARGUMENT.match(line)):
            break
        end, quotes = index + 1, quotes + line.count('"')
    return end


def _page_text(lines: list[str], offset: int) -> ShellText:
    chars = placeholders.in_page("\n".join(lines))
    return ShellText(chars, range(offset, offset + len(chars)))


def _blanked(lead: re.Pattern[str], line: str) -> str:
    found = lead.match(line)
    return " " * found.end() + line[found.end() :] if found else line


def _as_spaces(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])
