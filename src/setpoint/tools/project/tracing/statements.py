"""Follows statements. Where a test cannot be decided, it follows each branch and joins what they bind."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from setpoint.pysource.modules import Import
from setpoint.schema.readers.source.constants import is_changed_in
from setpoint.tools.project.tracing.expressions import ExpressionTracer, Tracing
from setpoint.tools.project.tracing.values import (
    ARGV,
    UNKNOWN,
    WORD,
    WORDS,
    Frame,
    Function,
    ImportedName,
    Method,
    OwnObject,
    Parser,
    changed,
    either,
    is_constant,
    let_out,
    options_of,
    truth_of,
)

_MAX_ROUNDS = 200  # of a loop


class StatementTracer:
    def __init__(self, tracing: Tracing, expressions: ExpressionTracer) -> None:
        self._trace, self._expressions = tracing.trace, expressions
        self._evaluate = expressions.evaluate

    def run(self, statements: Sequence[ast.stmt], frame: Frame) -> bool:
        """Whether the code after them can be reached."""
        return all(self._run(statement, frame) for statement in statements)

    def _run(self, node: ast.stmt, frame: Frame) -> bool:
        self._trace.step()
        match node:
            case ast.Expr(value=value):
                self._evaluate(value, frame)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, self._evaluate(value, frame), frame)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign([target], self._evaluate(value, frame), frame)
            case ast.AugAssign(target=target, value=value):
                let_out(self._evaluate(value, frame))
                self._assign([target], UNKNOWN, frame)
            case ast.Delete(targets=targets):
                self._assign(targets, UNKNOWN, frame)
            case ast.Import() | ast.ImportFrom():
                self._import(node, frame)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                frame.names[node.name] = Function(node, frame, tuple(node.decorator_list))
                self._decorate(node.decorator_list, frame)
            case ast.ClassDef():
                frame.names.pop(node.name, None)  # the index has it
                self._decorate(node.decorator_list, frame)
            case ast.Return(value=value):
                frame.returned.append(value and self._evaluate(value, frame))
                return False
            case ast.Raise():
                return False
            case ast.If():
                truth = truth_of(self._evaluate(node.test, frame))
                if truth is None:
                    return self._either([node.body, node.orelse], frame)
                return self.run(node.body if truth else node.orelse, frame)
            case ast.For():
                return self._loop(node, frame)
            case ast.While(body=body):
                _forget_counters(node, frame)
                return self._either([body, []], frame)
            case ast.With():
                for item in node.items:
                    value_given = self._evaluate(item.context_expr, frame)
                    self._assign([item.optional_vars] if item.optional_vars else [], value_given, frame)
                return self.run(node.body, frame)
            case ast.Try():
                return self._try(node, frame)
            case ast.Match(subject=subject, cases=cases):
                self._trace.reads_by_hand |= self._evaluate(subject, frame) in (WORD, WORDS, ARGV)
                return self._either([*(case.body for case in cases), []], frame)
        return True

    def _decorate(self, decorators: list[ast.expr], frame: Frame) -> None:
        """One may register a subcommand. What it does to the function counts only when that is called."""
        for decorator in decorators if self._trace.parsers else ():
            let_out(self._evaluate(getattr(decorator, "func", decorator), frame))

    def _either(self, branches: Sequence[Sequence[ast.stmt]], frame: Frame) -> bool:
        before, ends = frame.names, []
        for branch in branches:
            frame.names = dict(before)
            with self._trace.branch():
                if self.run(branch, frame):
                    ends.append(frame.names)
        frame.names = _joined(ends) if ends else before
        return bool(ends)

    def _try(self, node: ast.Try, frame: Frame) -> bool:
        """The body is taken to run to its end. A handler may bind other values."""
        goes_on = self.run([*node.body, *node.orelse], frame)
        handlers = [handler.body for handler in node.handlers]
        goes_on = self._either([*handlers, *([[]] if goes_on else [])], frame)
        return self.run(node.finalbody, frame) and goes_on

    def _loop(self, node: ast.For, frame: Frame) -> bool:
        items = self._expressions.data(node.iter, frame)
        if not isinstance(items, list | tuple | dict) or len(items) > _MAX_ROUNDS:
            let_out(items)
            _forget_counters(node, frame)
            items = [WORD if items in (ARGV, WORDS) else UNKNOWN]
        for item in items:
            self._assign([node.target], item, frame)
            self._either([node.body, []], frame)
        return True

    def _import(self, node: ast.Import | ast.ImportFrom, frame: Frame) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                binding = Import(node.level, (*(node.module.split(".") if node.module else ()), alias.name))
            else:
                binding = Import(0, tuple(alias.name.split(".")[: None if alias.asname else 1]))
            is_argv = binding == Import(0, ("sys", "argv"))
            name = alias.asname or alias.name.partition(".")[0]
            frame.names[name] = ARGV if is_argv else ImportedName(binding, frame.module)

    def _assign(self, targets: Sequence[ast.expr], value: object, frame: Frame) -> None:
        for target in targets:
            match target:
                case ast.Name(id=name):
                    self._bind(name, value, frame)
                case ast.Tuple(elts=parts) | ast.List(elts=parts):
                    self._unpack(parts, value, frame)
                case ast.Starred(value=inner):
                    self._assign([inner], UNKNOWN, frame)
                case ast.Attribute(value=owner, attr=name):
                    self._set_attribute(self._evaluate(owner, frame), name, value)
                case ast.Subscript(value=owner, slice=key):
                    is_name = isinstance(key, ast.Constant) and key.value == 0
                    container = self._evaluate(owner, frame)
                    self._trace.reads_by_hand |= container in (ARGV, WORDS) and not is_name
                    changed(container)
                    let_out(value)

    def _bind(self, name: str, value: object, frame: Frame) -> None:
        """Any function may fill a container at the top of a module, as a registry's decorator does."""
        is_shared = not frame.scope and isinstance(value, list | dict)
        if is_shared and (not value or is_changed_in(frame.module.source.text, name)):
            let_out(value)
            value = UNKNOWN
        frame.names[name] = value

    def _unpack(self, targets: list[ast.expr], value: object, frame: Frame) -> None:
        parts = value if isinstance(value, list | tuple) and len(value) == len(targets) else None
        if parts is None:
            let_out(value)
        for target, part in zip(targets, parts or [UNKNOWN] * len(targets), strict=True):
            self._assign([target], part, frame)

    def _set_attribute(self, owner: object, name: str, value: object) -> None:
        for option in options_of(owner):
            if isinstance(option, OwnObject):
                known = option.attributes.get(name)
                option.attributes[name] = value if known is None else either([known, value])
            elif isinstance(option, ImportedName) and option.binding.parts == ("sys",) and name == "argv":
                self._trace.reads_by_hand = True
            elif isinstance(option, Method) and isinstance(option.owner, Parser):  # one of its actions
                option.owner.flags.is_opaque |= name in ("choices", "type", "nargs", "option_strings")
            else:
                let_out(value)


def _forget_counters(loop: ast.stmt, frame: Frame) -> None:
    """Its body is followed once, for all its rounds."""
    for node in ast.walk(loop):
        if (
            isinstance(node, ast.Name)
            and isinstance(node.ctx, ast.Store)
            and is_constant(frame.names.get(node.id, UNKNOWN))
        ):
            frame.names[node.id] = UNKNOWN


def _joined(ends: list[dict[str, object]]) -> dict[str, object]:
    """Code that uses a name which one branch alone binds has come through that branch."""
    names = dict(ends[0])
    for end in ends[1:]:
        for name, value in end.items():
            known = names.setdefault(name, value)
            if known is not value:
                names[name] = either([known, value])
    return names
