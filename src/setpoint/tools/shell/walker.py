"""Follows shell text as bash would, through every branch, and collects its commands.

Variables, arrays, functions, `cd`, `eval` and `bash -c` are followed. What only a run could tell stays open.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from setpoint.tools.shell.expansion import MAX_CHARS, Expander
from setpoint.tools.shell.folders import folder_after, printed_folder
from setpoint.tools.shell.syntax import parse
from setpoint.tools.shell.text import OPEN, START, ShellText
from setpoint.tools.shell.variables import ARGUMENTS, FOLDER, Variables, VariableValue, appended, doubted, met, plain

_MAX_STEPS = 50_000  # statements: functions that each call the one before twice would never end
_MAX_ITEMS = 2000
_SHELLS = ("bash", "sh", "zsh")
_SET_NAMES = ("read", "mapfile", "readarray", "getopts", "printf", "let")
_MAKE_FILES = ("cp", "mv", "ln", "tee", "touch", "wget", "curl", "rsync", "scp", "vim", "vi", "nano")
_STARTS_WITH_TEST = re.compile(r"\s*(?:!\s*)?(?:\[|\(\(|test\b|grep\b|command\b|which\b|\$)")
_TEST = re.compile(r"(?:\[|\(\(|\btest|\bcase) [^\n;]{,300}")
_NAME = re.compile(r"\$\{?(\w+)")
_RUNS_TEXT = re.compile(r"-[a-z]*c")


class TooLong(Exception):
    """The text takes more steps to follow than any real script."""


class SimpleCommand(NamedTuple):
    """One simple command.

    Attributes:
        words: What it is given, its name first.
        folder: Where it runs, as an absolute path that may begin with START or have OPEN in it.
    """

    words: list[ShellText]
    folder: str


class _Function(NamedTuple):
    body: Node
    expander: Expander


class Walker:
    """`script` is the absolute path that `$0` gives, if there is one.

    Attributes:
        commands: Those so far.
        written: The files that they may have made.
    """

    def __init__(self, script: str | None = None) -> None:
        self.commands: list[SimpleCommand] = []
        self.written: set[str] = set()
        self._variables: Variables = {FOLDER: plain(ShellText.made(START, 0))}
        if script:
            self._variables |= dict.fromkeys(("0", "BASH_SOURCE"), plain(ShellText.made(script, 0)))
        self._functions: dict[str, _Function] = {}
        self._called: set[str] = set()
        self._calling: list[str] = []
        self._locals: list[set[str]] = []
        self._conditional: set[int] = set()
        self._branches = self._steps = 0

    @property
    def folder(self) -> str:
        value = self._variables.get(FOLDER)
        return value.items[0].chars if value and value.items else OPEN

    def walk(self, text: ShellText, root: Node) -> None:
        """`root` is the parse of `text`. Raises TooLong and RecursionError."""
        self._run(root, self._expander(text))

    def finish(self) -> None:
        """Follow the functions that nothing was seen to call. Raises as `walk` does."""
        for name in [name for name in self._functions if name not in self._called]:
            self._variables = {FOLDER: plain(ShellText.made(self.folder, 0))}
            self._call(name, [ShellText.made(OPEN, 0)])

    def _expander(self, text: ShellText) -> Expander:
        expander: Expander = Expander(text, lambda: self._variables, lambda node: self._output_of(node, expander))
        return expander

    def _run(self, node: Node, expander: Expander) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLong
        match node.type:
            case "command":
                self._command(node, [], expander)
            case "redirected_statement":
                self._redirected(node, expander)
            case "variable_assignment":
                self._assign(node, expander)
            case "declaration_command":
                self._declare(node, expander)
            case "unset_command":
                self._forget(expander.words(node.children[1:]))
            case "function_definition":
                self._define(node, expander)
            case "subshell" | "pipeline":
                self._aside(node.named_children, expander)
            case "list":
                self._list(node, expander)
            case "if_statement":
                self._if(node, expander)
            case "case_statement":
                items = [child.named_children for child in node.named_children if child.type == "case_item"]
                self._either([*items, []], node, expander)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                self._loop(node, expander)
            case "test_command" | "negated_command" | "comment":  # a negated one may be meant to fail
                pass
            case "compound_statement" if node.children[0].type == "((":
                self._doubt(re.findall(r"\w+", expander.written(node)))
            case _:
                self._run_all(node.named_children, expander)

    def _run_all(self, nodes: Iterable[Node], expander: Expander) -> None:
        for node in nodes:
            self._run(node, expander)

    def _aside(self, nodes: Iterable[Node], expander: Expander) -> None:
        before = dict(self._variables)
        self._run_all(nodes, expander)
        self._variables = before

    def _either(self, branches: Sequence[Sequence[Node]], node: Node, expander: Expander) -> None:
        """A branch may exclude the very value that a variable has, so those that `node` tests are doubted."""
        self._doubt(name for test in _TEST.findall(expander.written(node)) for name in _NAME.findall(test))
        before, ends = self._variables, []
        self._branches += 1
        for branch in branches:
            self._variables = dict(before)
            self._run_all(branch, expander)
            ends.append(self._variables)
        self._branches -= 1
        self._variables = met(ends, expander.made(OPEN, node).offsets[0], self._conditional)

    def _list(self, node: Node, expander: Expander) -> None:
        """What follows `&&` is taken to run, unless a test stands before it."""
        first, *rest = node.named_children
        self._run(first, expander)
        if any(child.type == "||" for child in node.children) or _STARTS_WITH_TEST.match(expander.written(first)):
            self._either([rest, []], node, expander)
        else:
            self._run_all(rest, expander)

    def _if(self, node: Node, expander: Expander) -> None:
        others = [child for child in node.named_children if child.type in ("elif_clause", "else_clause")]
        branches = [[child for child in node.named_children if child not in others], *([each] for each in others)]
        if not any(each.type == "else_clause" for each in others):
            branches.append([])
        self._either(branches, node, expander)

    def _loop(self, node: Node, expander: Expander) -> None:
        if variable := node.child_by_field_name("variable"):
            self._variables[expander.written(variable)] = plain(expander.made(OPEN, variable))
        self._either([node.named_children, []], node, expander)

    def _define(self, node: Node, expander: Expander) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name and body:
            self._functions[expander.written(name)] = _Function(body, expander)

    def _assign(self, node: Node, expander: Expander) -> None:
        target, given = node.children[0], node.child_by_field_name("value")
        name, unknown = expander.written(target), expander.made(OPEN, node)
        if target.type == "subscript":
            self._variables[name.partition("[")[0]] = plain(unknown)
            return
        if given and given.type == "array":
            value = VariableValue(tuple(expander.words(given.children[1:-1])), is_array=True)
        else:
            value = plain(expander.assigned(given) if given else ShellText())
        if any(child.type == "+=" for child in node.children):
            value = appended(self._variables.get(name, plain(unknown)), value)
        is_small = len(value.items) < _MAX_ITEMS and sum(len(item.chars) for item in value.items) < MAX_CHARS
        self._variables[name] = value if is_small else plain(unknown)

    def _declare(self, node: Node, expander: Expander) -> None:
        """`export`, `local` and their kin. With a computed name, they may set any variable."""
        for child in node.named_children:
            written = expander.written(child)
            if node.children[0].type in ("local", "declare") and self._calling:
                self._locals[-1].add(written.partition("=")[0])
            if "$" in written.partition("=")[0]:
                self._doubt(self._variables)
            elif child.type == "variable_assignment":
                self._assign(child, expander)

    def _doubt(self, names: Iterable[str]) -> None:
        self._variables |= doubted(self._variables, names)

    def _forget(self, words: list[ShellText]) -> None:
        for word in words:
            if (name := word.chars.partition("=")[0]).isidentifier():
                self._variables[name] = plain(ShellText.made(OPEN, word.offsets[0]))

    def _redirected(self, node: Node, expander: Expander) -> None:
        """The grammar takes the words that follow a redirection's file for further files."""
        body = node.child_by_field_name("body")
        redirects = [
            part for child in node.children for part in (child, *child.children) if part.type == "file_redirect"
        ]
        targets = [expander.words(each.children_by_field_name("destination")) for each in redirects]
        self.written.update(words[0].chars for words in targets if words)
        if body and body.type == "command":
            self._command(body, [word for words in targets for word in words[1:]], expander)
        elif body:
            self._run(body, expander)

    def _command(self, node: Node, further: list[ShellText], expander: Expander) -> None:
        runs = groupby(node.children, lambda child: child.type == "variable_assignment" or "redirect" in child.type)
        words = [word for is_other, nodes in runs if not is_other for word in expander.words(list(nodes))] + further
        if self._branches:  # the branch that has added a flag may not be the one that leads here
            words = [_opened(word) if self._conditional.intersection(word.offsets[:1]) else word for word in words]
        if not words:
            return
        name = words[0].chars
        self.commands.append(SimpleCommand(words, self.folder))
        prefixes = (expander.written(child) for child in node.children if child.type == "variable_assignment")
        self._doubt(prefix.partition("=")[0] for prefix in prefixes)  # a function or a shell would see those
        if name in self._functions:
            self._call(name, words[1:])
        elif folder := folder_after(words, self.folder):
            self._variables[FOLDER] = plain(expander.made(folder, node))
        elif name in _MAKE_FILES:
            self.written.update(word.chars for word in words[1:])
        elif name in ("source", "."):
            self._doubt(self._variables)
        elif name in _SET_NAMES:
            self._forget(words[1:])
        elif name == "shift" or (name == "set" and any(word.chars == "--" for word in words)):
            self._variables.pop(ARGUMENTS, None)
        elif name == "eval":
            space = expander.made(" ", node)
            self._run_text(ShellText.joined(part for word in words[1:] for part in (word, space)), self._run_all)
        elif text := _given_to_a_shell(words):
            self._run_text(text, self._in_new_shell)

    def _run_text(self, text: ShellText, run: Callable[[list[Node], Expander], None]) -> None:
        root = parse(text.chars)
        if text.chars and not root.has_error:
            run(root.named_children, self._expander(text))

    def _in_new_shell(self, nodes: list[Node], expander: Expander) -> None:
        before = self._variables
        self._variables = {name: value for name, value in before.items() if name not in (ARGUMENTS, "0")}
        self._run_all(nodes, expander)
        self._variables = before

    def _call(self, name: str, arguments: list[ShellText]) -> None:
        if name in self._calling:
            return
        self._called.add(name)
        self._calling.append(name)
        before = dict(self._variables)
        self._variables[ARGUMENTS] = VariableValue(tuple(arguments), is_array=True)
        self._locals.append({ARGUMENTS})
        self._run(*self._functions[name])
        self._calling.pop()
        for local in self._locals.pop():
            self._variables.pop(local, None)
            if local in before:
                self._variables[local] = before[local]

    def _output_of(self, node: Node, expander: Expander) -> ShellText:
        """Only the usual ways to name a folder have a known output."""
        count = len(self.commands)
        self._aside(node.named_children, expander)
        is_plain = len(self.commands) > count and "|" not in expander.written(node).replace("||", "")
        return expander.made(printed_folder(*self.commands[-1]) if is_plain else OPEN, node)


def _given_to_a_shell(words: list[ShellText]) -> ShellText | None:
    """The text of `bash -c`, also behind `srun`. On another host or in a container, the files are others."""
    if words[0].chars in ("ssh", "docker", "echo"):
        return None
    for shell, flag, text in zip(words, words[1:], words[2:], strict=False):
        if os.path.basename(shell.chars) in _SHELLS and _RUNS_TEXT.fullmatch(flag.chars):
            return text
    return None


def _opened(word: ShellText) -> ShellText:
    return ShellText.made(OPEN, word.offsets[0])
