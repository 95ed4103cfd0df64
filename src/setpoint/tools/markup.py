"""Finds the code in a text: reST directives, Markdown fences, and the prose between them, which may hold prompts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from setpoint.tools.hidden_markup import HIDDEN_CODE, SYBILS, hidden_directive

SPHINX_TESTS = ("doctest", "testcode", "testoutput", "testsetup", "testcleanup")

_CODE = rf"code-block|code|sourcecode|ipython|doctest-(?:skip|requires|remote-data)|{'|'.join(SPHINX_TESTS)}"
_CODE_BLOCK = re.compile(
    r"```|~~~|(?:\.\.[ \xa0]+|:::\{)(?:code|sourcecode|ipython|doctest|test[cos])|In \[\d"
    r"|invisible-code|[-%] *code(?:-block)?:"
)
_PYTHON = re.compile(r"(?:python|py|pycon)3?|python-console|python-repl|doctest")
_DIRECTIVE = re.compile(rf" *\.\. +({_CODE}) ?::(.*)", re.IGNORECASE)
_OPTION = re.compile(r" *:([\w-]+):(?!\S*`)(.*)")
_FENCE = re.compile(rf"( *(?:(?:[-*+]|\d{{1,9}}[.)]) +)?)(`{{3,}}|~{{3,}}|:{{3,}}(?=\{{(?:{_CODE}|eval-rst)\}}))(.*)")
_MYST = re.compile(r"\s*\{([a-z][\w-]*)\}(.*)")
_QUOTE = re.compile(r"(?: *+>(?= |$))++")
# Longer than three marks, to hold a fence.
_CONTAINER = re.compile(r" *(?:`{4,}|~{4,})\{(?!code|sourcecode|doctest|test|py|eval-rst|include)[a-z-]+\}")
_LANGUAGE = re.compile(r"[\s{.]*(?:(?:code|code-block|code-cell|sourcecode)\}\s*)?([\w+#-]*)")
# What is indented under these is not reST: a literal block, a comment, or a directive that takes its own syntax.
LITERAL = re.compile(
    r" *(?:(?!\.\. ).*::\s*$|\.\.(?: (?!.*::)|$)|\.\. +(?:plot|raw|math|parsed-literal|jupyter-\w+|graphviz) ?::)"
)
# A page's no-break spaces in the indentation, a prompt or a directive would hide an example.
_LEAD = re.compile(r"^[ \t\xa0]*+(?:(?:>>>|\.\.\.)[ \xa0]*+|\.\.[ \xa0].*)?", re.MULTILINE)


@dataclass(frozen=True)
class Region:
    """Lines of a text, by their indexes.

    Attributes:
        body: The lines that may hold code.
        head: The directive or the opening fence. None for prose.
        language: In lower case, and empty where none is given.
        directive: The name of the directive of reST, MyST or Sybil, if it is one.
        argument: What follows that name.
        options: The directive's options.
        is_rst: It is prose in which reST's constructs count.
        is_quoted: It is a directive inside a comment or a literal block.
    """

    body: range
    head: int | None = None
    language: str = ""
    directive: str = ""
    argument: str = ""
    options: dict[str, str] = field(default_factory=dict)
    is_rst: bool = False
    is_quoted: bool = False

    @property
    def is_code_block(self) -> bool:
        """Whether it is code that readers see."""
        return self.head is not None and self.directive not in SYBILS

    @property
    def is_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.language))


def may_hold_code(text: str) -> bool:
    return ">>>" in text or bool(_CODE_BLOCK.search(text))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def is_prompt(line: str) -> bool:
    text = line.lstrip(" ")
    return text.startswith(">>>") and not text.startswith(">>>>")


def split_lines(text: str, markup: str, *, all_tabs: bool = False) -> list[str]:
    """The lines, indented with plain spaces. doctest expands `all_tabs`, even one inside a string."""
    lines = _LEAD.sub(lambda lead: lead[0].replace("\u00a0", " "), text).split("\n")
    if "\t" in text:
        for index, line in enumerate(lines):
            cut = len(line) if all_tabs else len(line) - len(line.lstrip(" \t"))
            lines[index] = line[:cut].expandtabs() + line[cut:]
    if markup == "docstring" and lines[0].strip():
        # The first line starts at the quotes, so it lacks the margin of the others.
        others = [line for line in lines[1:-1] if line.strip()] + [line for line in lines[1:][-1:] if line]
        lines[0] = " " * min(map(indent_of, others), default=0) + lines[0].lstrip(" ")
    return lines


def regions(lines: list[str], markup: str, span: range | None = None) -> Iterator[Region]:
    """The prose and the code blocks, in order.

    The marks of Markdown's block quotes and MyST's containers are blanked in `lines`, which leaves what they hold.
    """
    start, stop = (0, len(lines)) if span is None else (span.start, span.stop)
    index, quoted_to, is_rst = start, 0, markup != "markdown"
    prompt: int | None = None  # the indentation of the last prompt, while its output goes on
    while index < stop:
        line = lines[index]
        found = None
        if is_prompt(line):
            prompt = indent_of(line)
        elif prompt is None or not line.strip() or indent_of(line) < prompt:
            prompt = None
            if markup == "markdown" and _unwrap(lines, index):
                continue
            found = _fence(lines, index, stop, markup) or (_directive(lines, index, stop) if is_rst else None)
            found = found or _hidden(lines, index, stop, markup)
            if is_rst and not found and index >= quoted_to and LITERAL.match(line):
                quoted_to = after_indented(lines, index, stop)
        if found is None:
            index += 1
            continue
        region, end = replace(found[0], is_quoted=index < quoted_to), found[1]
        yield Region(range(start, index), is_rst=is_rst)
        if region.directive == "eval-rst" and span is None:
            yield from regions(lines, "rst", range(index + 1, region.body.stop))
        else:
            yield region
        start = index = end
    yield Region(range(start, stop), is_rst=is_rst)


def read_options(lines: list[str], start: int, stop: int, margin: int) -> tuple[dict[str, str], int]:
    """The `:name: value` lines from `start` on that are not left of `margin`, and where they end."""
    options: dict[str, str] = {}
    name, depth = "", 0
    for index in range(start, stop):
        line = lines[index]
        if (option := _OPTION.match(line)) and indent_of(line) >= margin:
            name, depth = option[1], indent_of(line)
            options[name] = option[2].strip()
        elif name and options[name] and line.strip() and indent_of(line) > depth and not is_prompt(line):
            options[name] += f" {line.strip()}"
        else:
            return options, index
    return options, max(start, stop)


def after_indented(lines: list[str], head: int, stop: int, start: int | None = None) -> int:
    """The end of what is indented under a line."""
    end = head + 1 if start is None else start
    while end < stop and (not lines[end].strip() or indent_of(lines[end]) > indent_of(lines[head])):
        end += 1
    return end


def _unwrap(lines: list[str], head: int) -> bool:
    end = head
    while end < len(lines) and (marks := _QUOTE.match(lines[end])):
        lines[end] = " " * marks.end() + lines[end][marks.end() :]
        end += 1
    if end == head and _CONTAINER.match(lines[head]) and (found := _fence(lines, head, len(lines), "markdown")):
        end = found[0].body.stop
        lines[head] = ""
        lines[end : end + 1] = [""] * (end < len(lines))
    return end > head


def _fence(lines: list[str], head: int, stop: int, markup: str) -> tuple[Region, int] | None:
    match = _FENCE.match(lines[head])
    if not match or (match[2][0] == "`" and "`" in match[3]):
        return None
    margin, mark, info = match.groups()
    language = _LANGUAGE.match(info)
    name = language[1].lower() if language else ""
    if markup != "markdown":
        # In reST the same characters underline a title, or frame it as in `~~~ Notes ~~~`.
        above = lines[head - 1].strip() if head else ""
        underlines = not name and (markup == "rst" or 0 < len(above) <= len(mark))
        if underlines or (mark[0] == "~" and not _PYTHON.fullmatch(name)):
            return None
    end = head + 1
    while end < stop:
        text = lines[end].strip()
        if text.startswith(mark) and not text.strip(mark[0]) and indent_of(lines[end]) < len(margin) + 4:
            break
        end += 1
    else:
        # Outside Markdown an unclosed fence is a typo, which must not hide the examples below it.
        if markup != "markdown" and not _PYTHON.fullmatch(name):
            return Region(range(0), head, name), head + 1
    if not (myst := _MYST.match(info)):
        return Region(range(head + 1, end), head, name), min(end + 1, stop)
    options, start = _front_matter(lines, head + 1, end) or read_options(lines, head + 1, end, 0)
    return Region(range(start, end), head, name, myst[1], myst[2].strip(), options), min(end + 1, stop)


def _front_matter(lines: list[str], start: int, stop: int) -> tuple[dict[str, str], int] | None:
    """MyST's other way to write options: `name: value` lines between two `---`."""
    if start >= stop or lines[start].strip() != "---":
        return None
    end = next((index for index in range(start + 1, stop) if lines[index].strip() == "---"), None)
    if end is None:
        return None
    pairs = (lines[index].partition(":") for index in range(start + 1, end))
    return {name.strip(): unquoted(value.strip()) for name, _, value in pairs}, end + 1


def unquoted(value: str) -> str:
    """MyST's options may be in quotes."""
    return value[1:-1] if re.fullmatch(r"""'[^']*'|"[^"]*\"""", value) else value


def _hidden(lines: list[str], head: int, stop: int, markup: str) -> tuple[Region, int] | None:
    found = hidden_directive(lines, head, stop, markup)
    if found is None:
        return None
    start, end = head + 1, found.end
    if end is None:
        start = read_options(lines, start, stop, indent_of(lines[head]))[1]
        end = after_indented(lines, head, stop, start)
    language = found.argument.lower() if found.name == HIDDEN_CODE else ""
    return Region(range(start, end), head, language, found.name, found.argument), end


def _directive(lines: list[str], head: int, stop: int) -> tuple[Region, int] | None:
    match = _DIRECTIVE.match(lines[head])
    if not match:
        return None
    name, argument = match[1].lower(), match[2].strip()
    language = argument.lower() if "code" in name and name not in SPHINX_TESTS else name.partition("-")[0]
    options, start = read_options(lines, head + 1, stop, indent_of(lines[head]))
    end = after_indented(lines, head, stop, start)
    return Region(range(start, end), head, language, name, argument, options), end
