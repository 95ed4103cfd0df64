"""What a resolver is, and those that every config has."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from setpoint.diagnostics.limits import PastLimit
from setpoint.engine.navigation import Navigator
from setpoint.engine.result import Computation
from setpoint.engine.run_place import FOLDER_VARIABLE, RunPlace
from setpoint.formats.nodes import KeyPath, Node, dotted
from setpoint.formats.templates import Reference, Resolution, Template
from setpoint.schema.annotations import signature_of


class Evaluation(Protocol):
    """What a resolver is given to work out its answer.

    Attributes:
        chain: The values that are being computed, each waiting for the next.
        cache: What the resolvers keep for the length of a load.
    """

    run: RunPlace | None
    chain: list[Computation]
    cache: dict[str, Any]

    @property
    def navigator(self) -> Navigator: ...

    @property
    def current(self) -> Computation:
        """The value whose template has the call."""

    def evaluate(self, item: Any, *, typed: bool = True) -> Any:
        """The value of an argument. With `typed`, bare text may be a number, a bool or null."""

    def each(self, items: list[Any]) -> list[Any]:
        """Evaluate all of them before giving up, so that each bad reference is reported."""

    def text_of(self, value: Any) -> str: ...

    def data_of(self, value: Any) -> Any:
        """A value as plain data."""

    def is_word(self, part: Reference | Resolution) -> bool:
        """Whether a part that was just evaluated gives a variable's text, which has no type yet."""

    def reference(self, key: str, part: Reference | Resolution, *, optional: bool = False) -> Any:
        """The value of a key. With `optional`, REQUIRED stands for one that is absent."""

    def value_of(self, node: Node) -> Any:
        """Decode a node that the resolver has made, as if it stood at the current key."""

    def written_config(self) -> Any:
        """The whole tree as data, with its references as text."""

    def keys_at(self, path: KeyPath) -> list[str] | None:
        """The keys of a section or a mapping, or None for any other value. Raises KeyError if there is none."""

    def run_own(self, call: Resolution, answer: Callable[[], Any]) -> Any:
        """Run the program's own code for a call, and report its exception."""


Resolver = Callable[[Evaluation, Resolution], Any]


class Unresolvable(Exception):
    """A resolver has no answer. The message continues a sentence that starts with the call."""

    def __init__(self, problem: str, help: str | None = None) -> None:
        super().__init__(problem)
        self.help = help


class KnownOnlyAtLaunch(Unresolvable):
    """The program, its environment or its own resolver may yet have one."""


def arguments(call: Resolution, least: int, most: int, usage: str) -> list[Any]:
    if not least <= len(call.arguments) <= most:
        remedy = f"write `${{{call.name}:{usage}}}`, with quotes around text that has a comma"
        raise Unresolvable(f"has {len(call.arguments)} arguments", remedy)
    return call.arguments


def as_text(evaluation: Evaluation, argument: Any) -> str:
    """An argument as it was typed: `3.10` stays `3.10`."""
    quoted = Template(argument.parts, quoted=True) if isinstance(argument, Template) else argument
    return evaluation.text_of(evaluation.evaluate(quoted))


def _env(evaluation: Evaluation, call: Resolution) -> str | None:
    name, *default = arguments(call, 1, 2, "NAME,default")
    name = as_text(evaluation, name)
    run = evaluation.run
    if name.isprintable() and run and run.is_own:
        if name == FOLDER_VARIABLE:
            evaluation.current.uses_run_folder = True
            return run.folder
        if (answer := run.answers.variable(name)) is not None:
            return answer
    elif name.isprintable() and name in os.environ:
        return os.environ[name]
    if not default:
        remedy = f"set it, or give a default: `${{{call.name}:{name},VALUE}}`"
        raise KnownOnlyAtLaunch(f"needs the variable `{name}`, which is not set", remedy)
    [fallback] = default
    if (value := evaluation.evaluate(fallback)) is None:
        return None
    # Only plain text is read a second time: for nested defaults that would double the work at each level.
    is_plain = isinstance(fallback, Template) and all(isinstance(part, str) for part in fallback.parts)
    return as_text(evaluation, fallback) if is_plain else evaluation.text_of(value)


def _eval(evaluation: Evaluation, call: Resolution) -> Any:
    """Each interpolation in the expression is one operand. Alone, one that gives text is the expression."""
    from setpoint.formats.operands import Operand

    [expression] = arguments(call, 1, 1, "'EXPRESSION'")
    if not isinstance(expression, Template):  # `${eval:[1, ${a}]}`
        return evaluation.data_of(evaluation.evaluate(expression))
    if len(expression.parts) == 1:
        value = evaluation.evaluate(*expression.parts)
        return _evaluated(evaluation, [value]) if isinstance(value, str) else evaluation.data_of(value)
    parts: list[str | Operand] = []
    for part, value in zip(expression.parts, evaluation.each(expression.parts), strict=True):
        if isinstance(part, str):
            parts.append(part)
        else:
            parts.append(Operand(evaluation.data_of(value), is_word=evaluation.is_word(part)))
    return _evaluated(evaluation, parts)


def eval_as_text(evaluation: Evaluation, call: Resolution) -> Any:
    """For files that were written for OmegaConf, where Python's `eval` gets the text with its references put in."""
    return _evaluated(evaluation, [as_text(evaluation, *arguments(call, 1, 1, "'EXPRESSION'"))])


def _evaluated(evaluation: Evaluation, parts: list[Any]) -> Any:
    from setpoint.formats.evaluator import EvaluationError, EvaluationLimit
    from setpoint.formats.operands import OperandEvaluator

    try:
        return evaluation.cache.setdefault("eval", OperandEvaluator()).evaluate_parts(parts)
    except EvaluationLimit as error:
        raise PastLimit(str(error), evaluation.current.node) from None
    except EvaluationError as error:
        raise KnownOnlyAtLaunch(f"cannot be evaluated: {error}", error.help) from None


def _run(evaluation: Evaluation, call: Resolution) -> str:
    if as_text(evaluation, *arguments(call, 1, 1, "dir")) != "dir":
        raise Unresolvable("is not known", "the run's folder is `${run:dir}`")
    folder = evaluation.run.folder if evaluation.run else os.environ.get(FOLDER_VARIABLE) or None
    if folder is None:
        raise Unresolvable("needs a run's folder, but this launch has none", 'pass `run_dir="runs"` to `cli` or `load`')
    evaluation.current.uses_run_folder = True
    return folder


STANDARD: dict[str, Resolver] = {"env": _env, "oc.env": _env, "eval": _eval, "run": _run}


def program_resolver(function: Callable[..., Any]) -> Resolver:
    """One of `resolvers=`. It gets the values of the arguments, and `_parent_` and `_root_` if it asks for them."""

    def resolver(evaluation: Evaluation, call: Resolution) -> Any:
        values = evaluation.each(call.arguments)
        paths = {"_parent_": evaluation.current.path[:-1], "_root_": ()}
        views = {name: _View(evaluation, call, paths[name]) for name in _parameters(function) if name in paths}
        return evaluation.run_own(call, lambda: _plain(function(*values, **views)))

    return resolver


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(signature_of(function).parameters)
    except (TypeError, ValueError):  # it is written in C
        return []


def _plain(value: Any) -> Any:
    if isinstance(value, _View):
        return {key: _plain(item) for key, item in value.items()}
    return value


class _View(Mapping[str, Any]):
    """A section whose keys are also attributes. Each value is computed when it is read, as a reference is."""

    def __init__(self, evaluation: Evaluation, call: Resolution, path: KeyPath) -> None:
        self._evaluation, self._call, self._path = evaluation, call, path

    def __getitem__(self, key: str) -> Any:
        path = (*self._path, str(key))
        if self._evaluation.keys_at(path) is None:
            return self._evaluation.reference(dotted(path), self._call)
        return _View(self._evaluation, self._call, path)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"`{dotted(self._path) or 'the config'}` has no `{name}`") from None

    def __iter__(self) -> Iterator[str]:
        try:
            return iter(self._evaluation.keys_at(self._path) or ())
        except KeyError:
            return iter(())

    def __len__(self) -> int:
        return sum(1 for _ in self)
